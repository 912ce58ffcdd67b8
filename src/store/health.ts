// Whether the store can take a hold. Anyone may ask, so asking writes nothing and takes no lock: the answer comes from
// the writes that are made anyway, and from a probe on a timer.
import type { StoreEngine } from './engine.ts';
import { MONEY_LOCK } from './holds.ts';

export interface StoreHealthMonitor {
  /** The engine's `write`, which notes how each write of money ends. */
  write: StoreEngine['write'];
  /** Takes the lock on money for a moment. It changes a row only to learn whether a fault is over. */
  probe(): Promise<void>;
  check(): Promise<void>;
}

export function watchHealth(engine: StoreEngine): StoreHealthMonitor {
  let fault: unknown;
  let newestWrite: Promise<unknown> | undefined;

  const write: StoreEngine['write'] = (work, lock) => {
    const writing = engine.write(work, lock);
    if (lock === MONEY_LOCK) {
      newestWrite = writing.catch((error: unknown) => {
        fault = error;
      });
    }
    return writing;
  };

  return {
    write,
    async probe() {
      const known = fault;
      await write(
        (sql) => sql.run(`UPDATE health SET checks = checks + 1 WHERE ${known ? 'TRUE' : 'FALSE'}`),
        MONEY_LOCK,
      );
      if (fault === known) fault = undefined;
    },
    async check() {
      engine.assertIntact?.();
      await engine.assertFreeSpace?.();
      // A write that is waiting for a lock has not failed yet.
      if (!fault) await Promise.all([engine.read((sql) => sql.all('SELECT checks FROM health')), newestWrite]);
      if (fault) throw fault;
    },
  };
}
