// Whether the store can accept a hold. Anyone may call /health, so the check writes nothing and takes no lock. It uses
// the results of ordinary writes, and of a periodic probe.
import type { StoreEngine } from './engine.ts';
import { MONEY_LOCK } from './holds.ts';

export interface StoreHealthMonitor {
  /** The engine's `write`, which notes how each write of money ends. */
  write: StoreEngine['write'];
  /** Takes MONEY_LOCK briefly. It changes a row only after an error, to learn whether writes work again. */
  probe(): Promise<void>;
  check(): Promise<void>;
}

export function watchHealth(engine: StoreEngine): StoreHealthMonitor {
  let lastError: unknown;
  let newestWrite: Promise<unknown> | undefined;

  const write: StoreEngine['write'] = (work, lock) => {
    const writing = engine.write(work, lock);
    if (lock === MONEY_LOCK) {
      newestWrite = writing.catch((error: unknown) => {
        lastError = error;
      });
    }
    return writing;
  };

  return {
    write,
    async probe() {
      const known = lastError;
      await write(
        (sql) => sql.run(`UPDATE health SET checks = checks + 1 WHERE ${known ? 'TRUE' : 'FALSE'}`),
        MONEY_LOCK,
      );
      if (lastError === known) lastError = undefined;
    },
    async check() {
      engine.assertIntact?.();
      await engine.assertFreeSpace?.();
      // A write that is waiting for a lock has not failed yet.
      if (!lastError) await Promise.all([engine.read((sql) => sql.all('SELECT checks FROM health')), newestWrite]);
      if (lastError) throw lastError;
    },
  };
}
