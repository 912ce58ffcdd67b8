// Standing goals: commands that must keep passing, so that finished work stays finished.

import type { WorkflowContext } from '../../adviser/context.ts';
import { createWorkflowScrubber } from '../../adviser/files.ts';
import { loadRunners } from '../../evidence/shell/load.ts';
import { readSteps } from '../../evidence/shell/steps.ts';
import { UsageError } from '../../lib/errors.ts';
import { type LoopContext, MINUTE_MS } from '../context.ts';
import { withCheckoutCopy } from '../git/checkout-copy.ts';
import { notifyUser } from '../notify.ts';
import { runSandboxed } from '../sandbox/run-command.ts';
import { requireSandbox, type Sandbox } from '../sandbox/sandbox.ts';
import { clearAbandoned } from '../sandbox/scratch.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { describeWithheld } from '../sandbox/withheld.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { escapeInvisible, type GoalChanges, type GoalFields, predicateSchema } from './file-format.ts';
import { changeGoal, createGoal, type Goal, isGoalName, isWatched, readGoals } from './folder.ts';
import { type GoalRow, recordGoalRun, saveMirroredGoals, withLastRun } from './records.ts';

const OWNER_PREFIX = 'goals_';
const MAX_SLUG_CHARS = 40;
const MAX_ORIGIN_CHARS = 200;
const MAX_NOTES_CHARS = 4000;

/** Proposing a goal runs nothing, so it needs none of the loop's settings. */
export type GoalContext = WorkflowContext & Pick<LoopContext, 'say'>;

export interface VerifiedGoal extends Goal {
  output: string;
  /** How the predicate failed, such as "exited with 1". Empty if it passed. */
  ending: string;
}

export const toGoalRow = ({ name, status, lastPass }: GoalRow): GoalRow => ({ name, status, lastPass });

/** The goals whose files can be read. This runs nothing and writes nothing. */
export function listGoals(loop: WorkflowContext): Promise<Goal[]> {
  return Promise.all(readGoals(loop.root).goals.map((goal) => withLastRun(toWorkspaceStore(loop), goal)));
}

/** Updates the store's copy of the goals, which the dashboard reads, and returns it. */
export async function mirrorGoals(loop: WorkflowContext): Promise<GoalRow[]> {
  const rows = [
    ...(await listGoals(loop)).map(toGoalRow),
    ...readGoals(loop.root).damaged.map(({ name }) => ({ name, status: 'damaged', lastPass: null })),
  ];
  await saveMirroredGoals(toWorkspaceStore(loop), rows);
  return rows;
}

/** Reports each goal file that cannot be read, and returns whether there was one. */
export function reportDamagedGoals(loop: LoopContext): boolean {
  const { damaged } = readGoals(loop.root);
  for (const { problem } of damaged) loop.say(`Not watched until it is fixed: ${problem}`);
  return damaged.length > 0;
}

/** Reports a file that cannot be written, and carries on. */
function tryWrite<T>(loop: GoalContext, write: () => T): T | undefined {
  try {
    return write();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    loop.say(error.message);
    return undefined;
  }
}

/** The file is tracked by git, so it is rewritten only when the status or the day of the last pass changes. */
function decideFileChanges(now: GoalFields, { predicate, status, lastPass }: Goal): GoalChanges {
  const hasChanged = now.status !== status || now.lastPass?.slice(0, 10) !== lastPass?.slice(0, 10);
  return hasChanged && isWatched(now) && now.predicate === predicate ? { status, lastPass } : {};
}

/** A fresh clone must build first, so a predicate that builds or runs tests gets the same timeout as the gate. */
async function chooseTimeoutMs({ settings, services }: LoopContext, predicate: string): Promise<number> {
  const steps = readSteps(await loadRunners(services.config.evidence.runners), predicate, 'passed');
  return (steps?.some(({ runner }) => runner) ? Math.max(1, settings.commandMinutes) : 1) * MINUTE_MS;
}

