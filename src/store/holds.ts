// The life of a hold, from the store's side: placed, and then settled, withdrawn, or charged to a holder that died.
import { chargeAbandoned, forgetAbandoned, writeProgress } from './abandoned.ts';
import type { Engine } from './engine.ts';
import { balancesOf, holdersOf, placeHold, settleHold, withdrawHold } from './ledger.ts';
import type { Hold, Progress, Store } from './store.ts';
import { keepUnwrittenIn } from './unwritten.ts';

/** The lock over balances, holds, records and tallies. Every request draws on the day's account, so one is enough. */
export const MONEY = 'money';
const WITHDRAW_RETRY_MS = 500;

type Holds = Pick<Store, 'hold' | 'settle' | 'saveProgress' | 'keepUnwritten' | 'sweep' | 'close'>;

export function holdsIn(engine: Engine): Holds {
  const unwritten = engine.unwrittenFolder ? keepUnwrittenIn(engine.unwrittenFolder) : undefined;
  const saveProgress = (progress: Progress[]) => engine.write((sql) => writeProgress(sql, progress), MONEY);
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
        await engine.write((sql) => withdrawHold(sql, hold), MONEY);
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
          const claim = decide(await balancesOf(sql, accounts));
          hold = claim?.hold;
          if (claim) await placeHold(sql, await engine.enrol(), claim);
        }, MONEY);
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
        return balancesOf(sql, hold.accounts);
      }, MONEY),
    saveProgress,
    keepUnwritten: (progress) => unwritten?.keep(progress),
    async sweep() {
      // A store that is still full can be read all the same. What is charged too early is corrected by a later sweep.
      await unwritten?.drain(saveProgress).catch(() => {});
      const dead = await engine.deadAmong(await engine.read(holdersOf));
      for (const holder of dead) await engine.write((sql) => chargeAbandoned(sql, holder), MONEY);
    },
    close() {
      closed = true;
      return withdrawDoubtful();
    },
  };
}
