import type { Config } from '../core/config.ts';
import type { Engine } from './engine.ts';
import { watchHealth } from './health.ts';
import { holdsIn, MONEY } from './holds.ts';
import { journalIn } from './journal.ts';
import { allKeys, changeKey, keyWithHash } from './keys.ts';
import { addToBalances, balancesOf, raiseSpentTo } from './ledger.ts';
import { createMemory } from './memory.ts';
import { newestRequests, saveRequest, spendBetween } from './requests.ts';
import { spendByTier } from './spend.ts';
import { readState, writeState } from './state.ts';
import type { Store, StoredCalendar } from './store.ts';
import { startUpkeep } from './upkeep.ts';
import { addWork, recentWork, workStateOf } from './work.ts';

/** Only the driver in use is loaded. */
async function openEngine(settings: Config['store']): Promise<Engine> {
  if ('url' in settings) return (await import('./postgres/open.ts')).openPostgres(settings.url, settings.home);
  return (await import('./sqlite/open.ts')).openSqlite(settings.path);
}

export async function openStore(settings: Config['store']): Promise<Store> {
  const opened = await openEngine(settings);
  const health = watchHealth(opened);
  const engine = { ...opened, write: health.write };
  const { read, snapshot, write } = engine;
  const holds = holdsIn(engine);
  const duties = { ...holds, probe: health.probe, retentionDays: settings.retentionDays };
  const upkeep = await startUpkeep(engine, duties).catch(async (error: unknown) => {
    await engine.close();
    throw error;
  });

  return {
    memory: createMemory(engine),
    saveRequest: (record) => write((sql) => saveRequest(sql, record), MONEY).finally(upkeep.recorded),
    requests: (filter) => read((sql) => newestRequests(sql, filter)),
    spend: (filter) => snapshot((sql) => spendBetween(sql, filter)),
    spendByTier: (filter) => read((sql) => spendByTier(sql, filter)),
    balances: (accounts) => read((sql) => balancesOf(sql, accounts)),
    hold: holds.hold,
    settle: (hold, record) => holds.settle(hold, record).finally(upkeep.recorded),
    raise: (account, amount) => write((sql) => addToBalances(sql, [account], { raised: amount }), MONEY),
    saveProgress: holds.saveProgress,
    keepUnwritten: holds.keepUnwritten,
    sweep: holds.sweep,
    calendar: () => read((sql) => readState<StoredCalendar>(sql, 'calendar')),
    changeCalendar: (change, spent = new Map()) =>
      write(async (sql) => {
        const stored = await readState<StoredCalendar>(sql, 'calendar');
        if (!stored) for (const [account, least] of spent) await raiseSpentTo(sql, account, least);
        const calendar = change(stored);
        await writeState(sql, 'calendar', calendar);
        return calendar;
      }, MONEY),
    firstTime: (name) =>
      write(async (sql) => (await sql.run('INSERT INTO marks VALUES (?) ON CONFLICT DO NOTHING', sql.name(name))) > 0),
    keys: () => read(allKeys),
    keyWithHash: (hash) => read((sql) => keyWithHash(sql, hash)),
    changeKey: (name, change) => write((sql) => changeKey(sql, name, change), 'keys'),
    workState: (workspace) => read((sql) => workStateOf(sql, workspace)),
    recentWork: (filter) => read((sql) => recentWork(sql, filter)),
    addWork: (workspace, events, apply) => write((sql) => addWork(sql, workspace, events, apply), `work/${workspace}`),
    journal: (workspace, name) => journalIn(engine, workspace, name),
    check: health.check,
    async close() {
      upkeep.stop();
      await holds.close();
      await engine.close();
    },
  };
}
