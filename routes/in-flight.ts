import type { ServerResponse } from 'node:http';
import { shuttingDownError } from '../src/gateway/respond.ts';

/** The running requests. Each may have a budget hold, which must be settled before the server stops. */
export interface InFlight {
  /** The signal fires when the client disconnects, or when the deadline of `drain` passes. */
  run(response: ServerResponse, work: (signal: AbortSignal) => Promise<void>): Promise<void>;
  /** Refuses new requests, lets running ones finish until the deadline, and then aborts them. */
  drain(deadlineMs: number): Promise<void>;
  isDraining(): boolean;
  count(): number;
}

/** After an abort, a request has this long to send its error to a client that may have stopped reading. */
const ABORT_GRACE_MS = 1_000;

export function trackInFlight(): InFlight {
  const running = new Map<Promise<void>, () => void>();
  let draining = false;

  return {
    async run(response, work) {
      if (draining) throw shuttingDownError();
      const controller = new AbortController();
      const onClose = () => response.writableEnded || controller.abort();
      if (response.destroyed) onClose();
      else response.once('close', onClose);
      const done = work(controller.signal);
      running.set(done, () => {
        controller.abort();
        setTimeout(() => response.destroy(), ABORT_GRACE_MS).unref();
      });
      await done.finally(() => running.delete(done));
    },
    isDraining: () => draining,
    count: () => running.size,
    async drain(deadlineMs) {
      draining = true;
      const timer = setTimeout(() => {
        for (const abort of running.values()) abort();
      }, deadlineMs);
      await Promise.allSettled(running.keys());
      clearTimeout(timer);
    },
  };
}
