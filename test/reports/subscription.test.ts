// What a subscription covered is reported everywhere, and is never part of a bill or a cap.
import { describe, expect, test } from 'vitest';
import { buildCostReport } from '../../src/reports/cost.ts';
import { buildSpendTrend } from '../../src/reports/trend.ts';
import { NOON, setUp } from '../budget/fixtures.ts';
import { withStore } from '../dashboard/traffic.ts';
import { scrape } from '../monitoring/scrape.ts';
import { attempt, DAY, open, record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';

const opus = { tier: 'opus', model: 'mid' };

/** One session: $2 billed on Opus, and then $100 that a subscription covered. */
async function saveSession(store, at) {
  await store.saveRequest(record({ at, turn: 'human', attempts: [attempt(2, opus)] }));
  const attempts = [attempt(30, { outcome: 'refused', estimated: true }), attempt(70, opus)];
  const covered = record({ at: at + 1, turn: 'human', subscription: true, attempts });
  // A record is saved after each attempt.
  await store.saveRequest({ ...covered, attempts: attempts.slice(0, 1) });
  await store.saveRequest(covered);
}

describe.each(ENGINES)('%s', (engine) => {
  const FIGURES = { totalUsd: 2, subscriptionUsd: 100, requests: 2, refusals: 1, refusedUsd: 0, estimatedUsd: 0 };

  test('the totals keep it apart, from the records, from the sums and after pruning', async () => {
    const path = await scratchStore(engine);
    const at = Date.now() - 10 * DAY;
    const context = await setUp({}, { path, at });
    await saveSession(context.store, at);
    const exactly = { since: new Date(at).toISOString(), until: new Date(at + 2).toISOString() };
    expect(await buildCostReport(context, exactly)).toMatchObject(FIGURES);
    expect(await buildCostReport(context, { since: '1d' })).toMatchObject(FIGURES);

    const store = await open(path, 1);
    expect(await store.requests({ limit: 9 })).toEqual([]);
    expect(await buildCostReport({ ...context, store }, { since: '1d' })).toMatchObject({
      ...FIGURES,
      rows: [
        { name: 'opus', usd: 2, subscriptionUsd: 70 },
        { name: 'fable', usd: 0, subscriptionUsd: 30 },
      ],
    });
    const { periods } = await buildSpendTrend(store, { days: 2, calendar: await context.budget.calendar(), now: at });
    expect([periods[1].usdByTier, periods[1].subscriptionUsdByTier]).toEqual([{ opus: 2 }, { fable: 30, opus: 70 }]);
  });

  test("it counts against no cap, also when a store's first spend fills the caps from the records", async () => {
    const limits = { daily: 10e9, monthly: 10e9, tierDaily: { fable: 10e9 } };
    const { store, budget, spend } = await setUp(limits, { path: await scratchStore(engine) });
    await saveSession(store, NOON);
    await spend(1);
    expect((await budget.listStatuses()).map(({ spentUsd }) => spentUsd)).toEqual([3, 3, 1]);
  });
});

test('the commands and the metrics mark it as not billed', async () => {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 10 } } });
  await withStore(proxy, (store) => saveSession(store, Date.now() - 2));
  const commands = [['cost'], ['cost', '--csv'], ['log'], ['log', '--csv'], ['status', '--line']];
  const [cost, costCsv, log, logCsv, status] = await Promise.all(
    commands.map(async (args) => (await runCli(args, { home: proxy.home })).stdout),
  );
  expect(cost).toMatch(/^\$2\.00 for 2 requests/);
  expect(cost).toContain('A subscription covered another $100.00 at list prices. That is not billed');
  expect(cost).toMatch(/cost +not billed +cache hits\nopus +2 +\$2\.00 +\$70\.00 /);
  expect(costCsv).toMatch(/,subscriptionUsd\n"opus",2,2,.*,70\n"fable",1,0,.*,30\n$/);
  expect(log).toMatch(/~\$100\.00 +not billed .*\n.* \$2\.00 +API key /);
  expect(logCsv).toMatch(/,subscriptionUsd\n.*mid",0,0,.*,100\n.*"mid",2,0,.*,0\n$/);
  expect(status).toMatch(/^opus \(default\) · \$100\.00 at list prices, not billed · /);

  const { sum } = await scrape(proxy);
  expect([sum('subscription_usd', { tier: 'opus' }), sum('subscription_usd')]).toEqual([70, 100]);
  expect((await agent(proxy).say('Fix the bug')).status).toBe(200);
});
