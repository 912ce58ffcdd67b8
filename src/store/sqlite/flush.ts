// When a commit returns, it is only in the kernel's cache, and a power cut would lose it. This flushes commits to disk
// soon after, many at a time and off the main thread.
import { open } from 'node:fs/promises';
import { getErrorCode } from '../engine.ts';

const DELAY_MS = 250;

/** SQLite holds no lock on the log, so closing our descriptor of it releases none. */
async function flushLog(path: string): Promise<void> {
  const log = await open(`${path}-wal`, 'r+').catch((error: unknown) => {
    // Before SQLite deletes the log, it copies it to the database and flushes that.
    if (getErrorCode(error) !== 'ENOENT') throw error;
  });
  await log?.datasync().finally(() => log.close());
}

export function createFlusher(path: string) {
  let timer: NodeJS.Timeout | undefined;
  let flushing: Promise<void> = Promise.resolve();
  let failure: unknown;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    flushing = flushing
      .then(() => flushLog(path))
      .then(
        () => {
          failure = undefined;
        },
        (error: unknown) => {
          failure = error;
          timer ??= setTimeout(flush, DELAY_MS).unref();
        },
      );
  }

  return {
    flushSoon(): void {
      timer ??= setTimeout(flush, DELAY_MS);
    },
    /** Why the last flush failed, if it did. */
    failure: () => failure,
    async close(): Promise<void> {
      if (timer) flush();
      await flushing;
      clearTimeout(timer);
    },
  };
}
