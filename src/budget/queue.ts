import { StoreError } from '../lib/errors.ts';
import type { Store } from '../store/store.ts';

/**
 * The queue polls, because there is no event when another process settles or dies, or when a cap is raised or resets.
 */
const POLL_MS = 100;

/**
 * How a request reports to the queue from inside the store's transaction, before the next request sees the balances.
 */
export interface QueueSlot {
  /** Call it just before placing a hold, and place none if it returns false. */
  commit(): boolean;
  /** Reports that other holds leave too little in these accounts. Later requests for them then wait their turn. */
  waitFor(accounts: string[]): void;
}

export interface HoldRequest<Result> {
  signal: AbortSignal;
  /** The accounts that its hold would be placed on now. */
  accounts(): string[];
  /** Tries once to place the hold. If it returns undefined, the request keeps waiting. */
  attempt(slot: QueueSlot): Promise<Result | undefined>;
  /** Called each time that the request is left waiting. */
  queued?(): void;
}

interface QueuedHoldRequest<Result> extends HoldRequest<Result> {
  tried: boolean;
  committed: boolean;
  resolve(result: Result): void;
  reject(reason: unknown): void;
}

export interface HoldQueue<Result> {
  join(request: HoldRequest<Result>): Promise<Result>;
  /** Call it when money has been freed. */
  wake(): void;
  close(): void;
}

/**
 * First come, first served in each account: a large hold is not starved by small ones, and a wait on one tier or
 * conversation delays nobody outside it.
 */
export function createHoldQueue<Result>(store: Store): HoldQueue<Result> {
  const waiters = new Set<QueuedHoldRequest<Result>>();
  let serving = false;
  let woken = false;
  let sweepDue = false;
  let poll: NodeJS.Timeout | undefined;

  async function serveEach(): Promise<void> {
    if (sweepDue) {
      sweepDue = false;
      await store.sweep();
    }
    const contended = new Set<string>();
    const isBehind = (waiter: QueuedHoldRequest<Result>) =>
      contended.size > 0 && waiter.accounts().some((account) => contended.has(account));

    async function attempt(waiter: QueuedHoldRequest<Result>): Promise<void> {
      const result = await waiter.attempt({
        commit() {
          waiter.committed = waiters.has(waiter) && !isBehind(waiter);
          return waiter.committed;
        },
        waitFor(accounts) {
          if (!isBehind(waiter)) for (const account of accounts) contended.add(account);
        },
      });
      // The store may have run the transaction twice, and placed no hold the second time.
      waiter.committed = false;
      waiter.tried = true;
      if (result) waiter.resolve(result);
      else if (waiter.signal.aborted) waiter.reject(waiter.signal.reason);
      else waiter.queued?.();
    }

    // New requests nearly always succeed, so they are tried concurrently. The store still handles them in order.
    const firstTries: Promise<void>[] = [];
    const failures: unknown[] = [];
    try {
      for (const waiter of waiters) {
        if (isBehind(waiter)) waiter.queued?.();
        else if (waiter.tried) await attempt(waiter);
        else firstTries.push(attempt(waiter).catch((error: unknown) => void failures.push(error)));
      }
    } finally {
      await Promise.all(firstTries);
    }
    if (failures.length > 0) throw failures[0];
  }

  async function serve(): Promise<void> {
    serving = true;
    while (woken) {
      woken = false;
      // A store error fails all waiters at once. Otherwise each in turn would wait for the store's timeout.
      await serveEach().catch((error: unknown) => {
        for (const waiter of waiters) waiter.reject(error);
      });
    }
    serving = false;
    if (waiters.size > 0) poll ??= setTimeout(pollStore, POLL_MS);
  }

  function pollStore(): void {
    poll = undefined;
    sweepDue = true;
    wake();
  }

  function wake(): void {
    if (waiters.size === 0) return;
    woken = true;
    if (!serving) void serve();
  }

  /** A waiter whose hold is being written must not be rejected, or nobody would settle that hold. */
  function dismiss(waiter: QueuedHoldRequest<Result>, reason: unknown): void {
    if (!waiter.committed) waiter.reject(reason);
  }

  return {
    wake,
    join: (request) =>
      new Promise((resolve, reject) => {
        const { signal } = request;
        signal.throwIfAborted();
        const onAbort = () => dismiss(waiter, signal.reason);
        const leaving =
          <T>(finish: (value: T) => void) =>
          (value: T) => {
            waiters.delete(waiter);
            signal.removeEventListener('abort', onAbort);
            finish(value);
          };
        const waiter = {
          tried: false,
          committed: false,
          resolve: leaving(resolve),
          reject: leaving(reject),
          ...request,
        };
        signal.addEventListener('abort', onAbort);
        waiters.add(waiter);
        wake();
      }),
    close() {
      clearTimeout(poll);
      poll = undefined;
      for (const waiter of waiters)
        dismiss(waiter, new StoreError('tiergate is shutting down. Send the request again.'));
    },
  };
}
