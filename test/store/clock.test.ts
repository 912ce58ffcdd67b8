import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';
import { clockAt } from '../support/clock.ts';
import { askPostgres, ENGINES, scratchStore } from '../support/stores.ts';
import { attempt, DAY, open, rawDatabase, record } from './fixtures.ts';

const HOUR = 3_600_000;
const EVERYTHING = { records: 1, memory: 'kept', work: 'state', entries: 1 };
const NOTHING = { records: 0, memory: undefined, work: undefined, entries: 0 };

describe.each(ENGINES)('on %s', (engine) => {
  /** A store with one of each thing that expires, written on day 0. */
  async function filledStore() {
    const url = await scratchStore(engine);
    const start = Date.now();
    vi.useFakeTimers({ toFake: ['Date'], now: start });
    onTestFinished(() => void vi.useRealTimers());
    async function useOn(day, work = async (_store) => {}) {
      vi.setSystemTime(start + day * DAY);
      const store = await open(url, 90);
      return work(store).finally(store.close);
    }
    await useOn(0, async (store) => {
      await store.saveRequest(record({ attempts: [attempt(1)] }));
      await store.memory.set('k', 'kept', 30 * DAY);
      await store.addWork('w', [{ at: start }], () => 'state');
      await store.journal('w', 'log').save({ id: 'e', at: start, topic: '', run: '', open: false, value: 1 });
    });
    const contentsOn = (day) =>
      useOn(day, async (store) => ({
        records: (await store.requests({ limit: 9 })).length,
        memory: await store.memory.get('k'),
        work: await store.workState('w'),
        entries: (await store.journal('w', 'log').entries({})).length,
      }));
    return { url, start, useOn, contentsOn };
  }

  test.each([[[400]], [[31]], [[400, 400.1, 401, 402]], [[400, 800]], [[400, 0.1, 404, 0.2, 408]], [[-400, 400]]])(
    'with the clock on days %j, nothing is deleted',
    async (days) => {
      const { contentsOn } = await filledStore();
      for (const day of days) await contentsOn(day);
      expect(await contentsOn(1)).toEqual(EVERYTHING);
    },
  );

  test('nothing is pruned when a clock jump meets a store that has no reading of the clock yet', async () => {
    const { url, contentsOn } = await filledStore();
    if (engine === 'sqlite') rawDatabase(url).exec('DELETE FROM state');
    else await askPostgres(url, 'DELETE FROM tiergate.state');
    await contentsOn(400);
    expect(await contentsOn(1)).toEqual(EVERYTHING);
  });

  test('a command prunes nothing after a clock jump', async () => {
    const { url, start, contentsOn } = await filledStore();
    const env = { TIERGATE_STORE_URL: url, ...clockAt(start + 400 * DAY) };
    const { stdout } = await runCli(['cost', '--json'], { env, home: scratchHome() });
    expect(Date.parse(JSON.parse(stdout).since)).toBeGreaterThan(start + 398 * DAY);
    expect(await contentsOn(0)).toEqual(EVERYTHING);
  });

  test.each([
    ['weekly', [7, 14, 21, 28, 35, 42, 49, 56, 63, 70, 77, 84, 91, 98, 105]],
    ['daily, after a long absence', [400, 401, 402, 403, 404, 405]],
    ['after a jump that was taken back', [400, 1, 91, 95, 95.01]],
  ])('short uses prune what is old: %s', async (_, days) => {
    const { useOn, contentsOn } = await filledStore();
    for (const day of days) await useOn(day);
    await useOn(days.at(-1));
    // Back on day 1, whatever was left could be seen again.
    expect(await contentsOn(1)).toEqual(NOTHING);
  });

  test('steady use prunes on time', async () => {
    const { useOn, contentsOn } = await filledStore();
    for (const day of [86.9, 89.95]) await useOn(day);
    for (let day = 89.96; day < 93.1; day += (1.9 * HOUR) / DAY) await useOn(day);
    await useOn(93.1, (store) => store.saveRequest(record({ at: Date.now() - 90 * DAY - 1 })));
    expect((await contentsOn(93.11)).records).toBe(0);
  });
});
