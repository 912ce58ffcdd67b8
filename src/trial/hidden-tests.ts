// Runs a task's hidden tests in a fresh clone: to check the task, and to judge a worker's commit.
import { randomBytes } from 'node:crypto';
import { git } from '../adviser/git/run.ts';
import { isProse } from '../evidence/file-kinds.ts';
import { loadRunners, type Runners, readShell } from '../evidence/shell/read.ts';
import type { LoopContext } from '../loop/context.ts';
import { withClone } from '../loop/git/clone.ts';
import { CUT_MARK } from '../loop/sandbox/supervise.ts';
import { runChecks, runSetup } from '../loop/stages/gate.ts';
import { toOneLine } from '../loop/truncate.ts';
import { addHiddenTests, isTestingPath } from './commits.ts';
import type { TrialTask, TrialVerdict } from './types.ts';

export const OWNER_PREFIX = 'trial';
/** How often the tests must fail before the solution, and pass after it. */
const REPEATS = 2;
/** For git: a test in Rust or Vitest, or an example in the documentation of Rust, Python or Elixir. */
const INLINE_TEST = String.raw`#\[[a-z_:]*test|import\.meta\.vitest|//[/!] *${'```'}|^[[:space:]]*(>>>|iex>) `;

/** A name for one clone, by which a later process can clear it away if this one is killed. */
export function createOwner(): string {
  return `${OWNER_PREFIX}${process.pid}_${randomBytes(3).toString('hex')}`;
}

function withTaskCommands(loop: LoopContext, { setup, test }: TrialTask): LoopContext {
  return { ...loop, settings: { ...loop.settings, setup, gate: test } };
}

/** How many tests a passing command shows: 0 with no known summary, and Infinity if some may not have been counted. */
function countTests(runners: Runners, root: string, command: string, output: string): number {
  if (output.includes(CUT_MARK)) return Infinity;
  const run = { kind: 'shell', command, output, exit: { kind: 'code', code: 0 } } as const;
  return readShell(runners, run, { root, directory: root })
    .flatMap((found) => (found.type === 'evidence' && found.tests?.shown ? found.tests : []))
    .reduce((sum, { count = Infinity }) => sum + count, 0);
}

/** Runs the tests `times` times. `passes` has the number of tests in each run that passed. */
async function runHiddenTests(context: LoopContext, task: TrialTask, work: string, times = 1) {
  const loop = withTaskCommands(context, task);
  const owner = createOwner();
  const runners = await loadRunners(loop.services.config.evidence.runners);
  return withClone(loop, owner, await addHiddenTests(loop, task, work), async (clone) => {
    const setupFailure = await runSetup(loop, owner, clone);
    let failure = setupFailure;
    const passes: number[] = [];
    for (let count = 0; count < times && !setupFailure; count++) {
      let tests = 0;
      const found = await runChecks(loop, owner, clone, (command, output) => {
        tests += countTests(runners, clone.root, command, output);
      });
      if (found) failure = found;
      else passes.push(tests);
    }
    const problem =
      failure && [failure.reason, toOneLine(failure.detail?.slice(-300) ?? '', 300)].filter(Boolean).join(': ');
    // A program that is missing may be the very one that a solution adds.
    const cannotRun = setupFailure !== undefined || (!task.solution && failure?.cannotRun === true);
    return { passes, problem, cannotRun };
  });
}

/** Tests inside the solution's own code are not given to the worker, whose count may then rightly be lower. */
async function hasInlineTests(loop: LoopContext, base: string, solution: string): Promise<boolean> {
  const paths = await git(loop, ['diff-tree', '-r', '-z', '--name-only', `-G${INLINE_TEST}`, base, solution]);
  return paths.split('\0').some((path) => path !== '' && !isTestingPath(path) && !isProse(path));
}

export interface TaskCheck extends Pick<TrialTask, 'minTests'> {
  /** Why the task cannot measure anything. `mayBeSetup` means that the commands may be at fault. */
  flaw?: { reason: string; mayBeSetup?: boolean };
}

export async function checkHiddenTests(loop: LoopContext, task: TrialTask): Promise<TaskCheck> {
  const flaky = { reason: 'its tests are flaky' };
  const before = await runHiddenTests(loop, task, task.base, REPEATS);
  if (before.passes.length > 0) return { flaw: before.problem ? flaky : { reason: 'its tests pass already' } };
  if (before.cannotRun) return { flaw: { reason: `its tests cannot run, since ${before.problem}`, mayBeSetup: true } };
  if (!task.solution) return {};
  const { passes, problem } = await runHiddenTests(loop, task, task.solution, REPEATS);
  if (problem)
    return { flaw: passes.length > 0 ? flaky : { reason: `even with its solution, ${problem}`, mayBeSetup: true } };
  if (passes.includes(Infinity)) return {};
  const mostOwed = (await hasInlineTests(loop, task.base, task.solution)) ? 1 : Infinity;
  return { minTests: Math.min(...passes, mostOwed) };
}

/** Code that ends the process with 0 as it loads makes most runners pass, but not show their tests. */
async function runToEnd(loop: LoopContext, task: TrialTask, work: string) {
  const { passes, problem, cannotRun } = await runHiddenTests(loop, task, work);
  const [count = 0] = passes;
  const { minTests = 0 } = task;
  const shortfall = count < minTests ? `only ${count} of the solution's ${minTests} tests ran` : undefined;
  return { problem: problem ?? shortfall, cannotRun };
}

/** A failure may be the machine's, as when a registry is down. So it is a miss only if the task itself still works. */
export async function judgeWork(loop: LoopContext, task: TrialTask, work: string): Promise<TrialVerdict> {
  const { problem } = await runToEnd(loop, task, work);
  if (!problem) return { outcome: 'solved' };
  const control = await runToEnd(loop, task, task.solution ?? task.base);
  const isBroken = task.solution ? control.problem : control.cannotRun;
  return isBroken
    ? { outcome: 'broken', reason: `The task no longer works: ${control.problem}` }
    : { outcome: 'missed', reason: problem };
}
