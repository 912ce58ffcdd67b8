import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Config } from '../core/config.ts';
import { readBalances } from './balance-buffer.ts';
import { addToBalances, raiseSpentTo } from './balances.ts';
import { readComparisons, saveComparisons } from './comparisons.ts';
import { findConversationEnds, listStoppedRequests } from './conversations.ts';
import type { StoreEngine } from './engine.ts';
import { watchHealth } from './health.ts';
import { createHolds, MONEY_LOCK } from './holds.ts';
import { openJournal } from './journal.ts';
import { changeKey, findKeyByHash, listKeys } from './keys.ts';
import { startMaintenance } from './maintenance.ts';
import { createMemory } from './memory.ts';
import { forEachRequest, listNewestRequests, readSpend, saveRequest } from './requests.ts';
import { readSharedValue, writeSharedValue } from './shared-values.ts';
import { readSpendByTier } from './spend.ts';
import type { Store, StoredCalendar } from './store.ts';
import { readTurnGroups, readTurnsStart } from './turns.ts';
import { addWork, listRecentWork, readWorkState } from './work.ts';

/** Only the driver in use is loaded. */
async function openEngine(settings: Config['store']): Promise<StoreEngine> {
  if ('url' in settings) return (await import('./postgres/open.ts')).openPostgres(settings.url, settings.home);
  return (await import('./sqlite/open.ts')).openSqlite(settings.path);
}

export async function openStore(settings: Config['store'], { isFrequent = false } = {}): Promise<Store> {
  const opened = await openEngine(settings);
  const health = watchHealth(opened);
  const engine = { ...opened, write: health.write };
  const { read, snapshot, write } = engine;
  const holds = createHolds(engine);
  const tasks = { ...holds, probe: health.probe, retentionDays: settings.retentionDays, isFrequent };
  const maintenance = await startMaintenance(engine, tasks).catch(async (error: unknown) => {
    await engine.close();
    throw error;
  });

  return {
    memory: createMemory(engine),
    saveRequest: (record) => write((sql) => saveRequest(sql, record), MONEY_LOCK).finally(maintenance.recorded),
    requests: (filter) => read((sql) => listNewestRequests(sql, filter)),
    forEachRequest: (range, visit) => forEachRequest(read, range, visit),
    conversationEnds: (until, records, key) => read((sql) => findConversationEnds(sql, until, records, key)),
    stoppedRequests: (since, key) => read((sql) => listStoppedRequests(sql, since, key)),
    comparisons: (filter) => read((sql) => readComparisons(sql, filter)),
    saveComparisons: (hour, byKey) => write((sql) => saveComparisons(sql, hour, byKey), 'comparisons'),
    spend: (filter) => snapshot((sql) => readSpend(sql, filter)),
    spendByTier: (filter) => read((sql) => readSpendByTier(sql, filter)),
    turnGroups: (filter) => read((sql) => readTurnGroups(sql, filter)).finally(yieldToEventLoop),
    turnsStart: () => read(readTurnsStart),
    balances: (accounts) => read((sql) => readBalances(sql, accounts)),
    hold: holds.hold,
    settle: (hold, record, accounts) => holds.settle(hold, record, accounts).finally(maintenance.recorded),
    raise: (account, amount) => write(async (sql) => addToBalances(sql, [account], { raised: amount }), MONEY_LOCK),
    saveProgress: holds.saveProgress,
    keepUnwritten: holds.keepUnwritten,
    sweep: holds.sweep,
    calendar: () => read((sql) => readSharedValue<StoredCalendar>(sql, 'calendar')),
    changeCalendar: (change, spent = new Map()) =>
      write(async (sql) => {
        const stored = await readSharedValue<StoredCalendar>(sql, 'calendar');
        if (!stored) for (const [account, least] of spent) await raiseSpentTo(sql, account, least);
        const calendar = change(stored);
        await writeSharedValue(sql, 'calendar', calendar);
        return calendar;
      }, MONEY_LOCK),
    firstTime: (name) =>
      write(async (sql) => (await sql.run('INSERT INTO marks VALUES (?) ON CONFLICT DO NOTHING', sql.name(name))) > 0),
    keys: () => read(listKeys),
    keyWithHash: (hash) => read((sql) => findKeyByHash(sql, hash)),
    changeKey: (name, change) => write((sql) => changeKey(sql, name, change), 'keys'),
    workState: (workspace) => read((sql) => readWorkState(sql, workspace)),
    recentWork: (filter) => read((sql) => listRecentWork(sql, filter)),
    addWork: (workspace, events, apply) => write((sql) => addWork(sql, workspace, events, apply), `work/${workspace}`),
    journal: (workspace, name) => openJournal(engine, workspace, name),
    check: health.check,
    async close() {
      maintenance.stop();
      await holds.close();
      await engine.close();
    },
  };
}
