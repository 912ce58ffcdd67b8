import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/core/record.ts';
import { UsageError } from '../../src/lib/errors.ts';
import { buildCostReport, readRequestLog } from '../../src/reports/cost.ts';
import { BIG, NOON, setUp } from '../budget/fixtures.ts';
import { attempt, record } from '../store/fixtures.ts';

const usage = { ...NO_USAGE, input: 10, cacheRead: 5 };
const opus = { tier: 'opus', model: 'mid', usage };

/** It is 21:00 on 25 December in Tokyo, where the day began at 15:00 UTC. */
async function withHistory() {
  const context = await setUp({ daily: 50e9, tierDaily: { fable: 20e9 }, timezone: 'Asia/Tokyo' });
  const records = [
    record({ at: Date.parse('2026-12-24T14:59:59Z'), attempts: [attempt(4)] }),
    record({
      at: Date.parse('2026-12-24T15:00:00Z'),
      skill: 'plan',
      workspace: '__proto__',
      attempts: [attempt(0.1, { outcome: 'refused' }), attempt(0.2, { ...opus, estimated: true }), attempt(0.4, opus)],
    }),
    record({ at: NOON - 60_000, conversation: 'c2', attempts: [attempt(1, { tier: null, model: 'other' })] }),
    record({ at: NOON, outcome: 'blocked' }),
  ];
  for (const each of records) await context.store.saveRequest(each);
  return { ...context, records };
}

test("the report covers today in the budget's zone", async () => {
  const report = await buildCostReport(await withHistory(), {});
  const resetsAt = '2026-12-25T15:00:00.000Z';
  expect(report).toEqual({
    since: '2026-12-24T15:00:00.000Z',
    until: resetsAt,
    timezone: 'Asia/Tokyo',
    key: null,
    refusals: 1,
    refusedUsd: 0.1,
    cacheHitRate: 1 / 3,
    fableAloneEstimateUsd: null,
    baseline: null,
    cache: expect.objectContaining({ misses: [] }),
    totalUsd: 1.7,
    subscriptionUsd: 0,
    estimatedUsd: 0.2,
    requests: 3,
    usage: { ...NO_USAGE, input: 20, cacheRead: 10 },
    byTier: { none: { usd: 1, requests: 1 }, opus: { usd: 0.6, requests: 1 }, fable: { usd: 0.1, requests: 1 } },
    byModel: { other: { usd: 1, requests: 1 }, mid: { usd: 0.6, requests: 1 }, big: { usd: 0.1, requests: 1 } },
    bySkill: { none: { usd: 1, requests: 2 }, plan: { usd: 0.7, requests: 1 } },
    byDay: { '2026-12-25': { usd: 1.7, requests: 3 } },
    byWorkspace: { none: { usd: 1, requests: 2 }, ['__proto__']: { usd: 0.7, requests: 1 } },
    byKey: { none: { usd: 1.7, requests: 3 } },
    by: 'tier',
    rows: [
      expect.objectContaining({ name: null, usd: 1, requests: 1, cacheHitRate: null }),
      expect.objectContaining({ name: 'opus', usd: 0.6, requests: 1, estimatedUsd: 0.2, refusals: 0 }),
      expect.objectContaining({ name: 'fable', usd: 0.1, requests: 1, refusals: 1, refusedUsd: 0.1 }),
    ],
    budgets: [
      { scope: 'daily', limitUsd: 50, spentUsd: 0, heldUsd: 0, resetsAt },
      { scope: 'tier:fable', limitUsd: 20, spentUsd: 0, heldUsd: 0, resetsAt },
    ],
  });
});

test.each([
  ['7d', 5.7],
  ['999999w', 5.7],
  ['12h', 1],
  ['1m', 1],
  ['0.5m', 0],
  ['2026-12-24', 5.7],
  ['2026-12-25', 1.7],
  ['2026-12-24T23:59:59', 5.7],
  ['2026-12-24T14:59:59.001Z', 1.7],
  ['2026-12-24T15:59:00+01:00', 5.7],
  ['2030-01-01', 0],
])('since %s the total is $%d, and the days add up to it', async (since, expected) => {
  const report = await buildCostReport(await withHistory(), { since });
  expect(report.totalUsd).toBe(expected);
  expect(Object.values(report.byDay).reduce((sum, day) => sum + day.usd, 0)).toBeCloseTo(expected, 9);
});

test.each([
  ['2026-12-25', 4],
  ['2026-12-25T00:00:00.001', 4.7],
  ['1m', 4.7],
  ['0.5m', 5.7],
  ['9999-12-31', 5.7],
])('until %s, which is left out, the total is $%d', async (until, expected) => {
  expect((await buildCostReport(await withHistory(), { since: '7d', until })).totalUsd).toBe(expected);
});

