import { once } from 'node:events';
import { createServer, request } from 'node:http';
import supertest from 'supertest';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compileContract, createApp } from '../../src/index.ts';
import { scratchHome } from '../support/cli.ts';
import { agent, CLIENTS, chatWire, messagesWire, WIRES } from '../support/clients.ts';
import { FABLE, SMALL, startProxy } from '../support/proxy.ts';

const HELLO = { model: 'auto', max_tokens: 10, messages: [{ role: 'user', content: 'Hello' }] };

describe.each([messagesWire, chatWire])('bad input in $name', (wire) => {
  test.each([
    ['broken JSON', '{"messages": [secret', 400, 'not valid JSON'],
    ['no body', '', 400, 'not valid JSON'],
    ['not an object', '[]', 400, 'one JSON object'],
    ['no messages', { model: 'auto' }, 400, '`messages` is missing'],
    ['an empty history', { messages: [] }, 400, 'at least one message'],
    ['a wrong role', { messages: [{ role: 'robot', content: 'x' }] }, 400, '`messages.0.role`'],
    ['wrong content', { messages: [{ role: 'user', content: 7 }] }, 400, '`messages.0.content` is 7'],
    ['a null block', { messages: [{ role: 'user', content: [null] }] }, 400, '`messages.0.content.0` is null'],
    ['a wrong limit', { ...HELLO, max_tokens: -1 }, 400, '`max_tokens`'],
    ['wrong tools', { ...HELLO, tools: {} }, 400, '`tools`'],
    ['deep nesting', `{"messages":${'['.repeat(400_000)}`, 400, 'nested more than 200'],
    ['too many messages', { messages: Array(100_001).fill(0) }, 400, 'over the limit of 100000'],
    ['a body over the limit', { ...HELLO, system: 'x'.repeat(1_000_000) }, 413, 'server.maxBodyBytes'],
  ])('%s', async (_, body, status, words) => {
    const proxy = await startProxy({ settings: { server: { maxBodyBytes: 1_000_000 } } });
    const response = await supertest(proxy.url).post(wire.path('auto', false)).type('json').send(body);
    const reply = response.body;
    expect([response.status, reply.error.message]).toEqual([status, expect.stringContaining(words)]);
    expect(wire === chatWire ? 'param' in reply.error : reply.type === 'error').toBe(true);
    expect(proxy.claude.calls).toEqual([]);
    expect(proxy.logged.join()).not.toContain('secret');
    expect((await agent(proxy, { wire }).say('Hello')).stop).toBe('done');
  });
});

test('a body of unknown length is stopped at the limit', async () => {
  const proxy = await startProxy({ settings: { server: { maxBodyBytes: 2000 } } });
  const sending = request(`${proxy.url}/v1/messages`, { method: 'POST' });
  sending.write('x'.repeat(3000));
  const [response] = await once(sending, 'response');
  sending.destroy();
  expect(response.statusCode).toBe(413);
});

test('half a surrogate pair does not end a conversation', async () => {
  const proxy = await startProxy();
  await agent(proxy).say('Fix \ud83d and \\ud83d');
  expect(proxy.claude.calls[0].body.messages[0].content[0].text).toBe('Fix \ufffd and \\ud83d');
});

test('an unknown route says how base URLs end', async () => {
  const response = await supertest((await startProxy()).url)
    .post('/v1/v1/messages')
    .send(HELLO);
  expect([response.status, response.body]).toMatchObject([404, { type: 'error', error: { type: 'not_found_error' } }]);
});

