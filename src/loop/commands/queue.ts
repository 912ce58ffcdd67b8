// The queue of items that wait for a person, and the actions on them: approve, reject and retry.
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { deleteBranch, isMerged, readBranchTips, updateBranch } from '../git/branches.ts';
import { CLEARED_WORK, recoverItem } from '../stages/outcome.ts';
import { proposeItemGoals, shipItem } from '../stages/ship.ts';
import { claimItem, listAbandonedItems, listItems, loadItem, type WorkItem } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { describeTrust, loadTrust } from '../state/trust.ts';

const MAX_SHIPPED = 30;
const BRANCH_IN_USE = 'is checked out, or has new commits';

/** `done` is false for an action that was refused, or that failed. */
export interface QueueActionResult {
  done: boolean;
  message: string;
  item: WorkItem;
}

/**
 * Closes the items that a person has merged or deleted by hand, and returns those that are pending, waiting, or shipped
 * and not yet merged.
 */
export async function refreshOpenItems(loop: LoopContext): Promise<WorkItem[]> {
  const workspaceStore = toWorkspaceStore(loop);
  for (const item of await listAbandonedItems(workspaceStore)) {
    // A tick's abandoned work is recovered by the next tick, which holds the run lock.
    if (item.state === 'shipping' || item.by) await recoverItem(loop, item);
  }
  const items = [
    ...(await listItems(workspaceStore, 'shipped', MAX_SHIPPED)),
    ...(await listItems(workspaceStore, 'waiting')),
    ...(await listItems(workspaceStore, 'pending')),
  ];
  const tips = items.length > 0 ? await readBranchTips(loop) : undefined;
  const open: WorkItem[] = [];
  for (const item of items) {
    if (await isMerged(loop, item)) {
      if (await claimItem(workspaceStore, item, { state: 'merged', reason: 'A person merged it' }))
        await proposeItemGoals(loop, item);
    } else if (item.branch && !tips?.has(item.branch)) {
      await claimItem(workspaceStore, item, { state: 'dropped', reason: 'Its branch was deleted' });
    } else {
      // The branch may be behind, if it was checked out when the item's last commit was made.
      if (item.by) await updateBranch(loop, item);
      open.push(item);
    }
  }
  return open;
}

export async function findItem(loop: LoopContext, id: string): Promise<WorkItem> {
  await refreshOpenItems(loop);
  const item = await loadItem(toWorkspaceStore(loop), id.trim().toLowerCase());
  if (!item) throw new UsageError(`No item here has the id "${id.slice(0, 40)}". \`tiergate queue\` lists them.`);
  return item;
}

function refuseNotWaiting(item: WorkItem): QueueActionResult {
  return {
    done: false,
    item,
    message: `Item ${item.id} is not waiting for you. \`tiergate queue show ${item.id}\` says why.`,
  };
}

async function explainShipRefusal(
  loop: LoopContext,
  { id, branch, passed, order }: WorkItem,
): Promise<string | undefined> {
  const rejectCommand = `\`tiergate queue reject ${id}\``;
  if (!branch)
    return `it has no work to ship. Clear it with ${rejectCommand}, or retry it with \`tiergate queue retry ${id}\``;
  const byHand = `Merge it yourself with \`git merge ${branch}\`, or drop it with ${rejectCommand}`;
  if (!passed) return `its work has not passed. ${byHand}`;
  const trust = order && (await loadTrust(toWorkspaceStore(loop), order.skill));
  return trust?.level === 'watch' ? `it is a draft, as ${describeTrust(trust)}. ${byHand}` : undefined;
}

export async function approve(loop: LoopContext, item: WorkItem): Promise<QueueActionResult> {
  if (item.state !== 'waiting') return refuseNotWaiting(item);
  const refusal = await explainShipRefusal(loop, item);
  if (refusal) return { done: false, item, message: `The loop will not ship ${item.id}: ${refusal}.` };
  const claimed = await claimItem(toWorkspaceStore(loop), item, { state: 'shipping' });
  if (!claimed) return refuseNotWaiting(item);
  const after = await shipItem(loop, claimed);
  return { done: after.state === 'shipped', item: after, message: `${after.reason} (${after.branch}).` };
}

export async function reject(loop: LoopContext, item: WorkItem): Promise<QueueActionResult> {
  const claimed =
    item.state === 'waiting' &&
    (await claimItem(toWorkspaceStore(loop), item, { state: 'rejected', reason: 'A person rejected it' }));
  if (!claimed) return refuseNotWaiting(item);
  const { id, branch, commit } = claimed;
  const branchNote = (await deleteBranch(loop, claimed))
    ? `Deleted ${branch}; \`git branch ${branch} ${commit?.slice(0, 12)}\` brings it back.`
    : `${branch} ${BRANCH_IN_USE}, so it is kept.`;
  return { done: true, item: claimed, message: `Rejected ${id}.${branch ? ` ${branchNote}` : ''}` };
}

/** Hands the item back to the next tick, to be done from the start. */
export async function retry(loop: LoopContext, item: WorkItem): Promise<QueueActionResult> {
  if (item.state !== 'waiting') return refuseNotWaiting(item);
  const refuse = (why: string) => ({ done: false, item, message: `The loop will not try ${item.id} again: ${why}.` });
  if (item.by) return refuse(`it is the work of \`tiergate ${item.by}\`. Reject it, and run that again`);
  if (!(await deleteBranch(loop, item))) return refuse(`${item.branch} ${BRANCH_IN_USE}`);
  const reset = { ...CLEARED_WORK, forgiven: item.failures.length, reason: 'A person asked for another try' };
  const claimed = await claimItem(toWorkspaceStore(loop), item, { ...reset, state: 'pending' });
  return claimed
    ? { done: true, item: claimed, message: `The next tick will retry ${item.id}.` }
    : refuseNotWaiting(item);
}
