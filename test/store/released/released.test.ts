// What version 0.1.0 stored must open whole in every later one. The files here were made by running that version, so
// they are never edited or made again. Beside each dump is what its clients held, and what the simulator had billed.
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { clientOf } from '../../budget/cluster.ts';
import { createScratchUser } from '../../install/support.ts';
import { startAdviser } from '../../support/adviser.ts';
import { serveCli } from '../../support/cli.ts';
import { agent } from '../../support/clients.ts';
import { clockAt } from '../../support/clock.ts';
import { askPostgres, ENGINES, scratchStore } from '../../support/stores.ts';
import { IN_APP } from '../../support/work.ts';

const FORMATS = { sqlite: 'sqlite-4', postgres: 'postgres-2' };
const TOKEN = 'the-operators-token';
const read = (name) => readFileSync(join(import.meta.dirname, name), 'utf8');

async function restore(engine, url, dump) {
  if (engine === 'postgres') return askPostgres(url, dump);
  mkdirSync(dirname(url));
  const db = new Database(url);
  db.exec(dump);
  db.close();
}

async function upgrade(engine, variables = {}) {
  const made = JSON.parse(read(`${FORMATS[engine]}.json`));
  const url = await scratchStore(engine);
  const { claude, home, env, repo, run } = await startAdviser({
    env: { TIERGATE_STORE_URL: url, TZ: 'UTC', ...clockAt(made.at + 60_000), ...variables },
  });
  await restore(engine, url, read(`${FORMATS[engine]}.sql`).replaceAll('/home/dev/shop', repo));
  const server = clientOf((await serveCli({ home, env: { ...env, TIERGATE_PROXY_AUTH_TOKEN: TOKEN } })).url);
  const headers = { authorization: `Bearer ${TOKEN}` };
  const get = async (path, secret = TOKEN) =>
    (await fetch(server.url + path, { headers: { authorization: `Bearer ${secret}` } })).json();
  const json = async (...words) => JSON.parse((await run(...words, '--json')).stdout);
  await expect.poll(async () => (await get('/tiergate/cost')).budgets[0].heldUsd, { timeout: 15_000 }).toBe(0);
  return { made, claude, repo, server, headers, get, json };
}

test.each(ENGINES)('a %s store opens whole', async (engine) => {
  const { made, claude, repo, server, headers, get, json } = await upgrade(engine);

  // That version kept nothing that bounds an open hold, so it is charged in full.
  const spentUsd = expect.closeTo(made.billedUsd + made.heldUsd, 8);
  expect(await get('/tiergate/cost')).toMatchObject({
    totalUsd: spentUsd,
    estimatedUsd: made.heldUsd,
    requests: 15,
    refusals: 1,
    byTier: { fable: { requests: 7 }, sonnet: { requests: 7 }, opus: { usd: 0.002 }, cheap: { requests: 1 } },
    budgets: [{ scope: 'daily', limitUsd: 57, spentUsd }],
  });
  const { baseline } = await json('cost');
  expect(baseline).toMatchObject({ actualUsd: spentUsd, requests: 15, uncomparedUsd: 0 });
  expect((await json('cost', '--against', 'sonnet')).baseline.usd).toBeLessThan(baseline.usd);
  const records = await get('/tiergate/requests');
  expect(records.map(({ outcome }) => outcome)).toEqual(['failed', ...Array(14).fill('ok')]);
  expect(records[3]).toMatchObject({ key: 'ci', attempts: [{ refusalCategory: 'cyber' }, { tier: 'opus' }] });

  const { conversations } = await get('/tiergate/conversations');
  expect(conversations.reduce((sum, { requests }) => sum + requests, 0)).toBe(15);

  expect(await json('keys', 'list')).toMatchObject([
    { name: 'ci', dailyUsd: 3, revokedAt: null },
    { name: 'old', revokedAt: expect.any(String) },
  ]);
  expect((await get('/tiergate/cost', made.secret)).budgets).toMatchObject([{ limitUsd: 3, spentUsd: 0.002 }]);

  expect(await get('/tiergate/status?workspace=/srv/app')).toMatchObject({
    verified: true,
    edits: [{ files: ['calc.js'] }],
    checks: [{ name: 'npm test', result: 'pass' }],
  });
  expect(await json('status')).toMatchObject({ card: 'Sum the cart' });
  expect(await json('consult', '--log')).toMatchObject([
    { question: 'Should total use reduce or a loop?', verdict: 'adopt', answer: { recommendation: 'Keep reduce.' } },
  ]);
  expect((await get('/tiergate/overview')).loops).toMatchObject([
    {
      workspace: repo,
      queue: [{ item: 'test/add.test.js fails', branch: expect.stringMatching(/^tiergate\//) }],
      trust: [{ skill: 'debug', runs: 1, passes: 1 }],
      goals: [{ name: 'has-check', status: 'satisfied' }],
    },
  ]);

  const resumed = agent(server, { system: 'You are a coding agent.', headers: { ...headers, ...IN_APP } });
  resumed.history.push(...made.history);
  expect((await resumed.say('Now document it')).stop).toBe('done');
  const contracts = (body) => JSON.stringify(body).match(/Skill contract: \w+/g);
  expect(contracts(claude.calls[0].body).slice(0, 2)).toEqual(contracts(made.lastPrompt));
  expect(claude.calls[0].thinkingRead).toBe(3);
  expect((await get('/tiergate/requests'))[0].conversation).toBe(records[4].conversation);

  // The fifteenth was never answered, and was recorded only after the upgrade.
  expect(await json('outcomes')).toMatchObject({ total: { turns: 1 }, olderRequests: 14 });

  const respond = (body) => server.post('/v1/responses', { model: 'sonnet', ...body }, { headers });
  await respond({ previous_response_id: made.responseId, input: 'Say both.' });
  expect(JSON.stringify(claude.calls[1].body.messages)).toMatch(/is heliotrope.*Noted: heliotrope.*is seven.*Say both/);
  const question = { role: 'user', content: 'Which colour?' };
  await respond({ input: [question, { type: 'item_reference', id: made.itemId }, question] });
  expect(JSON.stringify(claude.calls[2].body.messages)).toContain('Noted: heliotrope');
  expect(claude.rejections).toEqual([]);
});

test.skipIf(process.platform === 'win32').each([
  ['as it is', []],
  ['after it is brought up to date', ['install claude codex gemini']],
])('an install is undone byte for byte %s', async (_, commands) => {
  const { before, after } = JSON.parse(read('install.json'));
  const { home, write, run, snapshot } = createScratchUser(before);
  const original = snapshot();
  for (const { paths, text } of after) for (const path of paths) write(path, text.replaceAll('/home/dev', home));
  for (const command of commands) await run(command);
  await run('uninstall');
  expect(snapshot()).toEqual(original);
});