describe('guards', () => {
  test.each([
    ['POST', { origin: 'https://site.example', 'content-type': 'text/plain' }],
    ['OPTIONS', { origin: 'https://site.example', 'access-control-request-method': 'POST' }],
    ['POST', { origin: 'null' }],
    ['POST', { origin: 'http://localhost:1' }],
    ['POST', { host: 'localhost.site.example' }],
    // A page that points its own name at tiergate, or at a reverse proxy that rewrites Host.
    ['POST', { host: 'site.example', origin: 'http://site.example', 'sec-fetch-site': 'same-origin' }],
    ['POST', { origin: 'https://site.example', 'sec-fetch-site': 'same-origin' }],
  ])('%s with %o gets 403', async (method, headers) => {
    const proxy = await startProxy();
    const reply = await supertest(proxy.url)
      [method.toLowerCase()]('/v1/messages')
      .set(headers)
      .send(method === 'POST' ? JSON.stringify(HELLO) : undefined);
    expect([reply.status, reply.headers['access-control-allow-origin'], proxy.claude.calls]).toEqual([
      403,
      undefined,
      [],
    ]);
  });

  test.each(['localhost:8080', '[::1]:8080', '127.0.0.1'])('the Host %s works', async (host) => {
    await supertest((await startProxy()).url)
      .get('/health')
      .set({ host })
      .expect(200);
  });

  test('behind a reverse proxy, the token lets our own page in under any Host, and no other page', async () => {
    const token = { TIERGATE_PROXY_AUTH_TOKEN: 'team-token' };
    const front = { TIERGATE_TRUST_PROXY_TLS_TERMINATION: 'true' };
    const [both, ...halves] = await Promise.all(
      [{ ...token, ...front }, token, front].map((env) => startProxy({ env })),
    );
    const status = async ({ url }, host, site, secret = 'team-token') => {
      const headers = { host, origin: 'https://gate.example:8443', 'sec-fetch-site': site, 'x-api-key': secret };
      return (await supertest(url).post('/tiergate/route').set(headers).send({ text: 'Hi' })).status;
    };
    for (const host of ['127.0.0.1:8080', 'gate.example', 'tiergate:8080']) {
      expect([await status(both, host, 'same-origin'), await status(both, host, 'same-origin', 'wrong')]).toEqual([
        200, 401,
      ]);
      for (const site of ['same-site', 'cross-site', '']) expect(await status(both, host, site)).toBe(403);
    }
    for (const half of halves) expect(await status(half, 'gate.example:8443', 'same-origin')).toBe(403);
  });

  test('one origin can be allowed', async () => {
    const origin = 'https://app.example';
    const proxy = await startProxy({ env: { TIERGATE_CORS_ORIGIN: origin } });
    const preflight = await supertest(proxy.url).options('/v1/messages').set({ origin });
    const reply = await supertest(proxy.url).post('/v1/messages').set({ origin }).send(HELLO);
    expect([preflight, reply].map(({ status, headers }) => [status, headers['access-control-allow-origin']])).toEqual([
      [204, origin],
      [200, origin],
    ]);
  });

  test('with a token set, only its holder is served or sees any detail', async () => {
    const proxy = await startProxy({ env: { TIERGATE_PROXY_AUTH_TOKEN: 'team-token' } });
    const status = async (headers) => (await supertest(proxy.url).post('/v1/messages').set(headers).send(HELLO)).status;
    expect([await status({}), await status({ 'x-api-key': 'wrong-token' })]).toEqual([401, 401]);
    expect([await status({ 'x-api-key': 'team-token' }), await status({ authorization: 'Bearer team-token' })]).toEqual(
      [200, 200],
    );
    await supertest(proxy.url).get('/tiergate/cost').expect(401);
    const { body: summary } = await supertest(proxy.url).get('/health');
    expect(summary).toEqual({ status: 'ok', mode: 'live', version: expect.any(String) });
    const { body: detail } = await supertest(proxy.url).get('/v1/health').set('x-api-key', 'team-token');
    expect(detail).toMatchObject({ store: { ok: true }, budgets: [{ scope: 'daily', limitUsd: 50 }] });
    expect(JSON.stringify([proxy.logged, proxy.claude.calls.map(({ headers }) => headers)])).not.toMatch(
      /team-token|wrong-token/,
    );
  });

  test('a subscription login is refused, and no key is billed in its place', async () => {
    const proxy = await startProxy();
    const answer = await agent(proxy, { headers: { authorization: 'Bearer sk-ant-oat01-made-up' } }).say('Hello');
    expect([answer.status, answer.error, proxy.claude.calls]).toEqual([
      402,
      expect.stringContaining('subscription'),
      [],
    ]);
  });

  test('a request that comes back to the proxy is refused', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}`;
    const app = await createApp({
      env: { TIERGATE_HOME: scratchHome(), ANTHROPIC_API_KEY: 'made-up', TIERGATE_ANTHROPIC_BASE_URL: url },
    });
    server.on('request', app.listener);
    onTestFinished(() => app.close().then(() => void server.close()));
    const reply = await supertest(url).post('/v1/messages').send(HELLO);
    expect([reply.status, reply.text]).toEqual([400, expect.stringContaining('came back to tiergate')]);
  });
});

describe('preview mode', () => {
  const env = { ANTHROPIC_API_KEY: undefined, HOST_KEY: undefined };

  test.each(CLIENTS)('$label: says where the request would have gone', async ({ wire, stream }) => {
    const proxy = await startProxy({ env });
    const answer = await agent(proxy, { wire, stream }).say('Plan this');
    expect(answer.stop).toBe('done');
    expect(answer.text).toMatch(/no model was called.*claude-fable-5-2.*ANTHROPIC_API_KEY/s);
    expect([proxy.claude.calls, (await proxy.last()).outcome, (await proxy.get('/health')).mode]).toEqual([
      [],
      'preview',
      'preview',
    ]);
  });

  test('a Chat reply carries the routing', async () => {
    const answer = await agent(await startProxy({ env }), { wire: chatWire, stream: false }).say('Plan this');
    expect(JSON.parse(answer.raw)).toMatchObject({
      previewMode: true,
      fableEnriched: true,
      routing: { selectedSkill: 'plan', tier: 'fable', model: FABLE, nextSkills: expect.arrayContaining(['execute']) },
    });
  });
});

describe('forwarding mode', () => {
  const forwarding = (more = {}, settings = {}) =>
    startProxy({ settings, env: ({ host }) => ({ UPSTREAM_OPENAI_URL: `${host}/v1/chat/completions`, ...more }) });
  const headers = { authorization: 'Bearer sk-test-openai' };

  test.each(WIRES)("$name: keeps the client's model and token, and adds the contract", async (wire) => {
    const proxy = await forwarding();
    expect(await agent(proxy, { wire, headers, model: 'my-model' }).say('Plan this')).toMatchObject({
      text: 'ok',
      model: 'my-model',
    });
    expect(proxy.host.calls[0].path).toBe('/v1/chat/completions');
    expect(proxy.host.calls[0].body.messages[0].content).toContain('Skill contract: plan');
    expect((await proxy.last()).attempts).toMatchObject([{ model: 'my-model', estimated: true }]);
  });

  test('configured tiers apply, and an upstream token replaces the client’s', async () => {
    const proxy = await forwarding(
      { FABLE_UPSTREAM_AUTH_TOKEN: 'sk-test-openai' },
      { tiers: { fable: 'big-1', sonnet: SMALL } },
    );
    const ask = async (text) =>
      (await agent(proxy, { wire: chatWire, headers: { authorization: 'Bearer other' } }).say(text)).model;
    expect([await ask('Plan this'), await ask('Fix the crash')]).toEqual(['big-1', SMALL]);
  });

  test("the proxy's own token is never passed on", async () => {
    const proxy = await forwarding({ TIERGATE_PROXY_AUTH_TOKEN: 'sk-test-openai' });
    await agent(proxy, { wire: chatWire, headers }).say('Hello');
    expect(proxy.host.calls[0].headers.authorization).toBeUndefined();
  });

  test.each([418, 200])("the upstream's status %i, content type and reply come back as they are", async (status) => {
    const proxy = await forwarding();
    proxy.host.respond = () => ({ status, body: 'short and stout', headers: { 'content-type': 'text/plain' } });
    const response = await supertest(proxy.url).post('/chat/completions').set(headers).send(HELLO);
    expect([response.status, response.headers['content-type'], response.text]).toEqual([
      status,
      'text/plain',
      'short and stout',
    ]);
    expect(proxy.host.calls).toHaveLength(1);
  });
});

test('the reporting routes answer, and name what is wrong with a question', async () => {
  const proxy = await startProxy();
  const api = supertest(proxy.url);
  const { body } = await api.post('/tiergate/route').send({ text: 'Plan this' });
  expect(body).toMatchObject({ tier: 'fable', rule: 'decision' });
  await api.post('/tiergate/route').send({ text: 1 }).expect(400);
  for (const path of ['/tiergate/cost?since=whenever', '/tiergate/requests?limit=lots']) {
    await api.get(path).expect(400);
  }
});

test('the package compiles a contract', () => {
  const options = { env: { TIERGATE_HOME: scratchHome() } };
  expect(compileContract('review', options)).toMatch(/after the last edit.*Skill contract: review/s);
  expect(() => compileContract('nonsense', options)).toThrow(/no skill "nonsense"/);
});
