import { describe, expect, test } from 'vitest';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { saveRecords, startProxyOn } from '../dashboard/traffic.ts';
import { attempt, DAY, record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { ENGINES } from '../support/stores.ts';

/** A search that takes long returns what it has found so far, and is continued from `next`. */
async function readPages(proxy, query) {
  const found = [];
  for (let until = '0m'; until; ) {
    const { conversations, next } = await proxy.get(`/tiergate/conversations?${query}&until=${until}`);
    found.push(...conversations);
    until = next;
  }
  return found;
}

describe.each(ENGINES)('on %s', (engine) => {
  test('the pages hold each conversation once, with the totals of all its records', async () => {
    const proxy = await startProxyOn(engine);
    const start = Date.now() - DAY;
    // More records than one search or one batch reads, three to a millisecond. `busy` spans them all.
    const records = Array.from({ length: 2100 }, (_, n) =>
      record({
        at: start + Math.floor(n / 3),
        conversation: n % 2 ? 'busy' : `c${Math.floor(n / 80)}`,
        attempts: [attempt(0.25)],
      }),
    );
    const tied = ['x', 'y', 'z'].map((conversation) => record({ at: start - 1, conversation, workspace: '/srv/Old' }));
    await saveRecords(proxy, [...tied, ...records]);

    const listed = await readPages(proxy, 'limit=2');
    expect(listed.map(({ conversation, requests, usd }) => [conversation, requests, usd])).toEqual([
      ['busy', 1050, 262.5],
      ['c26', 10, 2.5],
      ...Array.from({ length: 26 }, (_, n) => [`c${25 - n}`, 40, 10]),
      ...['z', 'y', 'x'].map((name) => [name, 1, 0]),
    ]);
    expect(await readPages(proxy, 'search=old+y')).toMatchObject([{ conversation: 'y', workspace: '/srv/Old' }]);
  });

  test('a search finds each of many conversations once, also after all earlier records were pruned', async () => {
    const proxy = await startProxyOn(engine);
    const save = (length, at, name) =>
      saveRecords(
        proxy,
        Array.from({ length }, (_, n) =>
          record({ at: at + n, conversation: `${name}-${n % 300}-`, key: n < 300 ? 'ann' : undefined }),
        ),
      );
    const search = async (words) =>
      (await readPages(proxy, `search=${words}`)).map(({ key, requests }) => [key, requests]);
    await save(1000, Date.now() - 100 * DAY, 'old');
    await save(1300, Date.now() - DAY, 'new');
    await proxy.restart();
    expect(await search('old-')).toEqual([]);
    for (const [number, requests] of [
      [0, 4],
      [150, 3],
      [299, 3],
    ])
      expect(await search(`new-${number}-`)).toEqual([
        [undefined, requests],
        ['ann', 1],
      ]);
  });

  test('callers that use one id have a conversation each, and a key sees only its own', async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const [ann, operator] = [await addKey(proxy, 'ann'), caller(proxy, TOKEN)];
    const at = Date.now() - 1000;
    await saveRecords(proxy, [
      record({ at, key: 'ann', outcome: 'refused', attempts: [attempt(1)] }),
      record({ at: at + 1, key: 'ann', rule: 'keep-warm', attempts: [attempt(0.5, { tier: 'opus' })] }),
      record({ at: at + 2, subscription: true, attempts: [attempt(8)] }),
    ]);
    const hers = { key: 'ann', requests: 1, unanswered: 1, usd: 1.5, tiers: ['fable'] };
    for (const query of ['', '?conversation=c1']) {
      const list = async ({ get }) => (await get(`/tiergate/conversations${query}`)).conversations;
      expect(await list(operator)).toMatchObject([{ usd: 0, subscriptionUsd: 8 }, hers]);
      expect(await list(ann)).toMatchObject([hers]);
    }
    for (const query of ['limit=0', 'limit=101', 'until=soon'])
      expect((await ann.request(`/tiergate/conversations?${query}`)).status).toBe(400);
  });

  test('cost by rule or conversation adds up to the total, also after records are pruned', async () => {
    const proxy = await startProxyOn(engine);
    await saveRecords(proxy, [
      record({ at: Date.now() - 100 * DAY, attempts: [attempt(8)] }),
      record({ rule: 'decision', attempts: [attempt(1, { outcome: 'refused' }), attempt(2)] }),
      record({ rule: 'decision', conversation: 'c2', attempts: [attempt(4)] }),
      record({ rule: 'keep-warm', conversation: 'c2', attempts: [attempt(0.5)] }),
    ]);
    async function rows(...flags) {
      const { stdout } = await runCli(['cost', '--csv', ...flags], { home: proxy.home });
      return stdout
        .trim()
        .split('\n')
        .map((line) => line.replaceAll('"', '').split(',').slice(0, 3).join(' '));
    }
    expect(await rows('--by', 'rule', '--since', '1h')).toEqual([
      'rule requests usd',
      'decision 2 7',
      'keep-warm 0 0.5',
    ]);
    expect(await rows('--by', 'conversation', '--since', '200d')).toEqual([
      'conversation requests usd',
      ' 1 8',
      'c2 1 4.5',
      'c1 1 3',
    ]);
  });

  test('of a rejected request, no text is kept, and a page that asks with a wrong token is not one', async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const { headers, get } = caller(proxy, TOKEN);
    await proxy.get('/tiergate/overview');
    for (let n = 0; n < 3; n++)
      await proxy.post('/v1/messages', { messages: [{ role: 'private words' }] }, { headers });
    await get('/tiergate/requests');
    expect((await get('/tiergate/overview')).rejections).toEqual([
      { id: expect.any(String), at: expect.any(String), status: 400 },
    ]);
  });
});
