// The store's background work: charge the holds of dead processes, add up tallies, and prune what has expired.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { DAY_MS, HOUR_MS } from '../lib/time.ts';
import { listOpenHolds, pruneAbandoned } from './abandoned.ts';
import { confirmTime, hasRecentReading } from './clock.ts';
import { noteConversationEnds, pruneConversationEnds } from './conversations.ts';
import type { Sql, SqlTask, StoreEngine } from './engine.ts';
import { MONEY_LOCK } from './holds.ts';
import { closeAbandonedEntries, pruneJournal } from './journal.ts';
import { pruneMemory } from './memory.ts';
import { pruneRequests } from './requests.ts';
import type { Store } from './store.ts';
import { watchSilentHolds } from './suspended-holds.ts';
import { rollUpTallies } from './tallies.ts';
import { pruneTurns } from './turns.ts';
import { pruneWork } from './work.ts';

const WATCH_MS = 1000;
/** Rows moved or deleted in one transaction: few enough that requests do not notice. */
const BATCH = 1000;
const RECORDS_PER_SUM = 250;

export interface StoreMaintenance {
  /** Call it for each record written. */
  recorded(): void;
  stop(): void;
}

interface MaintenanceOptions extends Pick<Store, 'sweep' | 'saveProgress'> {
  probe(): Promise<void>;
  retentionDays: number;
  /** For a hook or a status line, which runs many times a minute: cleans up only if nobody has just done so. */
  isFrequent?: boolean;
}

/** Cleans up now and every hour after, and checks the holds every second. */
export async function startMaintenance(engine: StoreEngine, options: MaintenanceOptions): Promise<StoreMaintenance> {
  const { sweep, saveProgress, probe, retentionDays, isFrequent } = options;
  const silentHolds = watchSilentHolds();
  let records = 0;
  let stopped = false;

  async function inBatches(work: SqlTask<number>, lock: string): Promise<void> {
    while ((await engine.write(work, lock)) >= BATCH) await yieldToEventLoop();
  }

  async function prune(sql: Sql): Promise<number> {
    const now = await confirmTime(sql, Date.now());
    const before = now - retentionDays * DAY_MS;
    await pruneAbandoned(sql, before);
    const memories = await pruneMemory(sql, now, BATCH);
    const entries = await pruneJournal(sql, before, BATCH);
    const records = (await pruneRequests(sql, before, BATCH)) + (await pruneTurns(sql, before, BATCH));
    const ends = await pruneConversationEnds(sql, before, BATCH);
    return memories + entries + records + ends + (await pruneWork(sql, before, BATCH));
  }

  async function sum(): Promise<void> {
    await inBatches((sql) => rollUpTallies(sql, BATCH), MONEY_LOCK);
    // Without this a search is only slower, so a store that is full can still be read.
    await inBatches((sql) => noteConversationEnds(sql, BATCH), MONEY_LOCK).catch(() => {});
  }

  async function tidy(): Promise<void> {
    await Promise.all([sweep(), closeAbandonedEntries(engine)]);
    await engine.tidy?.();
    await sum();
    // Pruning writes down the time, which must not keep a command from reading a store that is full.
    await inBatches(prune, 'pruning').catch(() => {});
  }

  async function watch(): Promise<void> {
    try {
      await probe();
      await sweep();
      const progress = silentHolds.extend(await engine.read(listOpenHolds));
      if (progress.length > 0) await saveProgress(progress);
    } catch {
      silentHolds.forget();
    }
    if (!stopped) watching.refresh();
  }

  const isTidy = isFrequent && (await engine.read((sql) => hasRecentReading(sql, Date.now())));
  await (isTidy ? sweep() : tidy());
  // A later failure loses nothing: the next round does the work, and `check` reports a store that stays broken.
  const hourly = setInterval(() => tidy().catch(() => {}), HOUR_MS).unref();
  const watching = setTimeout(watch, WATCH_MS).unref();
  return {
    recorded() {
      if (++records % RECORDS_PER_SUM === 0) sum().catch(() => {});
    },
    stop() {
      stopped = true;
      clearInterval(hourly);
      clearTimeout(watching);
    },
  };
}
