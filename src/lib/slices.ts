// Long work on one request is done in slices, and other requests are served between them.
import { setImmediate } from 'node:timers/promises';
import { getOrigin } from './memoize.ts';

const SLICE_MS = 4;
/** The longest that other work is given before the next slice, as a multiple of the last slice's time. */
const MAX_PAUSE_RATIO = 2;
/** A turn of the event loop that takes longer than this has done some other work. */
const IDLE_TURN_MS = 0.1;

/** A request takes many turns of the event loop, and would wait a slice for each if it were given only one at a time. */
async function serveOthers(sliceMs: number): Promise<void> {
  const deadline = performance.now() + MAX_PAUSE_RATIO * sliceMs;
  // The first turn may begin after the phase in which sockets are read.
  await setImmediate();
  for (let isBusy = true; isBusy && performance.now() < deadline; ) {
    const turnStart = performance.now();
    await setImmediate();
    isBusy = performance.now() - turnStart > IDLE_TURN_MS;
  }
}

/** Calls `step` until it returns false. Work that fits in one slice is not interrupted. */
export async function repeatInSlices(step: () => boolean | Promise<boolean>): Promise<void> {
  let sliceStart = performance.now();
  for (let goesOn = true; goesOn; ) {
    const result = step();
    goesOn = typeof result === 'boolean' ? result : await result;
    const sliceMs = performance.now() - sliceStart;
    if (sliceMs < SLICE_MS) continue;
    await serveOthers(sliceMs);
    sliceStart = performance.now();
  }
}

/** Reading the clock costs more than a visit whose result is memoized, so items are visited a few at a time. */
const ITEMS_PER_STEP = 8;

export function forEachInSlices<Item>(
  items: readonly Item[],
  visit: (item: Item, index: number) => void,
): Promise<void> {
  let index = 0;
  return repeatInSlices(() => {
    for (const end = Math.min(index + ITEMS_PER_STEP, items.length); index < end; index++)
      visit(items[index] as Item, index);
    return index < items.length;
  });
}

export async function mapInSlices<Item, Result>(
  items: readonly Item[],
  change: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  await forEachInSlices(items, (item, index) => results.push(change(item, index)));
  return results;
}

/** About a slice of work, with each message counted as at least MESSAGE_BYTES. */
const WINDOW_BYTES = 128 * 1024;
const MESSAGE_BYTES = 1024;
/** With fewer windows of new messages, a stage is short enough to run at once. */
const MIN_WINDOWS = 8;

/**
 * For a stage that takes a whole history at once, and memoizes its work on each message. If much of the history is new,
 * this runs the stage on a few of those messages at a time, so that the run on all of them finds that work done.
 */
export async function memoizeInSlices<Item extends object>(
  messages: readonly Item[],
  stage: (window: Item[]) => unknown,
): Promise<void> {
  const windows: Item[][] = [];
  let bytes = Infinity;
  for (const message of messages) {
    const origin = getOrigin(message);
    if (!origin || origin.isReused) continue;
    if (bytes >= WINDOW_BYTES) {
      windows.push([]);
      bytes = 0;
    }
    windows.at(-1)?.push(message);
    bytes += Math.max(origin.bytes, MESSAGE_BYTES);
  }
  if (windows.length < MIN_WINDOWS) return;
  await repeatInSlices(() => {
    stage(windows.pop() ?? []);
    return windows.length > 0;
  });
}
