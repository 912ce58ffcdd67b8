// Hands a response's body to its reader, once for each read from the network, however many HTTP chunks that held.
// It calls the reader and is no async iterator, because a promise that has waited for long is in V8's old generation,
// and keeps the bytes that resolve it in memory until the next full collection.

/** Reading from the socket pauses while this much is unread. */
const HIGH_WATER_BYTES = 64 * 1024;

/** While a returned promise is pending, it gets no further bytes. */
export type BytesListener = (bytes: Buffer) => Promise<unknown> | undefined;
/** Resolves at the body's end. The bytes that came before a failure are handed over first. */
export type ReadBody = (onBytes: BytesListener) => Promise<void>;

export interface BodyQueue {
  /** Returns false if the source should pause until `resume` is called. */
  push(chunk: Buffer): boolean;
  /** Only the first call counts, and later chunks are discarded. */
  end(error?: Error): void;
  read: ReadBody;
}

export function createBodyQueue(resume: () => void): BodyQueue {
  const unread: Buffer[] = [];
  let unreadBytes = 0;
  let ending: { error?: Error } | undefined;
  let reader: { onBytes: BytesListener; resolve(): void; reject(error: unknown): void } | undefined;
  /** A flush is due, or the reader is still at work on the last one. */
  let isBusy = false;

  function scheduleFlush(): void {
    if (isBusy || !reader) return;
    isBusy = true;
    queueMicrotask(flush);
  }

  function takeUnread(): Buffer {
    const bytes = unread.length === 1 ? (unread[0] as Buffer) : Buffer.concat(unread, unreadBytes);
    unread.length = 0;
    unreadBytes = 0;
    resume();
    return bytes;
  }

  function flush(): void {
    try {
      while (unread.length > 0) {
        const pending = reader?.onBytes(takeUnread());
        if (pending) return void pending.then(flush, reader?.reject);
      }
      if (ending?.error) throw ending.error;
      if (ending) reader?.resolve();
      isBusy = false;
    } catch (error) {
      reader?.reject(error);
    }
  }

  return {
    push(chunk) {
      if (ending || chunk.length === 0) return true;
      unread.push(chunk);
      unreadBytes += chunk.length;
      scheduleFlush();
      return unreadBytes <= HIGH_WATER_BYTES;
    },
    end(error) {
      ending ??= { error };
      scheduleFlush();
    },
    read: (onBytes) =>
      new Promise((resolve, reject) => {
        reader = { onBytes, resolve, reject };
        scheduleFlush();
      }),
  };
}
