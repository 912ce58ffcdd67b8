/** The time, and how long the gateway waits for things. */
export interface Clock {
  now(): number;
  /** For measuring durations: milliseconds that never jump. */
  monotonic(): number;
  /**
   * Runs `callback` once after `delayMs`, and returns a function that cancels it. The callback never rejects, and
   * resolves when its work has been settled, so that a virtual clock can await it.
   */
  schedule(callback: () => Promise<void>, delayMs: number): () => void;
  /** Agents give up on a silent stream, so it starts after this long and is never silent for longer. */
  keepAliveMs: number;
  /** How long a tool call is held in the hope that it ends, before its arguments are streamed. */
  callHoldMs: number;
  /** The pause before a failed call is tried again, unless the upstream names one. */
  retryMs: number;
  /** How long a request waits for the judge. */
  judgeMs: number;
}

export const REAL_CLOCK: Clock = {
  now: Date.now,
  monotonic: () => performance.now(),
  schedule(callback, delayMs) {
    // What is scheduled must never keep the process alive.
    const timer = setTimeout(callback, delayMs).unref();
    return () => clearTimeout(timer);
  },
  keepAliveMs: 14_000,
  callHoldMs: 1_000,
  retryMs: 400,
  judgeMs: 2_000,
};
