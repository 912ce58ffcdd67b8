// What the store keeps of goals: their history, and a copy of their state for a server that cannot see their files.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { openJournal, registerWorkspace, type WorkspaceStore } from '../state/journals.ts';
import { isWatched } from './folder.ts';

/** Of the output's end. */
const MAX_OUTPUT_CHARS = 2000;

export interface GoalRow {
  name: string;
  status: string;
  lastPass: string | null;
}

/** Runs of one predicate in a row that had one result. So a goal that is checked all day adds nothing. */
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

const openStreakJournal = (shelf: WorkspaceStore) => openJournal<GoalStreak>(shelf, 'loop-goal-runs');
const openGoalJournal = (shelf: WorkspaceStore) => openJournal<GoalRow>(shelf, 'loop-goals');

/** A predicate is stored without its secrets. */
function isSamePredicate(stored: GoalStreak, { predicate }: { predicate: string }): boolean {
  return scrubCommandLine(stored.predicate) === scrubCommandLine(predicate);
}

/** Returns the streak that the run is now part of. */
export async function recordGoalRun(
  shelf: WorkspaceStore,
  name: string,
  run: Omit<GoalStreak, 'runs' | 'from' | 'to'>,
) {
  const book = openStreakJournal(shelf);
  const to = new Date().toISOString();
  const { value } = await book.admit([{ run: name, limit: 1 }], ([found]) => {
    const last = found?.find(({ value }) => value.passed === run.passed && isSamePredicate(value, run));
    const { runs = 0, from = to } = last?.value ?? {};
    const predicate = scrubCommandLine(run.predicate);
    const streak = { ...run, predicate, output: run.output.slice(-MAX_OUTPUT_CHARS), runs: runs + 1, from, to };
    const topic = run.passed ? 'pass' : 'fail';
    return book.entry(randomUUID(), streak, { ...(last && { id: last.id }), topic, run: name, lasting: false });
  });
  return value;
}

/** Newest first. */
export async function readGoalHistory(shelf: WorkspaceStore, name: string, limit?: number): Promise<GoalStreak[]> {
  return (await openStreakJournal(shelf).entries({ run: name, limit })).map(({ value }) => value);
}

/** The goal with the result of its last run, and its very last pass. Its file may be behind: a tick does not write there. */
export async function withLastRun<T extends GoalRow & { predicate: string }>(
  shelf: WorkspaceStore,
  goal: T,
): Promise<T> {
  async function latest(topic?: string): Promise<GoalStreak | undefined> {
    const streak = (await openStreakJournal(shelf).entries({ run: goal.name, topic, limit: 1 }))[0]?.value;
    // A file that records a later pass has come from another clone.
    return streak && isSamePredicate(streak, goal) && streak.to >= (goal.lastPass ?? '') ? streak : undefined;
  }
  const [run, pass] = [await latest(), await latest('pass')];
  const status = run && isWatched(goal) ? (run.passed ? 'satisfied' : 'VIOLATED') : goal.status;
  return { ...goal, status, lastPass: pass?.to ?? goal.lastPass };
}

export async function readMirroredGoals(shelf: WorkspaceStore): Promise<GoalRow[]> {
  const entries = await openGoalJournal(shelf).entries({ topic: 'present' });
  return entries.map(({ value }) => value).sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

/** Makes the copy say `rows`. A journal deletes nothing, so a goal whose file has gone is marked, and expires. */
export async function saveMirroredGoals(shelf: WorkspaceStore, rows: GoalRow[]): Promise<void> {
  const book = openGoalJournal(shelf);
  const stored = new Map((await readMirroredGoals(shelf)).map((row) => [row.name, row]));
  const changed = rows.filter((row) => !isDeepStrictEqual(row, stored.get(row.name)));
  if (changed.length > 0) await registerWorkspace(shelf);
  for (const row of changed) await book.save(book.entry(row.name, row, { topic: 'present' }));
  for (const { name } of rows) stored.delete(name);
  for (const [name, row] of stored) await book.save(book.entry(name, row, { topic: 'removed', lasting: false }));
}
