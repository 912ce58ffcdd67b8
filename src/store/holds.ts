// The store's side of a hold: it is placed, and then settled, withdrawn, or charged because its process died.
import { chargeAbandoned, forgetAbandoned, writeProgress } from './abandoned.ts';
import { listHolders, placeHold, readCurrentBalances, settleHold, withdrawHold } from './balances.ts';
import type { StoreEngine } from './engine.ts';
import type { Hold, HoldProgress, Store } from './store.ts';
import { openUnwrittenCosts } from './unwritten.ts';

/**
 * The lock on balances, holds, records and tallies. Every request uses the day's account, so finer locks gain nothing.
 */
export const MONEY_LOCK = 'money';
const WITHDRAW_RETRY_MS = 500;

type HoldOperations = Pick<Store, 'hold' | 'settle' | 'saveProgress' | 'keepUnwritten' | 'sweep' | 'close'>;

export function createHolds(engine: StoreEngine): HoldOperations {
  const unwritten = engine.unwrittenFolder ? openUnwrittenCosts(engine.unwrittenFolder) : undefined;
  const saveProgress = (progress: HoldProgress[]) => engine.write((sql) => writeProgress(sql, progress), MONEY_LOCK);
  /**
   * Holds whose write failed. The commit may have succeeded with its reply lost, and nobody would settle such a hold.
   */
  const unconfirmed = new Set<Hold>();
  let retry: NodeJS.Timeout | undefined;
  let closed = false;

  function withdrawSoon(): void {
    if (!closed) retry ??= setTimeout(withdrawUnconfirmed, WITHDRAW_RETRY_MS).unref();
  }

  async function withdrawUnconfirmed(): Promise<void> {
    clearTimeout(retry);
    retry = undefined;
    try {
      for (const hold of unconfirmed) {
        await engine.write((sql) => withdrawHold(sql, hold), MONEY_LOCK);
        unconfirmed.delete(hold);
      }
    } catch {
      withdrawSoon();
    }
  }

  return {
    async hold(accounts, decide) {
      let hold: Hold | undefined;
      try {
        await engine.write(async (sql) => {
          const claim = decide(await readCurrentBalances(sql, accounts));
          hold = claim?.hold;
          if (claim) await placeHold(sql, await engine.registerProcess(), claim);
        }, MONEY_LOCK);
        unwritten?.prepare();
      } catch (error) {
        if (hold) unconfirmed.add(hold);
        withdrawSoon();
        throw error;
      }
    },
    settle: (hold, record, accounts = hold.accounts) =>
      engine.write(async (sql) => {
        if (!(await settleHold(sql, hold, record))) await forgetAbandoned(sql, hold);
        return readCurrentBalances(sql, accounts);
      }, MONEY_LOCK),
    saveProgress,
    keepUnwritten: (progress) => unwritten?.keep(progress),
    async sweep() {
      // A store that is still full can be read all the same. What is charged too early is corrected by a later sweep.
      await unwritten?.drain(saveProgress).catch(() => {});
      const dead = await engine.filterDead(await engine.read(listHolders));
      for (const holder of dead) await engine.write((sql) => chargeAbandoned(sql, holder), MONEY_LOCK);
    },
    close() {
      closed = true;
      return withdrawUnconfirmed();
    },
  };
}