async function verifyGoal(loop: LoopContext, sandbox: Sandbox, owner: string, goal: Goal): Promise<VerifiedGoal> {
  const { name, predicate } = goal;
  const exit = await runSandboxed(loop, sandbox, predicate, {
    owner,
    timeoutMs: await chooseTimeoutMs(loop, predicate),
  });
  const passed = exit.code === 0;
  const withheld = passed ? undefined : describeWithheld(loop, `${predicate}\n${exit.output}`);
  const ending = passed ? '' : `${describeExit(exit)}${withheld ? `. ${withheld}` : ''}`;
  const workspaceStore = toWorkspaceStore(loop);
  const streak = await recordGoalRun(workspaceStore, name, {
    predicate,
    passed,
    ending,
    output: passed ? '' : exit.output,
  });
  const result = await withLastRun<Goal>(workspaceStore, { ...goal, status: passed ? 'satisfied' : 'VIOLATED' });
  // The stored history says whether a violation is new. The file may be read-only, or have been reverted by git.
  if (!passed && streak.runs === 1) {
    const last = result.lastPass ? `It last passed at ${result.lastPass}.` : 'It has never passed.';
    await notifyUser(
      loop,
      'goal',
      `The goal ${name} is VIOLATED: \`${escapeInvisible(predicate)}\` ${ending}. ${last}`,
    );
  }
  return { ...result, output: exit.output, ending };
}

/** Also reports each goal file that cannot be read. */
export function readWatchedGoals(loop: LoopContext): Goal[] {
  reportDamagedGoals(loop);
  return readGoals(loop.root).goals.filter(isWatched);
}

/** Runs each goal, and notifies the user of a new violation. It writes only to the store. */
export async function checkGoals(
  loop: LoopContext,
  sandbox: Sandbox,
  owner: string,
  goals: Goal[],
): Promise<VerifiedGoal[]> {
  const verified: VerifiedGoal[] = [];
  for (const goal of goals) verified.push(await verifyGoal(loop, sandbox, owner, goal));
  return verified;
}

/** Runs the watched goals on a copy of the checkout as it stands, and notes the results in their files. */
export async function verifyGoals(loop: LoopContext): Promise<VerifiedGoal[]> {
  const goals = readWatchedGoals(loop);
  let verified: VerifiedGoal[] = [];
  if (goals.length > 0) {
    await requireSandbox(loop.services.config, loop.signal);
    // Two of these can run at once, so each process gets its own scratch folder.
    await clearAbandoned(loop, OWNER_PREFIX);
    const owner = `${OWNER_PREFIX}${process.pid}_`;
    verified = await withCheckoutCopy(loop, owner, '.', (sandbox) => checkGoals(loop, sandbox, owner, goals));
  }
  for (const goal of verified) tryWrite(loop, () => changeGoal(goal, (now) => decideFileChanges(now, goal)));
  await mirrorGoals(loop);
  return verified;
}

/** A file's name made from a text, or `fallback` if the text gives none. */
export function toSlug(text: string, fallback: string): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join('-').slice(0, MAX_SLUG_CHARS).replace(/-$/, '');
  return isGoalName(slug) ? slug : fallback;
}

/**
 * Saves a model's predicate as a proposed goal, which does not run until a person approves it. Returns the goal's name,
 * or undefined if the predicate is a duplicate or invalid, or the file cannot be written.
 */
export async function proposeGoal(
  loop: GoalContext,
  proposal: { predicate: string; origin: string; about: string },
): Promise<string | undefined> {
  const scrub = createWorkflowScrubber(loop);
  const predicate = predicateSchema.safeParse(scrub(proposal.predicate)).data;
  if (!predicate || readGoals(loop.root).goals.some((goal) => goal.predicate === predicate)) return undefined;
  const origin = scrub(proposal.origin).slice(0, MAX_ORIGIN_CHARS);
  const notes = scrub(proposal.about)
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .trim()
    .slice(0, MAX_NOTES_CHARS);
  const slug = toSlug(notes || predicate, 'goal');
  const name = tryWrite(loop, () => {
    for (let count = 1; ; count++) {
      const free = count === 1 ? slug : `${slug}-${count}`;
      if (createGoal(loop.root, free, { predicate, origin, status: 'proposed', lastPass: null, notes })) return free;
    }
  });
  await mirrorGoals(loop);
  return name;
}
