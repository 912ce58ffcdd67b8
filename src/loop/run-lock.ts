// Runs `tick`, `ratchet` or `spar` under the workspace's lock, and keeps items consistent when a run fails or is
// killed.

import { WorkflowError } from '../adviser/context.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import type { LoopContext } from './context.ts';
import { notifyOncePerDay, resendNotifications } from './notify.ts';
import { checkReady, readStartingPoint, type StartingPoint } from './preflight.ts';
import { requireSandbox } from './sandbox/sandbox.ts';
import { clearScratch, withoutInterrupt } from './sandbox/scratch.ts';
import { INPUTS_OWNER } from './stages/inputs.ts';
import { failItem, recoverItem } from './stages/outcome.ts';
import { listAbandonedItems, loadItem, saveItem, type WorkItem } from './state/items.ts';
import { openJournal, registerWorkspace, toWorkspaceStore } from './state/journals.ts';
import { toOneLine } from './truncate.ts';

const STALLED_AFTER_FAILURES = 3;

/** An exhausted budget or an interrupt does not mean that the loop is broken. The budget has its own notification. */
export function isExpectedStop(error: unknown): boolean {
  return error instanceof WorkflowError && ['budget', 'interrupted'].includes(error.failure);
}

async function recoverAfterCrash(loop: LoopContext): Promise<void> {
  await clearScratch(loop, INPUTS_OWNER);
  for (const item of await listAbandonedItems(toWorkspaceStore(loop))) {
    await recoverItem(loop, item);
    loop.say(`Cleared up after a run that was killed while on item ${item.id}.`);
  }
  await resendNotifications(loop);
}

/** The lock is an open entry in the store, which closes when its process dies. */
export async function withRunLock<T>(loop: LoopContext, run: (start: StartingPoint) => Promise<T>): Promise<T> {
  const start = await readStartingPoint(loop);
  const workspaceStore = toWorkspaceStore(loop);
  const locks = openJournal<{ pid: number; failedInARow: number }>(workspaceStore, 'loop-ticks');
  const lock = await locks.admit([{}], ([found]) => {
    const last = found?.[0];
    if (!last?.open)
      return locks.entry('shift', { pid: process.pid, failedInARow: last?.value.failedInARow ?? 0 }, { open: true });
    const since = new Date(last.at).toISOString();
    throw new UsageError(
      `Another tick is running in ${loop.root} (process ${last.value.pid}, since ${since}). Wait for it to end.`,
    );
  });
  let failedInARow = 0;
  try {
    await recoverAfterCrash(loop);
    await checkReady(loop, start);
    await requireSandbox(loop.services.config, loop.signal);
    await registerWorkspace(workspaceStore);
    return await run(start);
  } catch (error) {
    const isStall = !isExpectedStop(error);
    failedInARow = lock.value.failedInARow + Number(isStall);
    if (isStall && failedInARow >= STALLED_AFTER_FAILURES) {
      await notifyOncePerDay(
        loop,
        'stalled',
        `The loop has failed ${failedInARow} times in a row: ${toOneLine(getErrorMessage(error), 500)}`,
      );
    }
    throw error;
  } finally {
    await locks.save({ ...lock, open: false, value: { ...lock.value, failedInARow } });
  }
}

/** Marks the item as `working` while `task` runs, so that it can be recovered after an error or a crash. */
export async function withWorkingItem<T>(
  loop: LoopContext,
  item: WorkItem,
  task: (item: WorkItem) => Promise<T>,
): Promise<T> {
  const workspaceStore = toWorkspaceStore(loop);
  const working = await saveItem(workspaceStore, item, { state: 'working' });
  try {
    return await task(working);
  } catch (error) {
    const stored = await loadItem(workspaceStore, item.id);
    if (stored?.state === 'working' || stored?.state === 'shipping')
      await recoverItem(loop, stored, toOneLine(getErrorMessage(error), 300));
    throw error;
  }
}

/**
 * An error that cost money counts as a failure of the item, so that it is not paid for on every run. With several items
 * the cause is unknown, so each only has its `sharedFaults` raised.
 */
export async function withFailureAccounting<T>(
  loop: LoopContext,
  items: WorkItem[],
  task: () => Promise<T>,
): Promise<T> {
  const spent = loop.spent();
  try {
    return await task();
  } catch (error) {
    const failure = error instanceof WorkflowError ? error.failure : undefined;
    if (loop.spent() === spent && failure !== 'refused') throw error;
    const [reason = '', ...detail] = getErrorMessage(error).split('\n');
    for (const { id } of items) {
      const item = await loadItem(toWorkspaceStore(loop), id);
      if (item?.state !== 'pending' && !item?.cutOff) continue;
      if (items.length === 1)
        await failItem(withoutInterrupt(loop), item, { reason, detail: detail.join('\n') }, { verified: false });
      else if (!isExpectedStop(error))
        await saveItem(toWorkspaceStore(loop), item, { sharedFaults: (item.sharedFaults ?? 0) + 1 });
    }
    throw error;
  }
}

/** As `withWorkingItem`, for an item that a later run would resume. */
export function withResumableItem<T>(
  loop: LoopContext,
  item: WorkItem,
  task: (item: WorkItem) => Promise<T>,
): Promise<T> {
  return withFailureAccounting(loop, [item], () => withWorkingItem(loop, item, task));
}
