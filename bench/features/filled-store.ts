// A store that holds the made-up team's last 89 days, written through the store's own code.
import { randomUUID } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { createCalendar } from '../../src/budget/calendar.ts';
import { listCaps } from '../../src/budget/caps.ts';
import { loadConfig } from '../../src/config/load.ts';
import { toUsd } from '../../src/core/money.ts';
import type { RequestRecord } from '../../src/core/record.ts';
import { DAY_MS } from '../../src/lib/time.ts';
import { openStore } from '../../src/store/open.ts';
import { scratchFolder } from '../overhead/scratch.ts';
import type { Setup } from './feature.ts';
import { keep } from './inputs.ts';
import { KEYS, teamRequests } from './team.ts';
import { fillWorkspaces } from './workspaces.ts';

/** A day under the 90 that records are kept, so that a store lasts for the day on which it was made. */
const HISTORY_MS = 89 * DAY_MS;
/** Writes that are asked for together share a commit. */
const WRITES_AT_ONCE = 1000;

/** What was written, for checking the reports. */
interface Written {
  end: number;
  totalUsd: number;
  oldest: RequestRecord;
  newest: RequestRecord;
}

const listTimes = (end: number, requests: number) =>
  Array.from({ length: requests }, (_, index) => end - Math.floor((1 - (index + 1) / requests) * HISTORY_MS));

async function fill(env: Record<string, string>, requests: number): Promise<Written> {
  const { store: settings, budgets, catalogue } = loadConfig({ env });
  const calendar = createCalendar(budgets.timezone);
  const store = await openStore(settings);

  function settle(record: RequestRecord) {
    const { at, key, conversation, attempts } = record;
    const tiers = attempts.slice(-1).flatMap(({ tier }) => tier ?? []);
    const spender = { at, tiers, key: KEYS.find(({ name }) => name === key), conversation: { id: conversation, key } };
    const accounts = listCaps(budgets, calendar, spender).map((cap) => cap.account);
    return store.settle({ id: randomUUID(), accounts, amount: 1e9 }, record);
  }

  try {
    const end = Date.now();
    const [times, next] = [listTimes(end, requests), teamRequests(catalogue)];
    let cost = 0;
    let oldest: RequestRecord | undefined;
    let newest: RequestRecord | undefined;
    for (const key of KEYS) await store.changeKey(key.name, () => key);
    while (times.length > 0) {
      const records = times.splice(0, 'url' in settings ? 1 : WRITES_AT_ONCE).map(next);
      await Promise.all(records.map(settle));
      for (const attempt of records.flatMap(({ attempts }) => attempts)) cost += attempt.cost;
      [oldest, newest] = [oldest ?? records[0], records.at(-1)];
    }
    await fillWorkspaces(store);
    return { end, totalUsd: toUsd(cost), oldest, newest } as Written;
  } finally {
    await store.close();
  }
}

/** A database of its own, so that nothing that is already on the server is touched. */
async function fillPostgres(server: string, { defer }: Setup, requests: number) {
  async function run(statement: string): Promise<void> {
    const client = new pg.Client(server);
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }
  const name = `tiergate_bench_${randomUUID().slice(0, 8)}`;
  await run(`CREATE DATABASE ${name}`);
  defer(() => run(`DROP DATABASE ${name} WITH (FORCE)`));
  const url = Object.assign(new URL(server), { pathname: name }).href;
  const env = { TIERGATE_HOME: scratchFolder(), TIERGATE_STORE_URL: url };
  return { env, written: await fill(env, requests) };
}

/** A copy of the kept store, which so stays as it was written. */
async function fillSqlite(setup: Setup, requests: number) {
  const name = `store-${requests}-${new Date().toISOString().slice(0, 10)}`;
  const kept = await keep(setup, name, async (folder) =>
    writeFileSync(join(folder, 'written.json'), JSON.stringify(await fill({ TIERGATE_HOME: folder }, requests))),
  );
  const home = scratchFolder();
  cpSync(kept, home, { recursive: true });
  const written: Written = JSON.parse(readFileSync(join(home, 'written.json'), 'utf8'));
  return { env: { TIERGATE_HOME: home }, written };
}

/** `env` names the store. */
export async function openFilledStore(setup: Setup, requests: number) {
  const { postgres } = setup;
  const { env, written } = await (postgres ? fillPostgres(postgres, setup, requests) : fillSqlite(setup, requests));
  const times = listTimes(written.end, requests);
  const countSince = (since: string) => requests - 1 - times.findLastIndex((at) => at < Date.parse(since));
  return { env, ...written, countSince };
}
