import { getEventListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { StoreError, UsageError } from '../../src/lib/errors.ts';
import { rawDatabase, record } from '../store/fixtures.ts';
import { skipAhead } from '../support/clock.ts';
import { model, NOON, prices, setUp } from './fixtures.ts';

const stateOf = (promise) => Promise.race([promise.then(() => 'answered'), sleep(30, 'waiting')]);

describe('the ceiling', () => {
  test('of twenty parallel requests at $0.20, five pass a $1 cap, also after a restart', async () => {
    const { reserve, path, store, daily } = await setUp({ daily: 1e9 });
    const answers = await Promise.all(
      Array.from({ length: 20 }, async () => {
        const answer = await reserve({ maxOutput: 4000 });
        if (answer.kind === 'held') await sleep(20).then(() => answer.settle(0.2));
        return answer;
      }),
    );
    expect(answers.map((answer) => answer.kind)).toEqual([...Array(5).fill('held'), ...Array(15).fill('stopped')]);
    expect(answers[19].message).toMatch(
      /\$1\.00 of the \$1\.00 daily budget.*2026-12-26 00:00 UTC.*tiergate budget add.*budgets\.dailyUsd/,
    );
    expect(await daily()).toMatchObject({ spentUsd: 1, heldUsd: 0 });
    await store.close();
    expect((await (await setUp({ daily: 1e9 }, { path })).reserve()).kind).toBe('stopped');
  });

  test('thirty requests that ask for 128,000 tokens and use few are all served under $5', async () => {
    const { reserve, daily } = await setUp({ daily: 5e9 });
    await Promise.all(
      Array.from({ length: 30 }, async () => {
        const answer = await reserve({ maxOutput: 128_000, inputTokens: 20_000 });
        expect(answer.maxOutput).toBeGreaterThan(10_000);
        await sleep(2).then(() => answer.settle(0.05));
      }),
    );
    expect(await daily()).toMatchObject({ spentUsd: 1.5, heldUsd: 0 });
  });

  test.each([
    [1, 20_000, 20_000],
    [4, 128_000, 20_000],
    [0.3, 128_000, 4096],
    [0.2, 128_000, undefined],
    [0.05, 1000, 1000],
    [0.04, 1000, undefined],
  ])('with $%d left, asking for %i tokens gets %s', async (left, maxOutput, expected) => {
    const { reserve } = await setUp({ daily: left * 1e9 });
    expect((await reserve({ maxOutput })).maxOutput).toBe(expected);
  });

  test('a free model is not stopped by a spent cap', async () => {
    const { reserve, spend } = await setUp({ daily: 1e9 });
    await spend(2);
    expect((await reserve({ model: model('local', prices(0, 0, 0)) })).kind).toBe('held');
  });

  test.each([
    [{ monthly: 1e9 }, /monthly budget.*2027-01-01 00:00 UTC.*budgets\.monthlyUsd/, { at: Date.UTC(2027, 0) }],
    [{ tierDaily: { fable: 1e9 } }, /fable tier.*budgets\.tierDailyUsd\.fable/, { tier: 'opus' }],
    [{ conversation: 1e9 }, /does not reset.*budgets\.conversationUsd/, { record: record({ conversation: 'c2' }) }],
  ])('%j counts spend from before it was set, and stops only its own scope', async (limits, message, outside) => {
    const uncapped = await setUp();
    await uncapped.spend(1);
    const { reserve, clock } = await setUp(limits, { path: uncapped.path });
    expect((await reserve()).message).toMatch(message);
    clock.at = outside.at ?? clock.at;
    expect((await reserve(outside)).kind).toBe('held');
  });

  test("raising today's cap works at once from elsewhere, and for today only", async () => {
    const server = await setUp({ daily: 1e9 });
    const command = await setUp({ daily: 1e9 }, { path: server.path });
    await server.reserve();
    const waiting = server.reserve();
    expect(await stateOf(waiting)).toBe('waiting');
    await command.budget.raiseToday(2e9);
    expect((await waiting).kind).toBe('held');
    expect(await server.daily()).toMatchObject({ limitUsd: 3, heldUsd: 2 });
    server.clock.at += 86_400_000;
    expect((await server.daily()).limitUsd).toBe(1);
    for (const bad of [0, -1, Number.NaN]) await expect(command.budget.raiseToday(bad)).rejects.toThrow(UsageError);
  });
});

describe.each([
  ['daily', { daily: 4e9 }],
  ['monthly', { monthly: 4e9 }],
  ['tier', { tierDaily: { fable: 4e9 } }],
  ['conversation', { conversation: 4e9 }],
  ['run', { run: { id: 'r1', limit: 4e9 } }],
  ["key's daily", {}, { name: 'ci', daily: 4e9 }],
  ["key's monthly", {}, { name: 'ci', monthly: 4e9 }],
])('the %s cap', (_, limits, key) => {
  test('makes a request wait, then lowers its limit, then stops it', async () => {
    const { reserve } = await setUp(limits);
    const next = () => reserve({ key, maxOutput: 60_000 });
    const first = await next();
    const waiting = next();
    expect(await stateOf(waiting)).toBe('waiting');
    await first.settle(2);
    const second = await waiting;
    expect([first.maxOutput, second.maxOutput]).toEqual([60_000, 10_000]);
    await second.settle(1.9);
    expect((await next()).kind).toBe('stopped');
  });
});

describe('client keys', () => {
  const by = (key, conversation = 'c1') => ({ key, record: record({ at: NOON, key: key.name, conversation }) });

  test.each(['daily', 'monthly'])('a %s cap counts earlier spend, and stops only its key', async (span) => {
    const { reserve, spend, budget } = await setUp({ daily: 50e9 });
    await spend(1, by({ name: 'ci' }));
    const capped = { name: 'ci', [span]: 1e9 };
    const { message } = await reserve(by(capped));
    expect(message).toContain(`$1.00 of the $1.00 ${span} budget of the key ci`);
    expect(message).toContain(`tiergate keys set ci --${span}-usd`);
    expect((await reserve(by({ ...capped, name: 'web' }))).kind).toBe('held');
    expect(await budget.listStatuses(capped)).toMatchObject([{ scope: `key:${span}`, spentUsd: 1, heldUsd: 0 }]);
  });

  test("a key cannot spend another's conversation", async () => {
    const { reserve, spend } = await setUp({ conversation: 1e9 });
    await spend(1, by({ name: 'ci' }));
    expect((await reserve(by({ name: 'ci' }))).message).toContain('$1.00 of the $1.00 budget for this conversation');
    expect((await reserve(by({ name: 'web' }))).kind).toBe('held');
    expect((await reserve({ record: record({ conversation: 'c1' }) })).kind).toBe('held');
  });

  test('a key is not told what the others have spent', async () => {
    const { reserve, spend } = await setUp({ daily: 1e9 });
    await spend(1);
    const { message } = await reserve(by({ name: 'ci' }));
    expect(message).toMatch(/shared daily budget.*2026-12-26 00:00 UTC/);
    expect(message).not.toContain('$');
  });
});

describe('waiting', () => {
  test('a small request does not overtake a large one, and a settlement wakes them without a poll', async () => {
    const { reserve } = await setUp({ daily: 1.5e9 });
    const first = await reserve();
    const order = [];
    void reserve().then(() => order.push('large'));
    const small = reserve({ maxOutput: 100 }).then(() => order.push('small'));
    expect(await stateOf(small)).toBe('waiting');
    await first.settle(0.01);
    // Each hold is committed at the end of a turn of the event loop.
    for (const _ of ['large', 'small']) await new Promise(setImmediate);
    expect(order).toEqual(['large', 'small']);
  });

  test('a long wait ends in a smaller hold, so that several go at once', async () => {
    const { reserve } = await setUp({ daily: 12e9 });
    const [first, ...waiting] = Array.from({ length: 4 }, () => reserve({ maxOutput: 128_000 }));
    await first;
    expect(await stateOf(Promise.race(waiting))).toBe('waiting');
    skipAhead(60_000);
    const answers = await Promise.all([first, ...waiting]);
    expect(answers.map(({ maxOutput }) => maxOutput)).toEqual([128_000, 32_000, 32_000, 32_000]);
  });

  test('a wait on one tier does not delay another', async () => {
    const { reserve, budget } = await setUp({ daily: 50e9, tierDaily: { fable: 1e9 } });
    await reserve();
    const waiting = reserve();
    expect((await reserve({ tier: 'opus' })).kind).toBe('held');
    void budget.close();
    await expect(waiting).rejects.toThrow(/shutting down/);
  });

  test('an abort rejects with its reason, leaves nothing behind and lets the next one go', async () => {
    const { reserve, daily } = await setUp({ daily: 1.5e9 });
    const reason = new Error('client left');
    await expect(reserve({ signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    const hasty = new AbortController();
    const neverTried = reserve({ signal: hasty.signal });
    hasty.abort(reason);
    await expect(neverTried).rejects.toBe(reason);

    const client = new AbortController();
    await reserve({ signal: client.signal });
    const waiting = reserve({ signal: client.signal });
    const next = reserve({ maxOutput: 2000 });
    expect(await stateOf(next)).toBe('waiting');
    client.abort(reason);
    await expect(waiting).rejects.toBe(reason);
    await next;
    expect((await daily()).heldUsd).toBe(1.1);
    expect(getEventListeners(client.signal, 'abort')).toEqual([]);
  });
});

describe('time zones', () => {
  test('the day ends at midnight in the configured zone, and only then', async () => {
    const limits = { daily: 1e9, timezone: 'Asia/Tokyo' };
    const { reserve, spend, clock, daily } = await setUp(limits, { at: Date.parse('2026-12-25T14:59:00Z') });
    await spend(1);
    clock.at = Date.parse('2026-12-25T14:59:59Z');
    expect((await reserve()).message).toContain('2026-12-26 00:00 Asia/Tokyo');
    clock.at = Date.parse('2026-12-25T15:00:01Z');
    expect((await daily()).spentUsd).toBe(0);
    await spend(1);
    clock.at = Date.parse('2026-12-26T00:00:01Z');
    expect((await reserve()).kind).toBe('stopped');
  });

  test.each([
    ['Europe/Paris', '2026-03-28T23:00Z', '2026-03-29T22:00Z'],
    ['Europe/Paris', '2026-10-24T22:00Z', '2026-10-25T23:00Z'],
    ['America/Santiago', '2024-09-07T12:00Z', '2024-09-08T04:00Z'],
    ['America/Santiago', '2024-04-06T12:00Z', '2024-04-07T04:00Z'],
    ['America/Havana', '2024-11-02T12:00Z', '2024-11-03T04:00Z'],
    ['Asia/Kathmandu', '2026-12-25T12:00Z', '2026-12-25T18:15Z'],
    ['Pacific/Kiritimati', '2026-12-25T12:00Z', '2026-12-26T10:00Z'],
  ])('in %s, the day of %s ends at %s', async (timezone, at, end) => {
    const { daily } = await setUp({ daily: 1e9, timezone }, { at: Date.parse(at) });
    expect((await daily()).resetsAt).toBe(new Date(end).toISOString());
  });

  test('spend belongs to the day on which it was held', async () => {
    const { reserve, clock, daily } = await setUp({ daily: 1e9 });
    const held = await reserve();
    clock.at += 86_400_000;
    await held.settle(0.5);
    expect(await daily()).toMatchObject({ spentUsd: 0, heldUsd: 0 });
    clock.at -= 86_400_000;
    expect(await daily()).toMatchObject({ spentUsd: 0.5, heldUsd: 0 });
  });
});

describe('a store that cannot be written', () => {
  const breakInserts = (db, table) =>
    db.exec(`CREATE TRIGGER broken BEFORE INSERT ON ${table} BEGIN SELECT RAISE(FAIL, 'no writes'); END`);

  test('fails the reservation, and holds nothing', async () => {
    const { reserve, path, daily } = await setUp({ daily: 1e9 });
    const db = rawDatabase(path);
    breakInserts(db, 'balances');
    await expect(reserve()).rejects.toThrow(StoreError);
    db.exec('DROP TRIGGER broken');
    expect(db.prepare('SELECT * FROM holds').all()).toEqual([]);
    await reserve();
    expect((await daily()).heldUsd).toBe(1);
  });

  test.each(['by itself', 'on closing'])('keeps the hold until the settlement lands %s', async (when) => {
    const { reserve, path, daily, warnings, budget } = await setUp({ daily: 1e9 });
    const held = await reserve();
    const db = rawDatabase(path);
    breakInserts(db, 'unsummed');
    await held.settle(0.25);
    expect(await daily()).toMatchObject({ spentUsd: 0, heldUsd: 1 });
    expect(warnings).toEqual([expect.stringContaining('no writes')]);
    db.exec('DROP TRIGGER broken');
    await (when === 'on closing' ? budget.close() : reserve({ maxOutput: 1 }).then((next) => next.settle(0)));
    expect(await daily()).toMatchObject({ spentUsd: 0.25, heldUsd: 0 });
  });
});
