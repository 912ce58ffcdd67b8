import { StoreError } from '../lib/errors.ts';
import type { Store } from '../store/store.ts';

/** Nothing tells us when another process settles or dies, or when a cap is raised or resets. */
const POLL_MS = 100;

/** What an applicant tells the queue while it has the balances before it, and so before the next one has. */
export interface QueueSlot {
  /** Call it just before placing a hold, and place none if it returns false. */
  commit(): boolean;
  /** Other holds are in the way in these accounts. */
  crowded(accounts: string[]): void;
}

export interface HoldRequest<Answer> {
  signal: AbortSignal;
  /** The accounts that it would draw on now. */
  accounts(): string[];
  /** One try at placing a hold. Without an answer, it goes on waiting. */
  attempt(turn: QueueSlot): Promise<Answer | undefined>;
  /** Told each time that it is left waiting. */
  queued?(): void;
}

interface QueuedHoldRequest<Answer> extends HoldRequest<Answer> {
  tried: boolean;
  committed: boolean;
  resolve(answer: Answer): void;
  reject(reason: unknown): void;
}

export interface HoldQueue<Answer> {
  join(applicant: HoldRequest<Answer>): Promise<Answer>;
  /** Call it when money has been freed. */
  wake(): void;
  close(): void;
}

/**
 * First come, first served in each account: a large hold is not starved by small ones, and a wait on one tier or
 * conversation delays nobody outside it.
 */
export function createHoldQueue<Answer>(store: Store): HoldQueue<Answer> {
  const waiters = new Set<QueuedHoldRequest<Answer>>();
  let serving = false;
  let woken = false;
  let sweepDue = false;
  let poll: NodeJS.Timeout | undefined;

  async function serveEach(): Promise<void> {
    if (sweepDue) {
      sweepDue = false;
      await store.sweep();
    }
    const crowded = new Set<string>();
    const isBehind = (waiter: QueuedHoldRequest<Answer>) =>
      crowded.size > 0 && waiter.accounts().some((account) => crowded.has(account));

    async function attempt(waiter: QueuedHoldRequest<Answer>): Promise<void> {
      const answer = await waiter.attempt({
        commit() {
          waiter.committed = waiters.has(waiter) && !isBehind(waiter);
          return waiter.committed;
        },
        crowded(accounts) {
          if (!isBehind(waiter)) for (const account of accounts) crowded.add(account);
        },
      });
      // The store may have asked twice, and placed no hold the second time.
      waiter.committed = false;
      waiter.tried = true;
      if (answer) waiter.resolve(answer);
      else if (waiter.signal.aborted) waiter.reject(waiter.signal.reason);
      else waiter.queued?.();
    }

    // Newcomers nearly always get through, so they go side by side, which the store still takes in order.
    const newcomers: Promise<void>[] = [];
    const failures: unknown[] = [];
    try {
      for (const waiter of waiters) {
        if (isBehind(waiter)) waiter.queued?.();
        else if (waiter.tried) await attempt(waiter);
        else newcomers.push(attempt(waiter).catch((error: unknown) => void failures.push(error)));
      }
    } finally {
      await Promise.all(newcomers);
    }
    if (failures.length > 0) throw failures[0];
  }

  async function serve(): Promise<void> {
    serving = true;
    while (woken) {
      woken = false;
      // All fail together: one by one, each would sit out the store's patience with a lock.
      await serveEach().catch((error: unknown) => {
        for (const waiter of waiters) waiter.reject(error);
      });
    }
    serving = false;
    if (waiters.size > 0) poll ??= setTimeout(lookAgain, POLL_MS);
  }

  function lookAgain(): void {
    poll = undefined;
    sweepDue = true;
    wake();
  }

  function wake(): void {
    if (waiters.size === 0) return;
    woken = true;
    if (!serving) void serve();
  }

  /** A waiter whose hold is being written must get it, or nobody would settle it. */
  function dismiss(waiter: QueuedHoldRequest<Answer>, reason: unknown): void {
    if (!waiter.committed) waiter.reject(reason);
  }

  return {
    wake,
    join: (applicant) =>
      new Promise((resolve, reject) => {
        const { signal } = applicant;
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
          ...applicant,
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
