import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { DAY, open } from './fixtures.ts';

const entry = (fields = {}) => ({
  id: crypto.randomUUID(),
  at: Date.now(),
  topic: 't',
  run: 'r',
  open: false,
  value: 1,
  ...fields,
});

describe.each(ENGINES)('a journal on %s', (engine) => {
  test('gives entries back whole, newest first, by topic and run, and only from its own workspace and name', async () => {
    const store = await open(await scratchStore(engine));
    const odd = `\0\ud800'${randomBytes(6000).toString('hex')}`;
    const journal = store.journal(odd, 'log');
    const [a, b, c] = [entry({ topic: odd, value: { odd } }), entry({ run: odd }), entry({ topic: odd, run: odd })];
    for (const each of [a, b, c]) await journal.save(each);
    await store.journal(`${odd}2`, 'log').save(entry());
    await store.journal(odd, 'other').save(entry());

    expect(await journal.entries({})).toEqual([c, b, a]);
    expect(await journal.entries({ limit: 1 })).toEqual([c]);
    expect(await journal.entries({ topic: odd })).toEqual([c, a]);
    expect(await journal.entries({ topic: 't', run: odd })).toEqual([b]);
  });

  test('admits one at a time across connections', async () => {
    const url = await scratchStore(engine);
    const journals = [await open(url), await open(url)].map((store) => store.journal('w', 'log'));
    const count = (journal) => journal.admit([{ run: 'r' }], ([found]) => entry({ value: found.length }));
    const added = await Promise.all(journals.flatMap((journal) => Array.from({ length: 10 }, () => count(journal))));
    expect(added.map(({ value }) => value).sort((a, b) => a - b)).toEqual([...Array(20).keys()]);
  });

  test('keeps an entry open until it is finished or its writer is gone', async () => {
    const url = await scratchStore(engine);
    const writer = await open(url);
    const reader = (await open(url)).journal('w', 'log');
    const [finished, abandoned] = [entry({ open: true }), entry({ open: true })];
    for (const each of [finished, abandoned]) await writer.journal('w', 'log').save(each);
    const done = { ...finished, open: false, value: 2 };
    await writer.journal('w', 'log').save(done);
    expect(await reader.entries({})).toEqual([abandoned, done]);

    await writer.close();
    await expect.poll(() => reader.entries({}), { timeout: 15_000 }).toEqual([{ ...abandoned, open: false }, done]);
  });

  test('forgets what is older than the retention', async () => {
    const url = await scratchStore(engine);
    const journal = (await open(url)).journal('w', 'log');
    const recent = entry({ at: Date.now() - 89 * DAY });
    await journal.save(entry({ at: Date.now() - 91 * DAY }));
    await journal.save(recent);
    expect(await (await open(url, 90)).journal('w', 'log').entries({})).toEqual([recent]);
  });

  test('keeps a lasting entry permanently, until one that is not lasting replaces it', async () => {
    const url = await scratchStore(engine);
    const journal = (await open(url)).journal('w', 'log');
    const [kept, closed] = [1, 2].map(() => entry({ at: Date.now() - 91 * DAY, lasting: true }));
    for (const each of [kept, closed, { ...kept, topic: 'moved' }, { ...closed, lasting: false }])
      await journal.save(each);
    const later = (await open(url, 90)).journal('w', 'log');
    expect(await later.entries({})).toEqual([{ ...kept, topic: 'moved' }]);
    expect(await later.entries({ topic: 't' })).toEqual([]);
  });
});
