// What every engine must do.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { StoreError, UsageError } from '../../src/lib/errors.ts';
import { ask, NOON } from '../budget/fixtures.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { attempt, DAY, open, place, record, rowsOf, spender, suspend, sweptBalance, totalCost } from './fixtures.ts';

/** Random, because a database would compress anything else to fit. */
const NOISE = randomBytes(6000).toString('hex');
const long = (ending) => NOISE + ending;

describe.each(ENGINES)('%s', (engine) => {
  const fresh = async () => open(await scratchStore(engine));

  describe('opening', () => {
    test('several processes can create it at once', async () => {
      const path = await scratchStore(engine);
      const children = await Promise.all([1, 2, 3, 4].map(() => spender({ path })));
      expect(await Promise.all(children.map((child) => child.go()))).toEqual([[], [], [], []]);
      expect(await rowsOf(path, 'health')).toHaveLength(1);
    });

    test('old records and expired memory are pruned, and totals are kept', async () => {
      const path = await scratchStore(engine);
      const first = await open(path);
      const old = record({ at: Date.now() - 91 * DAY, attempts: [attempt(1)] });
      const recent = record({ at: Date.now() - 89 * DAY, attempts: [attempt(2)] });
      await first.settle(await place(first, 5), old);
      await first.saveRequest(recent);
      await first.memory.setMany(Array.from({ length: 2500 }, (_, i) => ({ key: `gone${i}`, value: i, ttl: 1 })));
      await first.memory.set('kept', 1);
      await sleep(5);

      const store = await open(path, 90);
      expect(await store.requests({ limit: 9 })).toEqual([recent]);
      expect(await totalCost(store)).toBe(3e9);
      expect(await store.balances(['a'])).toEqual([{ spent: 1e9, held: 0, raised: 0 }]);
      expect(await rowsOf(path, 'memory')).toHaveLength(1);
    });
    test('memory passes its errors on', async () => {
      const store = await fresh();
      await store.close();
      await expect(store.memory.get('k')).rejects.toThrow(StoreError);
      await expect(store.memory.getMany(['k'])).rejects.toThrow(StoreError);
      await expect(store.memory.set('k', 1)).rejects.toThrow(StoreError);
      await expect(store.memory.setMany([{ key: 'k', value: 1 }])).rejects.toThrow(StoreError);
    });
  });

  describe('memory', () => {
    test('any key and any JSON value survive a restart', async () => {
      const path = await scratchStore(engine);
      const keys = ['a', 'a\0b', '\ud800', '\ud801', `'"; --`, '日本', '', long('a'), long('b')];
      const values = [{ text: ':base64:\0\ud800' }, [1, null], 0, '', false, 'x', ':y', 1, 2];
      const first = await open(path);
      await first.memory.setMany(keys.map((key, i) => ({ key, value: values[i], ttl: DAY })));
      await first.close();
      const { memory } = await open(path);
      expect(await memory.getMany(['missing', ...keys, 'a'])).toEqual([undefined, ...values, values[0]]);
      expect(await memory.delete('a')).toBe(true);
      expect(await memory.get('a')).toBeUndefined();
    });

    test('of several writers that want a key only if it is free, one gets it, and all write the rest', async () => {
      const path = await scratchStore(engine);
      const stores = [await open(path), await open(path), await open(path)];
      const written = await Promise.all(
        stores.map(({ memory }, value) =>
          memory.setMany([
            { key: 'wanted', value, ifAbsent: true },
            { key: `own${value}`, value },
          ]),
        ),
      );
      expect(written.filter(Boolean)).toHaveLength(1);
      const found = await stores[0].memory.getMany(['wanted', 'own0', 'own1', 'own2']);
      expect(found).toEqual([written.indexOf(true), 0, 1, 2]);
    });

    test('reads that are asked for together each get their own values, and their own copies of them', async () => {
      const { memory } = await fresh();
      await memory.setMany(['a', 'b'].map((key) => ({ key, value: { key } })));
      const [first, second] = await Promise.all([memory.getMany(['a', 'missing']), memory.getMany(['b', 'a'])]);
      expect(first).toEqual([{ key: 'a' }, undefined]);
      expect(second).toEqual([{ key: 'b' }, { key: 'a' }]);
      expect(first[0]).not.toBe(second[1]);
    });

    test('an entry expires', async () => {
      const { memory } = await fresh();
      await memory.set('k', 1, 1);
      await sleep(5);
      expect(await memory.get('k')).toBeUndefined();
    });
  });

  describe('records and holds', () => {
    test('holds and settlements that are asked for together each see the ones before, and all are counted', async () => {
      const store = await fresh();
      const holds = Array.from({ length: 40 }, (_, i) => ({ id: `h${i}`, accounts: ['all', `own${i}`], amount: 5 }));
      const seen = [];
      await Promise.all(
        holds.map((hold) =>
          store.hold(['all'], ([{ held }]) => {
            seen.push(held);
            return { hold, ifAbandoned: record() };
          }),
        ),
      );
      expect(seen).toEqual(holds.map((_, i) => 5 * i));
      const settled = await Promise.all(
        holds.map((hold, i) => store.settle(hold, record({ skill: `s${i % 20}`, attempts: [attempt(1)] }), ['all'])),
      );
      expect(settled).toEqual(holds.map((_, i) => [{ spent: (i + 1) * 1e9, held: 5 * (39 - i), raised: 0 }]));
      const own = await store.balances(holds.map(({ accounts }) => accounts[1]));
      expect(own).toEqual(holds.map(() => ({ spent: 1e9, held: 0, raised: 0 })));
      const { byKind } = await store.spend({ since: 0, until: 1e5 * DAY });
      expect(byKind).toMatchObject(Array(20).fill({ cost: 2e9, requests: 2 }));
    });

    test('saving again replaces a record, but never with an earlier state', async () => {
      const store = await fresh();
      const early = record({ attempts: [attempt(1)] });
      const late = { ...early, skill: 'plan', attempts: [attempt(1), attempt(2)] };
      for (const state of [early, late, late, early]) await store.saveRequest(state);
      expect(await store.requests({ limit: 9 })).toEqual([late]);
      expect(await totalCost(store)).toBe(3e9);
    });

    test('a settlement that is late or repeated charges once and undoes nothing', async () => {
      const store = await fresh();
      const early = record({ outcome: 'refused', attempts: [attempt(1)] });
      const late = { ...early, outcome: 'ok', attempts: [attempt(1), attempt(2)] };
      const [first, second] = [await place(store, 5e9), await place(store, 5e9)];
      await store.settle(second, late);
      await store.settle(first, early);
      await store.settle(first, early);
      expect(await store.balances(['a'])).toEqual([{ spent: 3e9, held: 0, raised: 0 }]);
      expect(await store.requests({ limit: 9 })).toEqual([late]);
    });

    test('opening and closing a second store in a process does not make the first look dead', async () => {
      const path = await scratchStore(engine);
      const store = await open(path);
      await place(store, 5);
      await (await open(path)).close();
      await (await spender({ path })).go();
      expect(await store.balances(['a'])).toEqual([{ spent: 0, held: 5, raised: 0 }]);
      await store.close();
      const next = await open(path);
      await expect.poll(() => sweptBalance(next), { timeout: 9000 }).toEqual({ spent: 5, held: 0, raised: 0 });
    });
  });

  describe('holders', () => {
    test('a killed process is charged its estimate, and a suspended one is not', async () => {
      const path = await scratchStore(engine);
      const store = await open(path);
      const job = { path, now: NOON, asks: [ask()], attempt: attempt(0.1) };
      const [killed, suspended] = await Promise.all([spender(job), spender(job)]);
      await Promise.all([killed.go(), suspended.go()]);
      await suspend(suspended.child, path);
      await killed.kill();
      const daily = () => sweptBalance(store, `daily/${new Date(NOON).toISOString().slice(0, 10)}`);
      await expect.poll(daily, { timeout: 9000 }).toMatchObject({ spent: 0.25e9, held: 1e9 });
      suspended.child.kill('SIGCONT');
      await suspended.go();
      expect(await daily()).toMatchObject({ spent: 0.35e9, held: 0 });
    });
  });

  describe('names from outside', () => {
    test('of any length or character are kept apart, in accounts, records and work', async () => {
      const store = await fresh();
      const names = [long('a'), long('b'), 'a\0b', 'ab', `?'"; --`, '日本'.repeat(2000)];
      for (const [index, name] of names.entries()) {
        const request = record({ conversation: name, workspace: name, attempts: [attempt(1, { model: name })] });
        const hold = { id: crypto.randomUUID(), accounts: [name, 'all'], amount: 5 };
        await store.hold(hold.accounts, () => ({ hold, ifAbandoned: request }));
        expect((await store.settle(hold, request)).map(({ spent }) => spent)).toEqual([1e9, (index + 1) * 1e9]);
        expect(await store.requests({ limit: 9, conversation: name })).toEqual([request]);
        expect(await store.addWork(name, [{ at: 1, keys: [name] }], (state, events) => [state, events.length])).toEqual(
          [undefined, 1],
        );
      }
    });
  });

  describe('across processes', () => {
    const twoStores = async () => {
      const path = await scratchStore(engine);
      return [await open(path), await open(path)];
    };

    test('work is added one event at a time, and each event once', async () => {
      const stores = await twoStores();
      const add = (store, id) =>
        store.addWork('w', [{ at: Date.now(), keys: [`e${id}`] }], (count = 0, events) => count + events.length);
      await Promise.all(stores.flatMap((store) => Array.from({ length: 20 }, (_, id) => add(store, id))));
      expect(await stores[0].workState('w')).toBe(20);
    });

    test('only one is the first', async () => {
      const answers = await Promise.all(
        (await twoStores()).flatMap((store) => [store.firstTime('x'), store.firstTime('x')]),
      );
      expect(answers.sort()).toEqual([false, false, false, true]);
    });

    test('a key is found by its newest hash, and a refused change leaves it alone', async () => {
      const [one, other] = await twoStores();
      await one.changeKey('ci', () => ({ name: 'ci', hash: 'old', createdAt: 1 }));
      await other.changeKey('ci', (key) => ({ ...key, hash: 'new' }));
      const refuse = () => {
        throw new UsageError('no');
      };
      await expect(one.changeKey('ci', refuse)).rejects.toThrow(UsageError);
      expect(await one.keyWithHash('old')).toBeUndefined();
      expect([await one.keyWithHash('new')]).toEqual(await other.keys());
      expect(await one.keys()).toEqual([{ name: 'ci', hash: 'new', createdAt: 1 }]);
    });
  });

  test('the spend of any period and key is the sum of its records, summed up or not', async () => {
    const instant = fc
      .oneof(
        fc.integer({ min: 0, max: 200 * DAY }),
        fc.integer({ min: 0, max: 200 }).map((day) => day * DAY),
      )
      .map((at) => NOON - DAY / 2 + at);
    const key = fc.constantFrom(undefined, 'a', 'b');
    const tried = fc
      .tuple(fc.nat(9), fc.constantFrom('ok', 'refused'))
      .map(([usd, outcome]) => attempt(usd, { outcome }));
    const records = fc
      .sample(fc.record({ at: instant, key, attempts: fc.array(tried, { maxLength: 2 }) }), { seed: 1, numRuns: 320 })
      .map(record);
    const store = await fresh();
    for (const request of records) await store.saveRequest(request);

    const total = (rows, field) => rows.reduce((sum, row) => sum + row[field], 0);
    const edge = fc.oneof(instant, fc.constantFrom(...records.flatMap(({ at }) => [at, at + 1])));
    const property = fc.asyncProperty(edge, edge, key, async (since, until, key) => {
      const inside = records.filter(
        (request) => request.at >= since && request.at < until && (!key || request.key === key),
      );
      const attempts = inside.flatMap((request) => request.attempts);
      const refused = attempts.filter(({ outcome }) => outcome === 'refused');
      for (const rows of Object.values(await store.spend({ since, until, key }))) {
        expect(['requests', 'cost', 'refusals', 'refusedCost'].map((field) => total(rows, field))).toEqual([
          inside.length,
          total(attempts, 'cost'),
          refused.length,
          total(refused, 'cost'),
        ]);
      }
    });
    await fc.assert(property, { seed: 2, numRuns: 60 });
    const newest = await store.requests({ limit: 999, key: 'a' });
    expect(newest).toHaveLength(records.filter((request) => request.key === 'a').length);
  });
});
