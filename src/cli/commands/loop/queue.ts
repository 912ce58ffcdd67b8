import { SAFE_DIFF_ARGS } from '../../../adviser/git/changes.ts';
import { git } from '../../../adviser/git/run.ts';
import * as queue from '../../../loop/commands/queue.ts';
import type { LoopContext } from '../../../loop/context.ts';
import { listGoals } from '../../../loop/goals/goals.ts';
import { toQueueRow, type WorkItem } from '../../../loop/state/items.ts';
import { withLoopContext } from '../../context/loop.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';
import { formatItemDetail, formatItems } from './format.ts';

export function list(options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const open = await queue.refreshOpenItems(loop);
    const items = open.filter(({ state }) => state === 'waiting');
    const proposed = (await listGoals(loop)).filter(({ status }) => status === 'proposed').map(({ name }) => name);
    printReport('queue', items.map(toQueueRow), options, () => [
      ...formatItems(items),
      items.length > 0 ? 'Next: tiergate queue show|approve|reject|retry ID' : 'No work waits for you.',
      ...open.flatMap(({ state, branch }) =>
        state === 'shipped' ? `Shipped, and not merged here yet: ${branch}` : [],
      ),
      ...proposed.map((name) => `A proposed goal waits: tiergate goals show ${toPrintable(name)}`),
    ]);
    return 0;
  });
}

function toItemDetail(item: WorkItem) {
  const { state, order, base = null, commit = null, passed = null, holds = [], failures } = item;
  const failed = failures.map((each) => ({ ...each, at: new Date(each.at).toISOString() }));
  return {
    ...toQueueRow(item),
    state,
    spec: order?.spec ?? null,
    done_when: order?.done_when ?? [],
    base,
    commit,
    passed,
    holds,
    failures: failed,
  };
}

export function show(id: string, options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const item = await queue.findItem(loop, id);
    const { base, commit } = item;
    // git collects the commit of a branch that is long gone.
    const changes =
      base && commit
        ? await git(loop, [...SAFE_DIFF_ARGS, '--stat=100,70,50', base, commit, '--'], { allowedExitCode: 128 })
        : '';
    printReport('queue show', toItemDetail(item), options, () => formatItemDetail(item, changes.trimEnd()));
    return 0;
  });
}

function createQueueCommand(
  verb: string,
  act: (loop: LoopContext, item: WorkItem) => Promise<queue.QueueActionResult>,
) {
  return (id: string, options: WorkspaceOptions) =>
    withLoopContext(options, async (loop) => {
      const { done, item, message } = await act(loop, await queue.findItem(loop, id));
      if (done) printReport(`queue ${verb}`, toItemDetail(item), options, () => [toPrintable(message)]);
      else loop.say(message);
      return done ? 0 : 1;
    });
}

export const approve = createQueueCommand('approve', queue.approve);
export const reject = createQueueCommand('reject', queue.reject);
export const retry = createQueueCommand('retry', queue.retry);
