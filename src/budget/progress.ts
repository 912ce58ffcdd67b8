// Saves the cost so far of each open call, which the store charges if this process dies. One periodic write covers all
// calls, and no request waits for it.
import type { Attempt } from '../core/record.ts';
import type { Hold, HoldProgress, Store } from '../store/store.ts';

/** The time between writes. Each estimate allows for more output than a model produces in two intervals. */
const INTERVAL_MS = 300;
const SOON_MS = 10;
/** An estimate that rose by under a fifth, or fell by under two cents, can wait for the next write. */
const LARGE_RISE = 1.2;
const LARGE_FALL = 2e7;

export type CostEstimate = Pick<Attempt, 'cost' | 'usage'>;

interface OpenCall {
  startedAt: number;
  /** The estimate that the store was last given. */
  written: CostEstimate;
  estimate(): CostEstimate;
  /** It has been reported as costing nothing, as it is while it waits for a connection. */
  reportedFree?: boolean;
  /** Set from the end of the call until its settlement is written. */
  ended?: Attempt;
}

function estimateNow(call: OpenCall): CostEstimate {
  try {
    return call.ended ?? call.estimate();
  } catch {
    // An exception in a timer would end the process. The call gets the same exception when it ends, and reports it.
    return call.written;
  }
}

function readProgress([{ id: holdId }, call]: [Hold, OpenCall]): HoldProgress {
  const { startedAt, ended } = call;
  const { cost, usage } = estimateNow(call);
  call.reportedFree = cost === 0 || call.reportedFree;
  const ms = Math.round(performance.now() - startedAt);
  return { holdId, cost, usage, ms, estimated: ended?.estimated ?? true, outcome: ended?.outcome };
}

export function createProgressWriter(store: Store) {
  const calls = new Map<Hold, OpenCall>();
  const changed = new Set<OpenCall>();
  let interval: NodeJS.Timeout | undefined;
  let soon: NodeJS.Timeout | undefined;
  let writing = 0;

  function write(entries: [Hold, OpenCall][]): void {
    const progress = entries.map((entry) => {
      const read = readProgress(entry);
      entry[1].written = read;
      return read;
    });
    writing++;
    store
      .saveProgress(progress)
      .catch(() => store.keepUnwritten(progress))
      .finally(() => writing--);
  }

  function writeAll(): void {
    if (calls.size === 0) {
      clearInterval(interval);
      interval = undefined;
    } else if (writing > 0) {
      // The last write is still pending, so the store is locked or down, perhaps until after this process has died.
      store.keepUnwritten([...calls].map(readProgress));
    } else write([...calls]);
  }

  function writeChanged(): void {
    soon = undefined;
    const stale = [...calls].filter(([, call]) => {
      if (!changed.has(call) || call.ended) return false;
      const { cost } = estimateNow(call);
      return cost > call.written.cost * LARGE_RISE || cost < call.written.cost - LARGE_FALL;
    });
    changed.clear();
    if (stale.length > 0) write(stale);
  }

  return {
    /** `first` is the estimate that was written with the hold. */
    start(hold: Hold, first: CostEstimate): void {
      calls.set(hold, { startedAt: performance.now(), written: first, estimate: () => first });
      interval ??= setInterval(writeAll, INTERVAL_MS).unref();
    },
    track(hold: Hold, estimate: () => CostEstimate): void {
      const call = calls.get(hold);
      if (!call) return;
      call.estimate = estimate;
      // The request is about to be sent, and the process may die before the store's next write. Save to a file now.
      if (call.reportedFree) store.keepUnwritten([readProgress([hold, call])]);
    },
    reestimate(hold: Hold): void {
      const call = calls.get(hold);
      if (!call) return;
      changed.add(call);
      soon ??= setTimeout(writeChanged, SOON_MS).unref();
    },
    end(hold: Hold, attempt: Attempt | undefined): void {
      const call = calls.get(hold);
      if (call) call.ended = attempt;
    },
    settlementFailed(hold: Hold): void {
      const call = calls.get(hold);
      if (call) store.keepUnwritten([readProgress([hold, call])]);
    },
    settled: (hold: Hold) => void calls.delete(hold),
    close(): void {
      clearInterval(interval);
      clearTimeout(soon);
      store.keepUnwritten([...calls].map(readProgress));
    },
  };
}
