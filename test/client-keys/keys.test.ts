import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createLogger } from '../../src/cli/logger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { createKeySecret } from '../../src/core/secret.ts';
import { rawDatabase } from '../store/fixtures.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { agent, chatWire, responsesWire, WIRES } from '../support/clients.ts';
import { verdict, withJudge } from '../support/judge.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { EDIT, FAILS, IN_APP, work } from '../support/work.ts';
import { addKey, caller, TOKEN, WITH_TOKEN } from './support.ts';

const modelsCalled = (proxy) => proxy.claude.calls.map(({ body }) => body.model);

describe('the command', () => {
  test('a key is made, changed, rotated and revoked under a running server, and its secret is kept nowhere', async () => {
    const proxy = await startProxy({ env: WITH_TOKEN });
    const keys = (...args) => runCli(['keys', ...args], { home: proxy.home });
    const json = async (...args) => JSON.parse((await keys(...args, '--json')).stdout);
    const say = (secret, model = 'opus') => agent(proxy, { model, headers: { 'x-api-key': secret } }).say('Hello');

    const { secret, ...made } = await json('create', 'ci', '--daily-usd', '5', '--tiers', 'cheap,sonnet');
    expect(made).toMatchObject({ name: 'ci', dailyUsd: 5, monthlyUsd: null, tiers: ['sonnet', 'cheap'] });
    expect(await json()).toEqual([made]);
    expect((await say(secret)).status).toBe(402);
    expect(await json('set', 'ci', '--tiers', 'all')).toEqual({ ...made, tiers: null });
    expect((await say(secret)).status).toBe(200);

    const rotated = (await keys('rotate', 'ci')).stdout.trim().split('\n').at(-1);
    expect([(await say(secret)).status, (await say(rotated)).status]).toEqual([401, 200]);
    expect((await caller(proxy, rotated).get('/tiergate/cost')).requests).toBe(2);

    await keys('revoke', 'ci');
    expect((await say(rotated)).status).toBe(401);
    const refused = await Promise.all([keys('create', 'ci'), keys('rotate', 'ci')]);
    expect(refused).toMatchObject(Array(2).fill({ code: 2, stdout: '', stderr: expect.stringContaining('revoked') }));

    const files = readdirSync(proxy.home, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
    const written = [
      ...files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')),
      ...proxy.logged,
      JSON.stringify(proxy.claude.calls),
    ].join();
    expect([written.includes(secret), written.includes(rotated)]).toEqual([false, false]);
  }, 30_000);

  test('wrong usage names the fix, and does not repeat a secret', async () => {
    const secret = createKeySecret();
    const cases = [
      [['revoke', secret], 'lower-case letters'],
      [['revoke', 'nobody'], 'keys list'],
      [['create', 'ci', '--tiers', 'haiku'], 'fable, opus, sonnet, cheap'],
    ];
    for (const [args, fix] of cases) {
      const { code, stderr } = await runCli(['keys', ...args]);
      expect([code, stderr.includes(secret), stderr]).toEqual([2, false, expect.stringContaining(fix)]);
    }
  }, 30_000);
});

describe('authentication', () => {
  test.each([
    ['a token', WITH_TOKEN, 401],
    ['no token', {}, 200],
  ])('with %s, a key works in every place, and a false one in none', async (_, env, keyless) => {
    const proxy = await startProxy({ env });
    const { secret } = await addKey(proxy, 'ci');
    const revoked = await addKey(proxy, 'old', { revokedAt: 1 });
    const statuses = async (text) => {
      const places = [{ authorization: `Bearer ${text}` }, { 'x-api-key': text }, { 'x-goog-api-key': text }];
      const replies = places.map((headers) => fetch(`${proxy.url}/v1/models`, { headers }));
      return (await Promise.all([...replies, fetch(`${proxy.url}/v1/models?key=${text}`)])).map(({ status }) => status);
    };
    expect(await statuses(secret)).toEqual(Array(4).fill(200));
    for (const wrong of [createKeySecret(), revoked.secret, secret.slice(0, -1), `"${secret}"`]) {
      expect(await statuses(wrong)).toEqual(Array(4).fill(401));
    }
    expect(await statuses('unused')).toEqual(Array(4).fill(keyless));
  });

  test('a store that cannot be asked gives a key 503, and is not asked about a keyless caller', async () => {
    const proxy = await startProxy();
    const ci = await addKey(proxy, 'ci');
    const database = rawDatabase(join(proxy.home, 'tiergate.db'));
    database.exec('ALTER TABLE keys RENAME TO hidden');
    const reply = await ci.request('/v1/models');
    expect([reply.status, (await caller(proxy).request('/v1/models')).status]).toEqual([503, 200]);
    expect(reply.text).not.toContain(proxy.home);
    database.exec('ALTER TABLE hidden RENAME TO keys');
    database.close();
    expect((await ci.request('/v1/models')).status).toBe(200);
  });

  test("forwarding passes on a client's own token, but never a client key", async () => {
    const proxy = await startProxy({
      env: ({ host }) => ({ UPSTREAM_OPENAI_URL: `${host}/v1` }),
      openai: { apiKey: null },
    });
    for (const { headers } of [caller(proxy, 'sk-their-own'), await addKey(proxy, 'ci')]) {
      await agent(proxy, { wire: chatWire, model: SMALL, headers }).say('Hello');
    }
    expect(proxy.host.calls.map(({ headers }) => headers.authorization)).toEqual(['Bearer sk-their-own', undefined]);
  });

  test('the log hides client keys and the webhook', () => {
    const webhook = 'http://127.0.0.1:1/hooks/private-path';
    const config = loadConfig({ env: { TIERGATE_HOME: scratchHome(), TIERGATE_BUDGET_WEBHOOK: webhook } });
    const lines = [];
    createLogger(config, { write: (line) => lines.push(JSON.parse(line).msg) }).warn(`${createKeySecret()} ${webhook}`);
    expect(lines).toEqual(['[redacted] [redacted]']);
  });
});

describe('isolation', () => {
  test('a key sees its own records, cost and budgets, and the operator sees all', async () => {
    const proxy = await startProxy({ env: WITH_TOKEN });
    const [a, b] = [await addKey(proxy, 'a', { daily: 5e9 }), await addKey(proxy, 'b', { daily: 1 })];
    const operator = caller(proxy, TOKEN);
    const statuses = [];
    for (const { headers } of [a, b, operator]) {
      const client = agent(proxy, { headers: { ...headers, 'x-tiergate-conversation': 'same' } });
      statuses.push((await client.say('Hello')).status);
    }
    expect(statuses).toEqual([200, 402, 200]);

    const owners = async (who, query = '') => (await who.get(`/tiergate/requests?${query}`)).map(({ key }) => key);
    expect(await owners(a, 'conversation=same')).toEqual(['a']);
    expect(await owners(operator)).toEqual([undefined, 'b', 'a']);
    expect(await owners(operator, 'keyName=b')).toEqual(['b']);
    expect(await b.get('/tiergate/cost')).toMatchObject({ totalUsd: 0, requests: 1 });
    for (const path of ['/health', '/tiergate/cost']) {
      expect((await a.get(path)).budgets).toMatchObject([{ scope: 'key:daily', limitUsd: 5 }]);
    }
    for (const report of ['cost', 'requests', 'status', 'spark']) {
      expect((await b.request(`/tiergate/${report}?keyName=a&workspace=x`)).status).toBe(403);
    }
  });

  test('the same session, workspace and words share no route and no work state', async () => {
    const proxy = await startProxy();
    const [a, b, keyless] = [await addKey(proxy, 'a'), await addKey(proxy, 'b'), caller(proxy)];
    const clientOf = ({ headers }) =>
      agent(proxy, { headers: { ...headers, ...IN_APP, 'x-tiergate-conversation': 'same' } });
    await work(proxy.claude, clientOf(a), 'Fix the bug', [EDIT, FAILS]);
    const edits = async (who, workspace = '/srv/app') =>
      (await who.get(`/tiergate/status?workspace=${encodeURIComponent(workspace)}`)).mutationGeneration;
    expect([await edits(a), await edits(b), await edits(keyless)]).toEqual([1, 0, 0]);
    expect([await edits(keyless, '\0key/a//srv/app'), await edits(b, '\0key/a//srv/app')]).toEqual([0, 0]);
    expect((await keyless.request('/tiergate/status?keyName=a&workspace=/srv/app')).status).toBe(403);

    const planner = clientOf(a);
    await planner.say('Plan this: move our sessions to Redis');
    const tiers = [];
    for (const who of [b, keyless, a]) {
      const follower = clientOf(who);
      follower.history = [...planner.history];
      tiers.push((await follower.say('and?')).header('tier'));
    }
    expect(tiers).toEqual(['sonnet', 'sonnet', 'fable']);
  });

  test('kept thinking and stored responses go back only to their key', async () => {
    const proxy = await startProxy();
    const [a, b] = [await addKey(proxy, 'a'), await addKey(proxy, 'b')];
    const first = agent(proxy, { wire: chatWire, model: 'opus', headers: a.headers });
    await first.say('Fix the bug');
    const post = ({ headers }, body) =>
      proxy.post('/v1/responses', { model: 'auto', input: 'Hi', ...body }, { headers });
    const { id } = await (await post(a, {})).json();
    const seen = [];
    for (const who of [b, caller(proxy), a]) {
      const next = agent(proxy, { ...first.options, headers: who.headers });
      next.history = [...first.history];
      await next.say('Go on');
      seen.push([proxy.claude.calls.at(-1).thinkingRead, (await post(who, { previous_response_id: id })).status]);
    }
    expect(seen).toEqual([
      [0, 400],
      [0, 400],
      [1, 200],
    ]);
  });

  test('each key pays for its own verdicts, and one without the cheap tier gets none', async () => {
    const proxy = await startProxy({ settings: { routing: { judge: true } } });
    const [a, b, c] = [
      await addKey(proxy, 'a'),
      await addKey(proxy, 'b'),
      await addKey(proxy, 'c', { tiers: ['opus'] }),
    ];
    proxy.claude.respond = withJudge(() => verdict('execute'));
    for (const { headers } of [a, a, b, c]) await agent(proxy, { headers }).say('zxqv blorp');
    const judged = (await proxy.get('/tiergate/requests')).filter(({ rule }) => rule === 'judge');
    expect(judged.map(({ key }) => key)).toEqual(['b', 'a']);
  });
});

describe('allowed tiers', () => {
  test('plain words do not lead out of them', async () => {
    const proxy = await startProxy();
    const { headers } = await addKey(proxy, 'ci', { tiers: ['sonnet', 'cheap'] });
    expect((await agent(proxy, { headers }).say('Fix the crash. Use opus for this.')).model).toBe(SONNET);
    expect((await proxy.last()).reasons).toContain(
      'the message asks for the opus tier, which is not allowed for this key',
    );
  });

  test('routing and every fallback stay in them', async () => {
    const proxy = await startProxy();
    const ci = await addKey(proxy, 'ci', { tiers: ['sonnet', 'cheap'] });
    const plan = () => agent(proxy, { headers: ci.headers, body: { fallbacks: 'default' } }).say('Plan this: a cache');
    expect((await plan()).model).toBe(SONNET);
    expect((await proxy.last()).reasons).toContain('the fable tier is not allowed for this key');
    expect(proxy.claude.calls[0].body).not.toHaveProperty('fallbacks');
    proxy.claude.next({ status: 529 }, { status: 529 }, { refuse: true });
    expect([(await plan()).status, (await plan()).stop]).toEqual([529, 'refusal']);
    expect(new Set(modelsCalled(proxy))).toEqual(new Set([SONNET]));
    const listed = (await ci.get('/v1/models')).data.map(({ id }) => id);
    expect(listed.toSorted()).toEqual(['auto', 'claude-auto', 'sonnet', 'cheap', SONNET, HAIKU].toSorted());
  });

  test('a step down for the budget passes over a tier that is not allowed', async () => {
    const proxy = await startProxy({ settings: { budgets: { tierDailyUsd: { fable: 0.0001 } } } });
    const { headers } = await addKey(proxy, 'ci', { tiers: ['fable', 'sonnet'] });
    await agent(proxy, { headers }).say('Plan this: move our sessions to Redis');
    expect(modelsCalled(proxy)).toEqual([SONNET]);
  });

  test.each(WIRES)('a pin outside them stops a $name agent', async (wire) => {
    const proxy = await startProxy();
    const { headers } = await addKey(proxy, 'ci', { tiers: ['sonnet'] });
    const say = (model, words = 'Hello') => agent(proxy, { wire, model, headers }).say(words);
    for (const answer of [await say('opus'), await say(FABLE), await say(SMALL), await say('auto', 'tier:opus Hi')]) {
      expect([answer.status, answer.headers.get('x-should-retry')]).toEqual([
        wire === responsesWire ? 400 : 402,
        'false',
      ]);
      expect(answer.raw).toContain('its tiers are sonnet');
    }
    await say(SONNET);
    expect([modelsCalled(proxy), proxy.host.calls]).toEqual([[SONNET], []]);
  });

  test('so does a tool that consults a model outside them', async () => {
    const proxy = await startProxy();
    const { headers } = await addKey(proxy, 'ci', { tiers: ['sonnet'] });
    const tools = [{ type: 'advisor_20260301', name: 'advisor', model: OPUS }];
    expect((await agent(proxy, { headers, body: { tools } }).say('Hello')).status).toBe(402);
  });
});