test.each([
  ['hour', { '2026-10-31 23:00': 1, '2026-11-01 01:00': 6, '2026-11-01 23:00': 8, '2026-11-02 00:00': 16 }],
  ['day', { '2026-10-31': 1, '2026-11-01': 14, '2026-11-02': 16 }],
  ['week', { '2026-10-26': 15, '2026-11-02': 16 }],
  ['month', { '2026-10': 1, '2026-11': 30 }],
])("rows by %s follow the zone's clocks, also when they go back", async (by, expected) => {
  const context = await setUp({ timezone: 'America/St_Johns' });
  const times = [
    '10-31T23:59-02:30',
    '11-01T01:10-02:30',
    '11-01T01:10-03:30',
    '11-01T23:59-03:30',
    '11-02T00:00-03:30',
  ];
  for (const [index, time] of times.entries()) {
    await context.store.saveRequest(record({ at: Date.parse(`2026-${time}`), attempts: [attempt(2 ** index)] }));
  }
  const { rows } = await buildCostReport(context, { since: '2026-10-01', by });
  expect(rows.map(({ name, usd }) => [name, usd])).toEqual(Object.entries(expected));
});

test("Fable alone is the same tokens at Fable's list prices, if those are known", async () => {
  const context = await setUp();
  const used = { input: 1e5, output: 1e5, cacheRead: 1e6, cacheWrite5m: 2e5, cacheWrite1h: 3e5 };
  await context.store.saveRequest(record({ at: NOON, attempts: [attempt(2, { ...opus, usage: used })] }));
  const figures = { fableAloneEstimateUsd: 1 + 5 + 1 + 2.5 + 6, cacheHitRate: 1 / 1.6 };
  expect(
    await buildCostReport({ ...context, catalogue: { ...context.catalogue, tiers: { fable: BIG } } }),
  ).toMatchObject({ ...figures, totalUsd: 2, rows: [figures] });
  expect(
    (
      await buildCostReport({
        ...context,
        catalogue: { ...context.catalogue, tiers: { fable: { ...BIG, priceKnown: false } } },
      })
    ).fableAloneEstimateUsd,
  ).toBeNull();
});

test('every name keeps its own row and place', async () => {
  const context = await setUp();
  const names = ['none', null, '"none"', '__proto__', 'constructor', '7'];
  for (const [index, workspace] of names.entries()) {
    await context.store.saveRequest(record({ at: NOON, workspace, attempts: [attempt(9 - index)] }));
  }
  const { rows, byWorkspace } = JSON.parse(JSON.stringify(await buildCostReport(context, { by: 'workspace' })));
  expect(rows.map((row) => row.name)).toEqual(names);
  const labels = ['"none"', 'none', '""none""', '__proto__', 'constructor', '7'];
  expect(labels.map((label) => byWorkspace[label].usd)).toEqual([9, 8, 7, 6, 5, 4]);
});

test("a key's report and log hold nothing of anyone else's", async () => {
  const context = await withHistory();
  await context.store.changeKey('ci', () => ({ name: 'ci', hash: 'h', createdAt: 0, revokedAt: 1 }));
  await context.store.saveRequest(record({ id: 'own', key: 'ci', at: NOON, workspace: '/ci', attempts: [attempt(3)] }));
  const own = { usd: 3, requests: 1 };
  const { key, totalUsd, byKey, byWorkspace, byDay } = await buildCostReport(context, { key: 'ci' });
  expect([key, totalUsd, byKey, byWorkspace, byDay]).toEqual([
    'ci',
    3,
    { ci: own },
    { '/ci': own },
    { '2026-12-25': own },
  ]);
  expect(await readRequestLog(context.store, { key: 'ci' })).toMatchObject([{ id: 'own' }]);
  expect(await readRequestLog(context.store, { key: 'ci', conversation: 'c2' })).toEqual([]);
});

test('a bad period, dimension, key or limit is a usage error', async () => {
  const context = await setUp();
  const empty = { since: '2026-12-01', until: '2026-12-01' };
  for (const options of [{ until: 'soon' }, { until: '7d' }, empty, { by: 'constructor' }, { key: 'x' }, { key: '' }]) {
    await expect(buildCostReport(context, options)).rejects.toThrow(UsageError);
  }
  await expect(readRequestLog(context.store, { key: 'x' })).rejects.toThrow(UsageError);
  for (const since of ['', 'soon', '7', '-1d', '01/02/2026', '2026-02-30', '2026-13-01', '2026-12-01T25:00']) {
    await expect(buildCostReport(context, { since }), since).rejects.toThrow(UsageError);
  }
  for (const limit of [0, -1, 1.5, Number.NaN]) {
    await expect(readRequestLog(context.store, { limit })).rejects.toThrow(UsageError);
  }
});

test('the log is newest first, whole, and in dollars', async () => {
  const { store, records } = await withHistory();
  expect((await readRequestLog(store, { limit: 3 })).map((row) => row.costUsd)).toEqual([0, 1, 0.7]);
  expect(await readRequestLog(store, { conversation: 'c2' })).toEqual([
    {
      ...records[2],
      at: '2026-12-25T11:59:00.000Z',
      costUsd: 1,
      attempts: [{ ...records[2].attempts[0], cost: undefined, costUsd: 1 }],
    },
  ]);
});
