// `spar`: has a breaker write a failing test for recent changes, and a builder make it pass.

import { SAFE_DIFF_ARGS } from '../../adviser/git/changes.ts';
import { hashEmptyTree, resolveCommit } from '../../adviser/git/commits.ts';
import { git } from '../../adviser/git/run.ts';
import { requireModel } from '../../adviser/model-call.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { withResumableItem, withRunLock } from '../run-lock.ts';
import { finishPair, type PairTask, requirePassingGate, startPair } from '../stages/pair.ts';
import { createItem, type WorkItem } from '../state/items.ts';
import { truncateMiddle } from '../truncate.ts';
import { refreshOpenItems } from './queue.ts';

const TASK: PairTask = { skill: 'spar' };
const RECENT_COMMITS = 5;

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

export function spar(loop: LoopContext, since?: string): Promise<WorkItem> {
  return withRunLock(loop, async (start) => {
    const head = start.base;
    requireModel(loop, 'fable');
    const changes = await describeRecentChanges(loop, head, since);
    const open = await refreshOpenItems(loop);
    const unfinished = open.find(({ by, cutOff }) => by === 'spar' && cutOff);
    if (unfinished) {
      loop.say(`Item ${unfinished.id} was interrupted, so this spar finishes it.`);
      return withResumableItem(loop, { ...unfinished, cutOff: undefined }, (item) => finishPair(loop, item, TASK));
    }
    const earlier = open.find(({ by, base }) => by === 'spar' && base === head);
    if (earlier) {
      loop.say(`Item ${earlier.id} is already about this commit. Merge or reject it first.`);
      return earlier;
    }
    const item: WorkItem = { ...createItem('Spar: test the recent changes'), ...start, by: 'spar' };
    return withResumableItem(loop, item, async (working) => {
      await requirePassingGate(loop, item.id, head);
      return startPair(loop, working, TASK, { base: head, spec: changes, stateWithoutTest: 'dropped' });
    });
  });
}
