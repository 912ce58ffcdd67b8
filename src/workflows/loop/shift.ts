// One run of `tick`, `ratchet` or `spar`: alone in its workspace, after any that was killed has been cleared up.
import { messageOf, UsageError } from '../../core/errors.ts';
import { WorkflowError } from '../desk.ts';
import { bookOf, enlist, shelfOf } from './books.ts';
import { abandonedItems, type Item, itemWithId, saveItem } from './items.ts';
import type { Loop } from './loop.ts';
import { NEWS_OWNER } from './news.ts';
import { fail, putBack } from './outcome.ts';
import { checkReady, type Start, startOf } from './ready.ts';
import { requireSandbox } from './sandbox/sandbox.ts';
import { clearScratch, uninterrupted } from './scratch.ts';
import { oneLine } from './text.ts';
import { resendWakes, wakeDaily } from './wake.ts';

const STALLED_AFTER = 3;

/** Nothing is wrong with the loop. A spent budget wakes a person in its own right, and mends itself. */
export function isStop(error: unknown): boolean {
  return error instanceof WorkflowError && ['budget', 'interrupted'].includes(error.failure);
}

async function recover(loop: Loop): Promise<void> {
  await clearScratch(loop, NEWS_OWNER);
  for (const item of await abandonedItems(shelfOf(loop))) {
    await putBack(loop, item);
    loop.say(`Cleared up after a run that was killed while on item ${item.id}.`);
  }
  await resendWakes(loop);
}

/** The lock is an open entry in the store, which closes when its process dies. */
export async function onShift<T>(loop: Loop, run: (start: Start) => Promise<T>): Promise<T> {
  const start = await startOf(loop);
  const shelf = shelfOf(loop);
  const shifts = bookOf<{ pid: number; failedInARow: number }>(shelf, 'loop-ticks');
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
    await recover(loop);
    await checkReady(loop, start);
    await requireSandbox(loop.services.config, loop.signal);
    await enlist(shelf);
    return await run(start);
  } catch (error) {
    const isStall = !isStop(error);
    failedInARow = own.value.failedInARow + Number(isStall);
    if (isStall && failedInARow >= STALLED_AFTER) {
      await wakeDaily(
        loop,
        'stalled',
        `The loop has failed ${failedInARow} times in a row: ${oneLine(messageOf(error), 500)}`,
      );
    }
    throw error;
  } finally {
    await shifts.save({ ...own, open: false, value: { ...own.value, failedInARow } });
  }
}

/** Runs `task` with the item on record as being worked on, so that a fault or a kill leaves nothing astray. */
export async function withItem<T>(loop: Loop, item: Item, task: (item: Item) => Promise<T>): Promise<T> {
  const shelf = shelfOf(loop);
  const working = await saveItem(shelf, item, { state: 'working' });
  try {
    return await task(working);
  } catch (error) {
    const left = await itemWithId(shelf, item.id);
    if (left?.state === 'working' || left?.state === 'shipping')
      await putBack(loop, left, oneLine(messageOf(error), 300));
    throw error;
  }
}

/**
 * A fault that cost money counts as a failure of its item, so that none is paid for run after run. Of several items
 * any may be the cause, so none is blamed, and it is only noted on each.
 */
export async function chargingFaultsTo<T>(loop: Loop, items: Item[], task: () => Promise<T>): Promise<T> {
  const spent = loop.spent();
  try {
    return await task();
  } catch (error) {
    const failure = error instanceof WorkflowError ? error.failure : undefined;
    if (loop.spent() === spent && failure !== 'refused') throw error;
    const [reason = '', ...detail] = messageOf(error).split('\n');
    for (const { id } of items) {
      const item = await itemWithId(shelfOf(loop), id);
      if (item?.state !== 'pending' && !item?.cutOff) continue;
      if (items.length === 1)
        await fail(uninterrupted(loop), item, { reason, detail: detail.join('\n') }, { judged: false });
      else if (!isStop(error)) await saveItem(shelfOf(loop), item, { sharedFaults: (item.sharedFaults ?? 0) + 1 });
    }
    throw error;
  }
}

/** As `withItem`, for an item that a later run would take up again. */
export function withResumable<T>(loop: Loop, item: Item, task: (item: Item) => Promise<T>): Promise<T> {
  return chargingFaultsTo(loop, [item], () => withItem(loop, item, task));
}
