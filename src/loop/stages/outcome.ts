// Decides what happens to an item after verification, a failure or an interruption.
import { getErrorMessage, UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { deleteBranch, nameBranch, updateBranch } from '../git/branches.ts';
import { notifyUser } from '../notify.ts';
import { clearScratch, removeWorktreeRecord, withoutInterrupt } from '../sandbox/scratch.ts';
import { saveItem, type WorkFailure, type WorkItem } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { addTrustRun, describeTrust, TRUST_LEVELS } from '../state/trust.ts';
import { toOneLine } from '../truncate.ts';
import { shipItem } from './ship.ts';
import { findCodeRunner } from './ship-programs.ts';
import { summarizeReasons, type VerificationResult } from './verify.ts';

const MAX_FAILURES = 2;
export const CLEARED_WORK = {
  base: undefined,
  commit: undefined,
  branch: undefined,
  holds: undefined,
  passed: undefined,
};

/** Adds a run to a skill's record, and reports any change in its trust level. */
export async function recordSkillRun(loop: LoopContext, skill: string, passed: boolean, work?: string) {
  const { before, after } = await addTrustRun(loop, skill, passed, work);
  const change = TRUST_LEVELS.indexOf(after.level) - TRUST_LEVELS.indexOf(before.level);
  if (change < 0) await notifyUser(loop, 'demotion', `Demoted: ${describeTrust(after)}.`);
  if (change > 0) loop.say(`Promoted: ${describeTrust(after)}.`);
  return { before, after };
}

/** Saves the item before it moves the branch, so that a crash never leaves a branch that no item refers to. */
export async function saveCommit(loop: LoopContext, item: WorkItem, commit: string): Promise<WorkItem> {
  const saved = await saveItem(toWorkspaceStore(loop), item, { commit, branch: item.branch ?? nameBranch(item) });
  if (!(await updateBranch(loop, saved)))
    loop.say(`${saved.branch} is in use, so it is behind the work, which is at ${commit.slice(0, 12)}.`);
  return saved;
}

/** Cleans up after an interrupted item. The next run of its command resumes it from its order or its commit. */
export async function recoverItem(
  loop: LoopContext,
  item: WorkItem,
  cause = 'its process was killed',
): Promise<WorkItem> {
  await clearScratch(loop, item.id);
  await removeWorktreeRecord(loop, item.id);
  const update = (changes: Partial<WorkItem>) => saveItem(toWorkspaceStore(loop), item, changes);
  if (item.state === 'shipping') {
    return update({
      state: 'waiting',
      reason: 'It passed, but shipping was interrupted. Check whether it shipped before you approve it again',
    });
  }
  await updateBranch(withoutInterrupt(loop), item).catch((error) => loop.say(getErrorMessage(error)));
  if (!item.by) return update({ state: 'pending', reason: `It was interrupted: ${cause}` });
  if (item.test)
    return update({
      state: 'waiting',
      cutOff: true,
      reason: `It waits for \`tiergate ${item.by}\` to finish it, as it was interrupted: ${cause}`,
    });
  return update({ state: item.commit ? 'waiting' : 'dropped', reason: `${item.by} was interrupted: ${cause}` });
}

/**
 * After a first failure the item is retried: from the start, unless its commit has not been verified yet. After a
 * second it is queued, and the user is notified.
 */
export async function failItem(
  loop: LoopContext,
  item: WorkItem,
  failure: WorkFailure,
  { verified }: { verified: boolean },
): Promise<WorkItem> {
  const failures = [...item.failures, { ...failure, at: Date.now() }];
  const update = (changes: Partial<WorkItem>) => saveItem(toWorkspaceStore(loop), item, { failures, ...changes });
  const reason = toOneLine(failure.reason, 1000);
  const twice = failures.length - (item.forgiven ?? 0) >= MAX_FAILURES;
  if (!twice && item.cutOff) return update({});
  if (!twice && !item.by) {
    const again = { state: 'pending', reason: `Failed once: ${reason}` } as const;
    if (item.commit && !verified) return update(again);
    // If a person is using the branch, it is kept, and the item is queued instead of retried.
    const isDropped = await deleteBranch(loop, item);
    if (isDropped) return update({ ...again, ...CLEARED_WORK });
  }
  const waiting = await update({
    state: 'waiting',
    cutOff: undefined,
    reason: `Failed${twice ? ' twice' : ''}: ${reason}`,
  });
  if (twice)
    await notifyUser(loop, 'failures', `Item ${item.id} (${toOneLine(item.text, 100)}) failed twice: ${reason}`);
  return waiting;
}

export async function askForSecret(loop: LoopContext, item: WorkItem, what: string): Promise<WorkItem> {
  const reason = `It needs a secret: ${toOneLine(what, 300)}`;
  const waiting = await saveItem(toWorkspaceStore(loop), item, { state: 'waiting', reason });
  await notifyUser(loop, 'secret', `Item ${item.id} (${toOneLine(item.text, 100)}) waits. ${reason}`);
  return waiting;
}

function checkShipCommand({ settings, services }: LoopContext): string[] {
  // With no sandbox, the work's code has run as the user already.
  const program = services.config.loop.sandbox && settings.ship && findCodeRunner(settings.ship);
  return program ? [`\`${program}\` in \`ship\` may run the work's code as you, outside the sandbox`] : [];
}

/**
 * Counts the run for the skill, and then ships, queues or fails the item. Shipping depends on the trust level before
 * this run, so that a run cannot earn its own permission.
 */
export async function concludeItem(
  loop: LoopContext,
  item: WorkItem,
  skill: string,
  verification: VerificationResult,
): Promise<WorkItem> {
  const { before, after: trust } = await recordSkillRun(
    loop,
    skill,
    'passed' in verification,
    `${item.id}/${item.tries}`,
  );
  const { level } = before;
  if ('failed' in verification) return failItem(loop, item, verification.failed, { verified: true });

  const { passed } = verification;
  const reviewReasons = [
    ...(item.harm ?? []),
    ...(item.holds ?? []),
    ...verification.reviewReasons,
    ...checkShipCommand(loop),
  ];
  if (level === 'auto' && reviewReasons.length === 0) {
    const after = await shipItem(loop, await saveItem(toWorkspaceStore(loop), item, { state: 'shipping', passed }));
    if (after.state === 'shipped') return after;
    throw new UsageError(
      `Item ${item.id} is not shipped. ${after.reason}\nFix that, and run \`tiergate queue approve ${item.id}\`.`,
    );
  }
  const trustReason = trust.level === 'auto' ? `the skill ${skill} has only now reached auto` : describeTrust(trust);
  const why = [
    ...(reviewReasons.length > 0 ? [summarizeReasons(reviewReasons)] : []),
    ...(level === 'auto' ? [] : [trustReason]),
  ].join('; ');
  const reason = `${trust.level === 'watch' ? 'A draft that passed' : 'It passed'}, and waits because ${why}`;
  return saveItem(toWorkspaceStore(loop), item, { state: 'waiting', passed, holds: reviewReasons, reason });
}
