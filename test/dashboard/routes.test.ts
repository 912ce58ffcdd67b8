// What the dashboard's page is served and asks for. test/full/dashboard.test.ts has the page itself.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { OPUS, startProxy } from '../support/proxy.ts';
import { EDIT, work } from '../support/work.ts';
import { agentIn, fillLoop } from './traffic.ts';

test('the page loads without the token, under a strict policy, and no data does', async () => {
  const proxy = await startProxy({ env: WITH_TOKEN });
  const { request } = caller(proxy);
  const page = await request('/');
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
  const files = [...page.text.matchAll(/(?:src|href)="(.*?)"/g)].map(([, path]) => request(`/${path}`));
  expect((await Promise.all(files)).map(({ status }) => status)).toEqual([200, 200, 200]);
  expect((await request('/dashboard/page.js')).text).toMatch(/Copyright .* Chart\.js Contributors/);
  await request('/').set('if-none-match', page.headers.etag).expect(304);
  for (const path of ['/tiergate/overview', '/tiergate/trend']) expect((await request(path)).status).toBe(401);
});

test("a key gets its own workspaces and spend, and neither the loop nor others' names", async () => {
  const proxy = await startProxy({ env: WITH_TOKEN });
  const callers = { a: await addKey(proxy, 'a'), ab: await addKey(proxy, 'ab'), operator: caller(proxy, TOKEN) };
  for (const [name, { headers }] of Object.entries(callers)) {
    await work(proxy.claude, agentIn(proxy, `/srv/${name}`, name, { headers }), 'Fix the bug', [
      [{ name: 'edit', input: { path: `/srv/${name}/calc.js` } }, EDIT[1]],
    ]);
  }
  await fillLoop(proxy, '/srv/operator', { item: 'Fix it', skill: 'fix', goal: 'green' });
  const seen = async ({ get }, query = '') => {
    const { caller, keys, loops, workspaces } = await get(`/tiergate/overview${query}`);
    const usd = (await get(`/tiergate/trend${query}`)).periods.reduce(
      (sum, { usdByTier }) => sum + (usdByTier.sonnet ?? 0),
      0,
    );
    expect(usd).toBeCloseTo((await get(`/tiergate/cost${query}`)).totalUsd, 9);
    return [
      caller,
      keys,
      loops.length,
      workspaces.map(({ status, next }) => `${status.workspace}: ${next.suggestion}`),
    ];
  };
  const move = 'run the tests that cover calc.js';
  expect(await seen(callers.a)).toEqual(['a', [], 0, [`/srv/a: ${move}`]]);
  expect(await seen(callers.operator)).toEqual([null, ['a', 'ab'], 1, [`/srv/operator: ${move}`]]);
  expect(await seen(callers.operator, '?keyName=ab')).toEqual([null, ['a', 'ab'], 0, [`/srv/ab: ${move}`]]);
  for (const path of ['overview', 'trend'])
    expect((await callers.a.request(`/tiergate/${path}?keyName=ab`)).status).toBe(403);
});

test("the trend follows the budgets' time zone, through a change of the clocks", async () => {
  let now = Date.parse('2099-10-24T22:10Z');
  const proxy = await startProxy({ settings: { budgets: { timezone: 'Europe/Paris' } }, clock: { now: () => now } });
  proxy.claude.respond = () => ({ usage: { input_tokens: 0, output_tokens: 1000 } });
  await agent(proxy, { model: 'sonnet' }).say('Hello');
  now = Date.parse('2099-10-25T22:50Z');
  await agent(proxy, { model: 'opus' }).say('Hello');

  const hours = (await proxy.get('/tiergate/trend')).periods.map(({ usdByTier }) => usdByTier);
  expect(hours).toEqual([{ sonnet: 0.01 }, ...Array(23).fill({}), { opus: 0.02 }]);
  expect((await proxy.get('/tiergate/trend?days=2')).periods).toEqual([
    { start: '2099-10-23T22:00:00.000Z', usdByTier: {}, subscriptionUsdByTier: {} },
    { start: '2099-10-24T22:00:00.000Z', usdByTier: { sonnet: 0.01, opus: 0.02 }, subscriptionUsdByTier: {} },
  ]);
  for (const days of ['0', '93', '1.5', 'x']) {
    expect((await proxy.get(`/tiergate/trend?days=${days}`)).error.message).toContain('from 1 to 92');
  }
});

