// Runs a task's hidden tests in a fresh clone: to check the task, and to judge a worker's commit.
import { randomBytes } from 'node:crypto';
import type { LoopContext } from '../loop/context.ts';
import { withClone } from '../loop/git/clone.ts';
import { runChecks, runSetup } from '../loop/stages/gate.ts';
import { toOneLine } from '../loop/truncate.ts';
import { addHiddenTests } from './commits.ts';
import type { TrialTask, TrialVerdict } from './types.ts';

export const OWNER_PREFIX = 'trial';
/** How often the tests must fail before the solution, and pass after it. */
const REPEATS = 2;

/** A name for one clone, by which a later process can clear it away if this one is killed. */
export function createOwner(): string {
  return `${OWNER_PREFIX}${process.pid}_${randomBytes(3).toString('hex')}`;
}

export function withTaskCommands(loop: LoopContext, { setup, test }: TrialTask): LoopContext {
  return { ...loop, settings: { ...loop.settings, setup, gate: test } };
}

/** Returns the failures of `times` runs, and whether any run passed. */
async function runHiddenTests(context: LoopContext, task: TrialTask, work: string, times = 1) {
  const loop = withTaskCommands(context, task);
  const owner = createOwner();
  return withClone(loop, owner, await addHiddenTests(loop, task, work), async (clone) => {
    let failure = await runSetup(loop, owner, clone);
    let passes = 0;
    for (let count = 0; count < times && !failure?.cannotRun; count++) {
      const found = await runChecks(loop, owner, clone);
      if (found) failure = found;
      else passes += 1;
    }
    const problem =
      failure && [failure.reason, toOneLine(failure.detail?.slice(-300) ?? '', 300)].filter(Boolean).join(': ');
    return { passes, problem, cannotRun: failure?.cannotRun };
  });
}

/** Why the task cannot measure anything, if that is so. `mayBeSetup` means that the commands may be at fault. */
export async function findTaskFlaw(
  loop: LoopContext,
  task: TrialTask,
): Promise<{ reason: string; mayBeSetup?: boolean } | undefined> {
  const flaky = { reason: 'its tests are flaky' };
  const before = await runHiddenTests(loop, task, task.base, REPEATS);
  if (before.passes > 0) return before.problem ? flaky : { reason: 'its tests pass already' };
  if (before.cannotRun) return { reason: `its tests cannot run, since ${before.problem}`, mayBeSetup: true };
  if (!task.solution) return undefined;
  const after = await runHiddenTests(loop, task, task.solution, REPEATS);
  if (!after.problem) return undefined;
  return after.passes > 0 ? flaky : { reason: `even with its solution, ${after.problem}`, mayBeSetup: true };
}

/** A failure may be the machine's, as when a registry is down. So it is a miss only if the task itself still works. */
export async function judgeWork(loop: LoopContext, task: TrialTask, work: string): Promise<TrialVerdict> {
  const { problem } = await runHiddenTests(loop, task, work);
  if (!problem) return { outcome: 'solved' };
  const control = await runHiddenTests(loop, task, task.solution ?? task.base);
  const isBroken = task.solution ? control.problem : control.cannotRun;
  return isBroken
    ? { outcome: 'broken', reason: `The task no longer works: ${control.problem}` }
    : { outcome: 'missed', reason: problem };
}
