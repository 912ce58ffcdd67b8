// What the store keeps of goals: their history, and a copy of their state for a server that cannot see their files.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { openJournal, registerWorkspace, type WorkspaceStore } from '../state/journals.ts';
import { isWatched } from './folder.ts';

/** Only the end of the output is stored. */
const MAX_OUTPUT_CHARS = 2000;

export interface GoalRow {
  name: string;
  status: string;
  lastPass: string | null;
}

/**
 * Consecutive runs of one predicate with the same result. They share an entry, so frequent checks do not grow the
 * store.
 */
export interface GoalStreak {
  predicate: string;
  passed: boolean;
  runs: number;
  from: string;
  to: string;
  /** How the last of them failed, and what it printed. Empty for passes. */
  ending: string;
  output: string;
}

const openStreakJournal = (workspaceStore: WorkspaceStore) => openJournal<GoalStreak>(workspaceStore, 'loop-goal-runs');
const openGoalJournal = (workspaceStore: WorkspaceStore) => openJournal<GoalRow>(workspaceStore, 'loop-goals');

/** A predicate is stored without its secrets. */
function isSamePredicate(stored: GoalStreak, { predicate }: { predicate: string }): boolean {
  return scrubCommandLine(stored.predicate) === scrubCommandLine(predicate);
}

/** Returns the streak that the run is now part of. */
export async function recordGoalRun(
  workspaceStore: WorkspaceStore,
  name: string,
  run: Omit<GoalStreak, 'runs' | 'from' | 'to'>,
) {
  const journal = openStreakJournal(workspaceStore);
  const to = new Date().toISOString();
  const { value } = await journal.admit([{ run: name, limit: 1 }], ([found]) => {
    const last = found?.find(({ value }) => value.passed === run.passed && isSamePredicate(value, run));
    const { runs = 0, from = to } = last?.value ?? {};
    const predicate = scrubCommandLine(run.predicate);
    const streak = { ...run, predicate, output: run.output.slice(-MAX_OUTPUT_CHARS), runs: runs + 1, from, to };
    const topic = run.passed ? 'pass' : 'fail';
    return journal.entry(randomUUID(), streak, { ...(last && { id: last.id }), topic, run: name, lasting: false });
  });
  return value;
}

/** Newest first. */
export async function readGoalHistory(
  workspaceStore: WorkspaceStore,
  name: string,
  limit?: number,
): Promise<GoalStreak[]> {
  return (await openStreakJournal(workspaceStore).entries({ run: name, limit })).map(({ value }) => value);
}

/**
 * Adds the goal's last result and last pass from the store. Its file may be out of date, since a tick does not write
 * it.
 */
export async function withLastRun<T extends GoalRow & { predicate: string }>(
  workspaceStore: WorkspaceStore,
  goal: T,
): Promise<T> {
  async function latest(topic?: string): Promise<GoalStreak | undefined> {
    const streak = (await openStreakJournal(workspaceStore).entries({ run: goal.name, topic, limit: 1 }))[0]?.value;
    // A file that records a later pass has come from another clone.
    return streak && isSamePredicate(streak, goal) && streak.to >= (goal.lastPass ?? '') ? streak : undefined;
  }
  const [run, pass] = [await latest(), await latest('pass')];
  const status = run && isWatched(goal) ? (run.passed ? 'satisfied' : 'VIOLATED') : goal.status;
  return { ...goal, status, lastPass: pass?.to ?? goal.lastPass };
}

export async function readMirroredGoals(workspaceStore: WorkspaceStore): Promise<GoalRow[]> {
  const entries = await openGoalJournal(workspaceStore).entries({ topic: 'present' });
  return entries.map(({ value }) => value).sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

/** Replaces the store's copy with `rows`. A journal cannot delete, so a removed goal is marked and left to expire. */
export async function saveMirroredGoals(workspaceStore: WorkspaceStore, rows: GoalRow[]): Promise<void> {
  const journal = openGoalJournal(workspaceStore);
  const stored = new Map((await readMirroredGoals(workspaceStore)).map((row) => [row.name, row]));
  const changed = rows.filter((row) => !isDeepStrictEqual(row, stored.get(row.name)));
  if (changed.length > 0) await registerWorkspace(workspaceStore);
  for (const row of changed) await journal.save(journal.entry(row.name, row, { topic: 'present' }));
  for (const { name } of rows) stored.delete(name);
  for (const [name, row] of stored) await journal.save(journal.entry(name, row, { topic: 'removed', lasting: false }));
}