test("reports take nothing from an agent's allowance, log nothing, and have a limit of their own", async () => {
  const proxy = await startProxy({ settings: { limits: { requestsPerMinute: 1 } }, clock: { monotonic: () => 0 } });
  const { request } = caller(proxy);
  const statuses = [];
  for (let poll = 0; poll < 300; poll++) statuses.push((await request('/tiergate/requests')).status);
  expect([new Set(statuses), proxy.logged]).toEqual([new Set([200]), []]);
  expect([(await request('/tiergate/cost')).status, (await agent(proxy).say('Hello')).status]).toEqual([429, 200]);
});

test('a record tells its kind of turn and who pinned it', async () => {
  const proxy = await startProxy();
  await work(proxy.claude, agent(proxy, { model: OPUS }), 'Fix the bug', [EDIT]);
  await agent(proxy).say('tier:cheap skill:none Fix the bug');
  expect(await proxy.get('/tiergate/requests')).toMatchObject([
    { turn: 'human', pinnedBy: 'person', routedTo: 'cheap', contract: false },
    { turn: 'step', pinnedBy: 'client', routedTo: 'opus', contract: true },
    { turn: 'human', pinnedBy: 'client' },
  ]);
});

test("every shipped rule has a meaning, which a user's changed rule does not borrow", async () => {
  const file = join(scratchHome(), 'rules.yaml');
  const shipped = readFileSync(shippedPath('policies', 'dispatch.yaml'), 'utf8');
  writeFileSync(file, shipped.replace('intent: polish', 'intent: debug'));
  const { rules } = await (await startProxy({ settings: { routing: { rules: file } } })).get('/tiergate/overview');
  expect(Object.keys(rules).filter((name) => rules[name].includes('of your own'))).toEqual(['ships-to-users']);
  expect(rules.decision).toContain('Fable');
});

test('a prompt is tried within the tiers of the key that is named, which only the operator may name', async () => {
  const proxy = await startProxy({ env: WITH_TOKEN });
  const [ann, bob] = [await addKey(proxy, 'ann', { tiers: ['sonnet'] }), await addKey(proxy, 'bob')];
  const route = ({ headers }, query) => proxy.post(`/tiergate/route${query}`, { text: 'Plan this' }, { headers });
  const tier = async (...asked) => (await (await route(...asked)).json()).tier;
  const operator = caller(proxy, TOKEN);
  expect([await tier(operator, ''), await tier(operator, '?keyName=ann'), await tier(ann, '')]).toEqual([
    'fable',
    'sonnet',
    'sonnet',
  ]);
  expect((await route(bob, '?keyName=ann')).status).toBe(403);
});

test('a record tells a retry from a new message', async () => {
  const proxy = await startProxy();
  const client = agentIn(proxy, '/srv/app', 'retried');
  proxy.claude.next({ status: 400 }, { status: 400 });
  await client.say('Fix the bug');
  await client.send();
  await client.send();
  await client.say('Fix the bug');
  expect((await proxy.get('/tiergate/requests')).map(({ resent }) => resent)).toEqual([
    undefined,
    true,
    true,
    undefined,
  ]);
});

test("a failed attempt keeps the error's type and cause, and none of its text", async () => {
  const proxy = await startProxy();
  const credit = ': the account is out of credit, or at its spending limit';
  const invalid = 'invalid_request_error';
  for (const [status, error, kept] of [
    [400, { type: invalid, message: 'Your credit balance is too low. PRIVATE' }, ` (${invalid})${credit}`],
    [
      429,
      { type: 'insufficient_quota', code: 'insufficient_quota', message: 'PRIVATE' },
      ` (insufficient_quota)${credit}`,
    ],
    [429, { details: { error_code: 'enforced_spend_limit_reached' }, message: 'PRIVATE' }, credit],
    [429, { type: 'rate_limit_error', message: 'PRIVATE' }, ' (rate_limit_error): a rate limit was reached'],
    [401, { message: 'PRIVATE' }, ': the API key was not accepted'],
    [400, { message: 'prompt is too long: PRIVATE' }, ': the prompt is too long'],
    [404, { type: 'not_found_error', message: 'model: PRIVATE' }, ' (not_found_error): the model is unknown to it'],
    [404, { message: 'No such path: PRIVATE' }, ''],
    [400, { type: 'PRIVATE', code: 'PRIVATE', message: 'Bad text: Your credit balance is too low' }, ''],
  ]) {
    proxy.claude.respond = () => ({ status, body: { error }, headers: { 'x-should-retry': 'false' } });
    const { raw } = await agent(proxy, { model: OPUS }).say('Fix the bug');
    expect([(await proxy.last()).attempts[0].error, raw]).toEqual([
      `the upstream answered ${status}${kept}`,
      expect.stringContaining(error.message),
    ]);
  }
  expect(JSON.stringify([await proxy.get('/tiergate/requests'), proxy.logged])).not.toContain('PRIVATE');
});
