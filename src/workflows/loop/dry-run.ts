// What a tick would read and what a day is likely to cost. None of its commands is run, and no model is called.
import { priceBill } from '../../budget/price.ts';
import { UsageError } from '../../core/errors.ts';
import { isTier } from '../../core/model.ts';
import { type Nanos, toNanos, toUsd } from '../../core/money.ts';
import { NO_USAGE, type Usage } from '../../core/record.ts';
import { WorkflowError } from '../desk.ts';
import { shelfOf } from './books.ts';
import { isWatched } from './goals/folder.ts';
import { listGoals } from './goals/goals.ts';
import { itemsIn } from './items.ts';
import type { Loop } from './loop.ts';
import { commitNotice, lastSeen, ledgerNotices, newAmong } from './news.ts';
import { checkReady, type Start, startOf } from './ready.ts';
import { requireSandbox } from './sandbox/sandbox.ts';
import { checkSeats } from './tick.ts';
import { readersOf } from './triage.ts';

/** Assumptions, not measurements: a small fix in a repository of middling size. docs/loop.md repeats them. */
const TICKS_WITH_NEWS = 24;
const ITEMS = 3;
const TOKENS = {
  triage: { input: 4000, output: 300 },
  conduct: { cacheWrite5m: 12_000, cacheRead: 16_000, output: 2500 },
  work: { cacheWrite5m: 45_000, cacheRead: 500_000, output: 8000 },
  verify: { input: 4000, output: 1500 },
};

function costOn({ services: { config } }: Loop, name: string, tokens: Partial<Usage>): Nanos {
  const { catalogue } = config;
  const model = isTier(name) ? catalogue.tiers[name] : catalogue.models.get(name);
  const bill = { charges: [{ usage: { ...NO_USAGE, ...tokens } }], estimated: true };
  return model ? priceBill(bill, model, catalogue).cost : 0;
}

function forecast(loop: Loop) {
  const { workerTier, dailyUsd } = loop.settings;
  const triage = readersOf(loop).reduce((sum, name) => sum + costOn(loop, name, TOKENS.triage), 0);
  const conduct = costOn(loop, 'fable', TOKENS.conduct);
  const work = costOn(loop, workerTier, TOKENS.work);
  const verify = costOn(loop, 'fable', TOKENS.verify);
  const day = TICKS_WITH_NEWS * triage + ITEMS * (conduct + work + verify);
  return {
    stageUsd: { triage: toUsd(triage), conduct: toUsd(conduct), work: toUsd(work), verify: toUsd(verify) },
    assumes: { ticksWithNews: TICKS_WITH_NEWS, items: ITEMS },
    likelyDailyUsd: toUsd(Math.min(day, toNanos(dailyUsd))),
    dailyUsd,
  };
}

const checkSandbox = ({ services, signal }: Loop) => requireSandbox(services.config, signal);

async function obstacles(loop: Loop, start: Start): Promise<string[]> {
  const found: string[] = [];
  for (const check of [checkReady, checkSandbox, checkSeats]) {
    try {
      await check(loop, start);
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof WorkflowError)) throw error;
      found.push(error.message);
    }
  }
  return found;
}

export async function dryRun(loop: Loop) {
  const start = await startOf(loop);
  const seen = await lastSeen(loop);
  const fresh = newAmong([await commitNotice(loop, start.base, seen), ...ledgerNotices(loop)], seen);
  const textsOf = (wanted: string) => fresh.flatMap(({ kind, text }) => (kind === wanted ? text : []));
  const { signals, setup, gate, ship, notify, worker, workerTier, env, signalEnv } = loop.settings;
  return {
    reads: {
      commits:
        textsOf('commits')
          .join('')
          .match(/(?<=^commit ).*/gm) ?? [],
      ledger: textsOf('ledger'),
      goals: (await listGoals(loop)).filter(isWatched).map(({ name, predicate }) => ({ name, predicate })),
      signals,
      pending: (await itemsIn(shelfOf(loop), 'pending')).map(({ text }) => text),
    },
    runs: { worker, workerTier, setup, gate, ship, notify, env, signalEnv, sandbox: loop.services.config.loop.sandbox },
    estimate: forecast(loop),
    obstacles: await obstacles(loop, start),
  };
}
