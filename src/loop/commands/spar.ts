// `spar`: one worker, the breaker, writes a failing test for recent changes. Another, the builder, makes it pass. The
// breaker may change only tests, and the builder may not change that test.

import { SAFE_DIFF_ARGS } from '../../adviser/git/changes.ts';
import { hashEmptyTree, resolveCommit } from '../../adviser/git/commits.ts';
import { git } from '../../adviser/git/run.ts';
import { requireModel } from '../../adviser/model-call.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { inspectDiff } from '../diff-policy/inspect.ts';
import { isSurelyTestFile } from '../diff-policy/test-changes/files.ts';
import { withResumableItem, withRunLock } from '../run-lock.ts';
import { runGateOnCommit } from '../stages/gate.ts';
import { askForSecret, concludeItem, saveCommit } from '../stages/outcome.ts';
import { summarizeReasons, verifyWork } from '../stages/verify.ts';
import { runWorker, type WorkerResult } from '../stages/worker.ts';
import { createItem, saveItem, type WorkFailure, type WorkItem, type WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';
import { refreshOpenItems } from './queue.ts';

const SKILL = 'spar';
const RECENT_COMMITS = 5;

/** The commit of a test that fails, with the files that hold it. */
interface FailingTest {
  commit: string;
  files: string[];
  failure: WorkFailure;
}

async function describeRecentChanges(loop: LoopContext, head: string, since: string | undefined): Promise<string> {
  const named = since === undefined ? `${head}~${RECENT_COMMITS}` : since;
  const from = named.startsWith('-') ? null : await resolveCommit(loop, named);
  if (!from && since !== undefined)
    throw new UsageError(`--since "${since}" names no commit here. Give a branch, a tag or a commit.`);
  const range = [from ?? (await hashEmptyTree(loop)), head];
  const stat = await git(loop, [...SAFE_DIFF_ARGS, '--stat=120,80,60', ...range, '--']);
  if (stat.trim() === '')
    throw new UsageError(`Nothing has changed since ${named}, so there is nothing to test. Give an earlier --since.`);
  return `The recent changes are what \`git diff ${range.join(' ')}\` shows:\n${truncateMiddle(stat, 6000)}`;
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

function buildOrder({ files, failure }: FailingTest): WorkOrder {
  const task = `A new test in ${files.join(', ')} shows a bug: ${failure.reason}.`;
  const spec = `${task} Fix the code so that the test passes, and leave the test as it is.\n${failure.detail ?? ''}`;
  return {
    skill: SKILL,
    spec: spec.trim(),
    done_when: ['The new test describes right behaviour, and the code now meets it'],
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

/** Resumes from the stored item, so that an interrupted spar does not pay for a commit twice. */
async function finishSpar(loop: LoopContext, tested: WorkItem): Promise<WorkItem> {
  const { id, test, order, base } = tested;
  if (!test || !order || !base) throw new Error(`Item ${id} has no failing test to go on from.`);
  const item = tested.commit === test.commit ? await runBuilder(loop, tested, order, test.commit) : tested;
  const { state, commit } = item;
  if (state === 'waiting' || !commit) return item;
  const { files } = await inspectDiff(loop, test.commit, commit, loop.settings);
  const touched = test.files.find((path) => files.includes(path));
  if (touched)
    return concludeItem(loop, item, SKILL, {
      failed: { reason: `the builder changed the breaker's test, ${touched}` },
    });
  return concludeItem(loop, item, SKILL, await verifyWork(loop, { id, order, base, commit }));
}

/** Has the breaker write a failing test for `changes`, and then hands it to the builder. */
async function startSpar(loop: LoopContext, item: WorkItem, head: string, changes: string): Promise<WorkItem> {
  const failure = await runGateOnCommit(loop, item.id, head);
  if (failure) {
    throw new UsageError(`A failing test would prove nothing, since ${failure.reason} already. Fix that first.`);
  }
  const order = { skill: SKILL, spec: changes, done_when: ['One new test fails, because the code is wrong'] };
  const breaker = await runWorker(loop, { item, from: head, order, role: 'break' });
  if (breaker.secret) return askForSecret(loop, breaker.item, breaker.secret);
  const test = await checkBreakerTest(loop, breaker, head);
  if (typeof test === 'string')
    return saveItem(toWorkspaceStore(loop), breaker.item, { state: 'dropped', reason: test });
  const { commit, files } = test;
  const text = toOneLine(`Fix the bug that ${files[0]} shows`, 200);
  const tested = { ...breaker.item, text, order: buildOrder(test), test: { commit, files } };
  return finishSpar(loop, await saveCommit(loop, tested, commit));
}

export function spar(loop: LoopContext, since?: string): Promise<WorkItem> {
  return withRunLock(loop, async (start) => {
    const head = start.base;
    requireModel(loop, 'fable');
    const changes = await describeRecentChanges(loop, head, since);
    const open = await refreshOpenItems(loop);
    const unfinished = open.find(({ cutOff }) => cutOff);
    if (unfinished) {
      loop.say(`Item ${unfinished.id} was interrupted, so this spar finishes it.`);
      return withResumableItem(loop, { ...unfinished, cutOff: undefined }, (item) => finishSpar(loop, item));
    }
    const earlier = open.find(({ by, base }) => by === 'spar' && base === head);
    if (earlier) {
      loop.say(`Item ${earlier.id} is already about this commit. Merge or reject it first.`);
      return earlier;
    }
    const item: WorkItem = { ...createItem('Spar: test the recent changes'), ...start, by: 'spar' };
    return withResumableItem(loop, item, (working) => startSpar(loop, working, head, changes));
  });
}
