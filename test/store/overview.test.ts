// The reads that the dashboard adds, on every engine.
import { describe, expect, test } from 'vitest';
import { recordWork } from '../../src/evidence/journal.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { attempt, DAY, open, record } from './fixtures.ts';

describe.each(ENGINES)('%s', (engine) => {
  test('recent work is found by the start of its name, latest first', async () => {
    const store = await open(await scratchStore(engine));
    const names = ['\0k/a/one', '\0k/a%/two', '😀 "three"', '\0k/a/four'];
    for (const [index, name] of names.entries()) {
      await recordWork(store, name, [{ type: 'mutation', files: [], at: Date.now() + index * 1000 }]);
    }
    await recordWork(store, 'long'.repeat(2000), [{ type: 'mutation', files: [], at: Date.now() - DAY }]);
    const found = async (filter) => (await store.recentWork({ limit: 9, ...filter })).map(({ workspace }) => workspace);
    expect(await found({ prefix: '\0k/a/' })).toEqual([names[3], names[0]]);
    expect(await found({ prefix: '\0k/a%' })).toEqual([names[1]]);
    expect((await found({ except: '\0k/' })).filter((name) => name !== 'long'.repeat(2000))).toEqual([names[2]]);
    expect(await found({ limit: 2 })).toEqual([names[3], names[2]]);
  });

  test('spend by tier adds up, before and after it has been summed', async () => {
    const path = await scratchStore(engine);
    const at = Math.floor(Date.now() / DAY) * DAY;
    const save = (store, key, usd) =>
      store.saveRequest(record({ at, key, attempts: [{ ...attempt(usd), tier: 'opus' }] }));
    await save(await open(path), 'a', 1);
    // Opening a store sums what is waiting.
    const store = await open(path);
    await Promise.all([save(store, 'a', 2), save(store, undefined, 4)]);
    const total = async (key) => {
      const rows = await store.spendByTier({ since: at, until: at + DAY, key });
      expect(rows).toEqual(rows.map(({ cost }) => ({ at, tier: 'opus', cost, subscriptionCost: 0 })));
      return rows.reduce((sum, { cost }) => sum + cost, 0);
    };
    expect([await total(undefined), await total('a'), await total('b')]).toEqual([7e9, 3e9, 0]);
  });
});
