// One run of `tick`, `ratchet` or `spar`: alone in its workspace, after any that was killed has been cleared up.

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

/** Nothing is wrong with the loop. A spent budget wakes a person in its own right, and mends itself. */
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
  const shelf = toWorkspaceStore(loop);
  const shifts = openJournal<{ pid: number; failedInARow: number }>(shelf, 'loop-ticks');
  const own = await shifts.admit([{}], ([found]) => {
    const last = found?.[0];
    if (!last?.open)
      return shifts.entry('shift', { pid: process.pid, failedInARow: last?.value.failedInARow ?? 0 }, { open: true });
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
    await registerWorkspace(shelf);
    return await run(start);
  } catch (error) {
    const isStall = !isExpectedStop(error);
    failedInARow = own.value.failedInARow + Number(isStall);
    if (isStall && failedInARow >= STALLED_AFTER_FAILURES) {
      await notifyOncePerDay(
        loop,
        'stalled',
        `The loop has failed ${failedInARow} times in a row: ${toOneLine(getErrorMessage(error), 500)}`,
      );
    }
    throw error;
  } finally {
    await shifts.save({ ...own, open: false, value: { ...own.value, failedInARow } });
  }
}

/** Runs `task` with the item on record as being worked on, so that a fault or a kill leaves nothing astray. */
export async function withWorkingItem<T>(
  loop: LoopContext,
  item: WorkItem,
  task: (item: WorkItem) => Promise<T>,
): Promise<T> {
  const shelf = toWorkspaceStore(loop);
  const working = await saveItem(shelf, item, { state: 'working' });
  try {
    return await task(working);
  } catch (error) {
    const left = await loadItem(shelf, item.id);
    if (left?.state === 'working' || left?.state === 'shipping')
      await recoverItem(loop, left, toOneLine(getErrorMessage(error), 300));
    throw error;
  }
}

/**
 * A fault that cost money counts as a failure of its item, so that none is paid for run after run. Of several items
 * any may be the cause, so none is blamed, and it is only noted on each.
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
        await failItem(withoutInterrupt(loop), item, { reason, detail: detail.join('\n') }, { judged: false });
      else if (!isExpectedStop(error))
        await saveItem(toWorkspaceStore(loop), item, { sharedFaults: (item.sharedFaults ?? 0) + 1 });
    }
    throw error;
  }
}

/** As `withItem`, for an item that a later run would take up again. */
export function withResumableItem<T>(
  loop: LoopContext,
  item: WorkItem,
  task: (item: WorkItem) => Promise<T>,
): Promise<T> {
  return withFailureAccounting(loop, [item], () => withWorkingItem(loop, item, task));
}
