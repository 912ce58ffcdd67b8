// The life of a hold, from the store's side: placed, and then settled, withdrawn, or charged to a holder that died.
import { chargeAbandoned, forgetAbandoned, writeProgress } from './abandoned.ts';
import { listHolders, placeHold, readBalances, settleHold, withdrawHold } from './balances.ts';
import type { StoreEngine } from './engine.ts';
import type { Hold, HoldProgress, Store } from './store.ts';
import { openUnwrittenCosts } from './unwritten.ts';

/** The lock over balances, holds, records and tallies. Every request draws on the day's account, so one is enough. */
export const MONEY_LOCK = 'money';
const WITHDRAW_RETRY_MS = 500;

type HoldOperations = Pick<Store, 'hold' | 'settle' | 'saveProgress' | 'keepUnwritten' | 'sweep' | 'close'>;

export function createHolds(engine: StoreEngine): HoldOperations {
  const unwritten = engine.unwrittenFolder ? openUnwrittenCosts(engine.unwrittenFolder) : undefined;
  const saveProgress = (progress: HoldProgress[]) => engine.write((sql) => writeProgress(sql, progress), MONEY_LOCK);
  /** Holds whose write failed. A commit can land although its answer is lost, and nobody would settle it. */
  const doubtful = new Set<Hold>();
  let retry: NodeJS.Timeout | undefined;
  let closed = false;

  function withdrawSoon(): void {
    if (!closed) retry ??= setTimeout(withdrawDoubtful, WITHDRAW_RETRY_MS).unref();
  }

  async function withdrawDoubtful(): Promise<void> {
    clearTimeout(retry);
    retry = undefined;
    try {
      for (const hold of doubtful) {
        await engine.write((sql) => withdrawHold(sql, hold), MONEY_LOCK);
        doubtful.delete(hold);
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
          const claim = decide(await readBalances(sql, accounts));
          hold = claim?.hold;
          if (claim) await placeHold(sql, await engine.enrol(), claim);
        }, MONEY_LOCK);
        unwritten?.prepare();
      } catch (error) {
        if (hold) doubtful.add(hold);
        withdrawSoon();
        throw error;
      }
    },
    settle: (hold, record) =>
      engine.write(async (sql) => {
        if (!(await settleHold(sql, hold, record))) await forgetAbandoned(sql, hold);
        return readBalances(sql, hold.accounts);
      }, MONEY_LOCK),
    saveProgress,
    keepUnwritten: (progress) => unwritten?.keep(progress),
    async sweep() {
      // A store that is still full can be read all the same. What is charged too early is corrected by a later sweep.
      await unwritten?.drain(saveProgress).catch(() => {});
      const dead = await engine.deadAmong(await engine.read(listHolders));
      for (const holder of dead) await engine.write((sql) => chargeAbandoned(sql, holder), MONEY_LOCK);
    },
    close() {
      closed = true;
      return withdrawDoubtful();
    },
  };
}
