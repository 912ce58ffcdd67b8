import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createCalendar } from '../../src/budget/calendar.ts';
import { attempt, DAY, open, record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { clockAt } from '../support/clock.ts';
import { SONNET } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { startCluster } from './cluster.ts';
import { NOON, setUp } from './fixtures.ts';

/** They are 25 hours apart, so they never have the same date. */
const [EAST, WEST] = ['Pacific/Kiritimati', 'Pacific/Pago_Pago'];
const named = (timezone, more = {}) => ({ daily: 1e9, timezone, timezoneIsSet: true, ...more });

describe.each(ENGINES)('on %s', (engine) => {
  test.each([true, false])('two zones share one day and month, where the settings name them: %s', async (isSet) => {
    const [path, at] = [await scratchStore(engine), Date.parse('2026-12-31T12:00Z')];
    const start = (zone) => setUp(named(zone, { monthly: 9e9, timezoneIsSet: isSet }), { path, at });
    const [west, east] = [await start(WEST), await start(EAST)];
    await west.spend(1);
    expect((await east.reserve()).message).toContain(`2027-01-01 00:00 ${WEST}`);
    expect(await east.budget.listStatuses()).toEqual(await west.budget.listStatuses());
    expect(await east.budget.listStatuses()).toMatchObject([{ spentUsd: 1 }, { spentUsd: 1 }]);
  });

  test('a changed setting applies from the end of the day, and a changed machine zone never', async () => {
    const { budget, reserve, spend, clock, daily } = await setUp(named('UTC'), { path: await scratchStore(engine) });
    await spend(1);
    budget.setCaps({ ...named('Asia/Tokyo'), tierDaily: {} });
    clock.at = Date.parse('2026-12-25T23:59Z');
    expect((await reserve()).kind).toBe('stopped');
    clock.at = Date.parse('2026-12-26T00:00Z');
    await spend(1);
    expect(await daily()).toMatchObject({ spentUsd: 1, resetsAt: '2026-12-26T15:00:00.000Z' });
    budget.setCaps({ ...named(WEST), tierDaily: {} });
    expect((await reserve()).kind).toBe('stopped');
    budget.setCaps({ ...named(WEST, { timezoneIsSet: false }), tierDaily: {} });
    clock.at += 5 * DAY;
    await spend(0.5);
    expect((await daily()).resetsAt).toBe('2026-12-31T15:00:00.000Z');
  });

  test('a store from before the calendar keeps the spend of today, under whichever date it was counted', async () => {
    const path = await scratchStore(engine);
    const store = await open(path);
    const key = await store.changeKey('ci', () => ({ name: 'ci', hash: 'h', createdAt: 1, daily: 5e9 }));
    const hold = { id: 'h', accounts: ['daily/2026-12-25', 'monthly/2026-12'], amount: 1 };
    await store.settle(hold, record({ at: NOON, key: 'ci', attempts: [attempt(1)] }));
    const { reserve, budget } = await setUp(named(EAST, { monthly: 9e9, tierDaily: { fable: 9e9 } }), { path });
    expect((await reserve()).kind).toBe('stopped');
    const caps = [...(await budget.listStatuses()), ...(await budget.listStatuses(key))];
    expect(caps.map(({ spentUsd }) => spentUsd)).toEqual([1, 1, 1, 1]);
  });

  test('a command in another TZ sees and raises the day of the server, and only the settings move it', async () => {
    const cluster = await startCluster(await scratchStore(engine), 50, { budgets: { dailyUsd: 50 } });
    cluster.env.TZ = WEST;
    const server = await cluster.serve();
    await agent(server, { model: SONNET }).say('Fix the bug');
    const elsewhere = { home: cluster.home, env: { ...cluster.env, TZ: EAST } };
    await runCli(['budget', 'add', '5'], elsewhere);
    const report = JSON.parse((await runCli(['cost', '--json'], elsewhere)).stdout);
    expect(report).toMatchObject({ timezone: WEST, budgets: [{ limitUsd: 55, spentUsd: cluster.billedUsd() }] });
    expect((await server.get('/health')).budgets).toEqual(report.budgets);

    writeFileSync(join(cluster.home, 'tiergate.yaml'), `budgets: { timezone: ${EAST} }`);
    await runCli(['budget', 'add', '1'], elsewhere);
    const later = { ...elsewhere, env: { ...cluster.env, ...clockAt(Date.now() + 3 * DAY) } };
    const zoneOf = async (options) => JSON.parse((await runCli(['cost', '--json'], options)).stdout).timezone;
    expect([await zoneOf(elsewhere), await zoneOf(later)]).toEqual([WEST, EAST]);
  });
});

test('across a change of zone, periods follow each other with no gap, overlap or repeated name', () => {
  const zone = fc.constantFrom(EAST, WEST, 'UTC', 'Europe/Paris', 'Asia/Kathmandu', 'America/Santiago');
  const property = fc.property(zone, zone, fc.integer({ min: 0, max: 12 }), (from, to, days) => {
    const until = createCalendar(from).day(NOON + days * DAY).end;
    const calendar = createCalendar(to, { zone: from, until });
    for (const periodAt of [calendar.day, calendar.month]) {
      let period = periodAt(until - 2 * DAY);
      for (let step = 0; step < 5; step++) {
        const next = periodAt(period.end);
        expect([next.start, next.end > next.start, next.name > period.name]).toEqual([period.end, true, true]);
        expect(periodAt(next.end - 1)).toEqual(next);
        period = next;
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
