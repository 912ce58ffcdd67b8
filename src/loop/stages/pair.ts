// Two workers in turn: the breaker writes a failing test, and the builder makes it pass. The breaker may change only
// tests, and the builder may not change that test.

import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { inspectDiff } from '../diff-policy/inspect.ts';
import { isSurelyTestFile } from '../diff-policy/test-changes/files.ts';
import { saveItem, type WorkFailure, type WorkItem, type WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine } from '../truncate.ts';
import { runGateOnCommit } from './gate.ts';
import { askForSecret, concludeItem, saveCommit } from './outcome.ts';
import { type SubmittedWork, summarizeReasons, verifyWork } from './verify.ts';
import { runWorker, type WorkerResult } from './worker.ts';

export interface PairWork extends SubmittedWork {
  /** The files that hold the breaker's test. */
  testFiles: string[];
}

export interface PairTask {
  skill: string;
  /** What the fix must do, besides passing the test. */
  doneWhen?: string[];
  /** Runs before the verifier is paid. */
  check?(work: PairWork): Promise<WorkFailure | undefined>;
}

interface BreakerBrief {
  base: string;
  spec: string;
  /** What the builder is told of the bug, if it is known beforehand. The item then keeps its text. */
  background?: string;
  /** What becomes of the item if the breaker shows no bug. */
  stateWithoutTest: 'dropped' | 'waiting';
}

/** The commit of a test that fails, with the files that hold it. */
interface FailingTest {
  commit: string;
  files: string[];
  failure: WorkFailure;
}

/** Returns the failing test, or the reason why the breaker's commit is not one. */
async function checkBreakerTest(
  loop: LoopContext,
  { item, commit }: WorkerResult,
  head: string,
): Promise<FailingTest | string> {
  if (!commit) return 'The breaker found no bug';
  const { files, violations } = await inspectDiff(loop, head, commit, loop.settings);
  const problems = [
    ...violations,
    ...files.filter((path) => !isSurelyTestFile(path)).map((path) => `it changes ${path}, which is not a test`),
  ];
  if (problems.length > 0) return `The breaker's work is discarded: ${summarizeReasons(problems)}`;
  const failure = await runGateOnCommit(loop, item.id, commit);
  return failure ? { commit, files, failure } : "The breaker's test passes, so it shows no bug";
}

function buildOrder({ files, failure }: FailingTest, { skill, doneWhen = [] }: PairTask, background = ''): WorkOrder {
  const task = `A new test in ${files.join(', ')} shows a bug: ${failure.reason}.`;
  const spec = `${background}\n${task} Fix the code so that the test passes, and leave the test as it is.\n${failure.detail ?? ''}`;
  return {
    skill,
    spec: spec.trim(),
    done_when: ['The new test describes right behaviour, and the code now meets it', ...doneWhen],
  };
}

/** Returns the item with the builder's commit, or queued for a person. */
async function runBuilder(loop: LoopContext, tested: WorkItem, order: WorkOrder, from: string): Promise<WorkItem> {
  const built = await runWorker(loop, { item: tested, from, order, role: 'build' });
  const item = await saveCommit(loop, built.item, built.commit ?? from);
  if (built.secret) return askForSecret(loop, item, built.secret);
  if (built.commit && !built.objection) return item;
  const why = toOneLine(built.objection ?? `it changed nothing. ${built.output}`, 600);
  return saveItem(toWorkspaceStore(loop), item, {
    state: 'waiting',
    reason: `The builder disagrees with the breaker's test: ${why}`,
  });
}

/** Resumes from the stored item, so that an interrupted run does not pay for a commit twice. */
export async function finishPair(loop: LoopContext, tested: WorkItem, task: PairTask): Promise<WorkItem> {
  const { id, test, order, base } = tested;
  if (!test || !order || !base) throw new Error(`Item ${id} has no failing test to go on from.`);
  const item = tested.commit === test.commit ? await runBuilder(loop, tested, order, test.commit) : tested;
  const { state, commit } = item;
  if (state === 'waiting' || !commit) return item;
  const { files } = await inspectDiff(loop, test.commit, commit, loop.settings);
  const touched = test.files.find((path) => files.includes(path));
  const work = { id, order, base, commit, testFiles: test.files };
  const failed = touched ? { reason: `the builder changed the breaker's test, ${touched}` } : await task.check?.(work);
  return concludeItem(loop, item, task.skill, failed ? { failed } : await verifyWork(loop, work));
}

export async function requirePassingGate(loop: LoopContext, owner: string, commit: string): Promise<void> {
  const failure = await runGateOnCommit(loop, owner, commit);
  if (failure) {
    throw new UsageError(`A failing test would prove nothing, since ${failure.reason} already. Fix that first.`);
  }
}

/** Has the breaker write a failing test, and then hands it to the builder. The gate must pass at the brief's base. */
export async function startPair(
  loop: LoopContext,
  item: WorkItem,
  task: PairTask,
  brief: BreakerBrief,
): Promise<WorkItem> {
  const { base, spec, background, stateWithoutTest } = brief;
  const order = { skill: task.skill, spec, done_when: ['One new test fails, because the code is wrong'] };
  const breaker = await runWorker(loop, { item, from: base, order, role: 'break' });
  if (breaker.secret) return askForSecret(loop, breaker.item, breaker.secret);
  const test = await checkBreakerTest(loop, breaker, base);
  if (typeof test === 'string')
    return saveItem(toWorkspaceStore(loop), breaker.item, { state: stateWithoutTest, reason: test });
  const { commit, files } = test;
  const text = background ? item.text : toOneLine(`Fix the bug that ${files[0]} shows`, 200);
  const tested = { ...breaker.item, text, order: buildOrder(test, task, background), test: { commit, files } };
  return finishPair(loop, await saveCommit(loop, tested, commit), task);
}
