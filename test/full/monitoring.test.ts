import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connectToRemote } from '../../src/adviser/remote-sender.ts';
import { createLogger } from '../../src/cli/logger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { createGatewaySender } from '../../src/gateway/in-process.ts';
import { openServices } from '../../src/gateway/services.ts';
import { planTracing } from '../../src/monitoring/trace-plan.ts';
import { scrape } from '../monitoring/scrape.ts';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { agent, promptSize } from '../support/clients.ts';
import { FABLE, OPUS, startProxy } from '../support/proxy.ts';
import { gate, soon } from '../support/wait.ts';

const ID = 'x-tiergate-request-id';
const HELLO = { model: 'sonnet', max_tokens: 100, messages: [{ role: 'user', content: 'hello' }] };

/** With a status of 0 it never answers. */
async function startCollector(status = 200) {
  const posts = [];
  const server = createServer(async (incoming, response) => {
    posts.push({ path: incoming.url, headers: incoming.headers, body: await buffer(incoming) });
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = `http://127.0.0.1:${server.address().port}`;
  const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  const spans = () =>
    posts
      .flatMap(({ body }) => JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans))
      .map((span) => ({ ...span, attributes: plain(span.attributes) }));
  const env = {
    OTEL_SERVICE_NAME: 'tiergate',
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  return { url, posts, spans, env, close };
}

describe('metrics', () => {
  test('only the operator reads them, and keys are counted by name', async () => {
    const proxy = await startProxy({ env: { TIERGATE_PROXY_AUTH_TOKEN: 'the-operators-token' } });
    const { secret } = JSON.parse((await runCli(['keys', 'create', 'ci', '--json'], { home: proxy.home })).stdout);
    const as = (token) => ({ authorization: `Bearer ${token}` });
    await agent(proxy, { headers: as(secret) }).say('Fix the failing test');
    const statusFor = async (headers) => (await fetch(`${proxy.url}/metrics`, { headers })).status;
    expect([await statusFor({}), await statusFor(as(secret))]).toEqual([401, 403]);
    const { sum } = await scrape(proxy, as('the-operators-token'));
    expect(sum('key_cost_usd_total', { key: 'ci' })).toBeCloseTo(proxy.claude.billedUsd(), 8);
    expect(sum('turned_away_total')).toBe(2);
  });

  // Each wait is a sleep that the request must contain, so a slow machine cannot make it look shorter.
  const WAIT_MS = 400;
  async function waitedMs(proxy) {
    await soon(async () => expect((await scrape(proxy)).sum('requests_in_flight')).toBe(0));
    const { sum } = await scrape(proxy);
    expect(sum('overhead_seconds_sum')).toBeGreaterThan(0);
    return 1000 * (sum('request_duration_seconds_sum') - sum('overhead_seconds_sum')) + 10;
  }

  test("an upstream's silence and the pause before a retry are no overhead", async () => {
    const proxy = await startProxy({ clock: { retryMs: WAIT_MS } });
    proxy.claude.next({ status: 500, delayMs: WAIT_MS }, { text: 'hi', stallAfter: 'content', stallMs: WAIT_MS });
    await agent(proxy).say('Fix the failing test');
    expect(await waitedMs(proxy)).toBeGreaterThan(2.8 * WAIT_MS);
    const { sum } = await scrape(proxy);
    expect(1000 * sum('first_content_seconds_sum')).toBeGreaterThan(1.9 * WAIT_MS);
    expect(sum('first_content_seconds_sum')).toBeLessThan(sum('request_duration_seconds_sum') - WAIT_MS / 2000);
  });

  test('a slow upload is no overhead', async () => {
    const proxy = await startProxy();
    const sending = request(`${proxy.url}/v1/messages`, { method: 'POST', headers: { expect: '100-continue' } });
    await once(sending, 'continue');
    await sleep(WAIT_MS);
    await buffer((await once(sending.end(JSON.stringify(HELLO)), 'response'))[0]);
    expect(await waitedMs(proxy)).toBeGreaterThan(0.8 * WAIT_MS);
  });

  test("a wait in the budget's queue is no overhead", async () => {
    const proxy = await startProxy({ settings: { budgets: { dailyUsd: 2 } } });
    const { open, opened } = gate();
    proxy.claude.next({ delayMs: opened });
    const ask = () => proxy.post('/v1/messages', { ...HELLO, max_tokens: 128_000 }).then((reply) => reply.text());
    const answers = Promise.all([ask(), ask()]);
    await soon(async () =>
      expect([proxy.claude.calls.length, (await scrape(proxy)).sum('requests_in_flight')]).toEqual([1, 2]),
    );
    await sleep(2 * WAIT_MS);
    open();
    await answers;
    expect(await waitedMs(proxy)).toBeGreaterThan(3.5 * WAIT_MS);
  });
});

describe('traces', () => {
  test("a request and its attempts are spans in the caller's trace, with no prompt, answer or key", async () => {
    const collector = await startCollector();
    const proxy = await startProxy({ env: { ...collector.env, TIERGATE_PROXY_AUTH_TOKEN: 'secret-token' } });
    const [traceId, parentId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
    const headers = { 'x-api-key': 'secret-token', traceparent: `00-${traceId}-${parentId}-01` };
    proxy.claude.next({ status: 500, error: 'secret-quote' }, { refuse: true }, { text: 'secret-answer' });
    const answer = await agent(proxy, { headers }).say('Plan this: secret-prompt');
    await agent(proxy, { headers: { ...headers, traceparent: `00-${traceId}-${parentId}-00` } }).say('not sampled');
    await proxy.restart();

    const [failed, refused, served, whole, ...more] = collector.spans();
    expect(more).toEqual([]);
    expect(whole).toMatchObject({ name: 'POST /v1/messages', kind: 2, traceId, parentSpanId: parentId });
    expect(whole.attributes).toMatchObject({
      'tiergate.request.id': answer.header('request-id'),
      'tiergate.fallback': 'refusal',
      'http.response.status_code': 200,
    });
    for (const span of [failed, refused, served]) {
      expect(span).toMatchObject({ kind: 3, traceId, parentSpanId: whole.spanId });
      expect(BigInt(span.startTimeUnixNano) > BigInt(whole.startTimeUnixNano)).toBe(true);
      expect(BigInt(span.endTimeUnixNano) < BigInt(whole.endTimeUnixNano)).toBe(true);
    }
    expect(failed).toMatchObject({ name: `chat ${FABLE}`, status: { code: 2 }, attributes: { 'error.type': '500' } });
    expect(refused.attributes['gen_ai.response.finish_reasons']).toEqual({ values: [{ stringValue: 'refusal' }] });
    expect(served.attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'anthropic',
      'gen_ai.request.model': OPUS,
      'gen_ai.response.model': OPUS,
      'gen_ai.usage.input_tokens': promptSize(proxy.claude.calls[2]),
      'gen_ai.usage.output_tokens': proxy.claude.calls[2].usage.output_tokens,
      'gen_ai.usage.cache_write.input_tokens': proxy.claude.calls[2].usage.cache_creation_input_tokens,
    });
    expect(collector.posts.map(({ body }) => body).join()).not.toMatch(/secret-|sk-test|Plan this|coding agent/);
    expect(proxy.claude.calls[0].headers.traceparent).toBeUndefined();
  });

  test("tracing.endpoint gets protobuf, and never the headers meant for another program's collector", async () => {
    const [ours, theirs] = [await startCollector(), await startCollector()];
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: theirs.url, OTEL_EXPORTER_OTLP_HEADERS: 'x-team=their-secret' };
    const home = scratchHome(`tracing: { enabled: true, endpoint: "${ours.url}" }`);
    const server = await serveCli({ home, env });
    const reply = await fetch(`${server.url}/v1/messages`, { method: 'POST', body: JSON.stringify(HELLO) });
    server.child.kill('SIGTERM');
    await server.exited;
    expect(theirs.posts).toEqual([]);
    expect(ours.posts).toMatchObject([{ path: '/v1/traces', headers: { 'content-type': 'application/x-protobuf' } }]);
    expect(ours.posts[0].headers['x-team']).toBeUndefined();
    expect(ours.posts[0].body.includes(reply.headers.get(ID))).toBe(true);
  });

  test('the standard variables for headers and the resource are followed', async () => {
    const collector = await startCollector();
    const more = { OTEL_EXPORTER_OTLP_HEADERS: 'x-team=ours', OTEL_RESOURCE_ATTRIBUTES: 'region=north' };
    const proxy = await startProxy({ env: { ...collector.env, ...more, OTEL_SERVICE_NAME: 'tiergate-2' } });
    await agent(proxy).say('hello');
    await proxy.restart();
    expect(collector.posts[0].headers['x-team']).toBe('ours');
    expect(String(collector.posts[0].body)).toMatch(/"tiergate-2".*"north"|"north".*"tiergate-2"/);
  });

  test.each([
    ['off', {}],
    ['off', { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1', OTEL_TRACES_EXPORTER: 'otlp' }],
    ['off', { OTEL_SERVICE_NAME: 'claude-code', OTEL_RESOURCE_ATTRIBUTES: 'service.name=tiergate' }],
    ['off', { OTEL_SERVICE_NAME: 'tiergate', OTEL_SDK_DISABLED: 'TRUE' }],
    ['off', { OTEL_SERVICE_NAME: 'tiergate', OTEL_TRACES_EXPORTER: 'none' }],
    ['off', { OTEL_SERVICE_NAME: 'tiergate', TIERGATE_TRACING: 'false' }],
    ['on', { OTEL_RESOURCE_ATTRIBUTES: 'a=b, service.name=tiergate' }],
    ['on', { TIERGATE_TRACING: 'true' }],
    ['on', { TIERGATE_TRACING_ENDPOINT: 'http://127.0.0.1:1', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }],
    ['unusable', { TIERGATE_TRACING: 'true', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }],
    ['unusable', { TIERGATE_TRACING: 'true', OTEL_EXPORTER_OTLP_ENDPOINT: 'localhost:4318' }],
  ])('they are %s with %j', (state, env) => {
    expect(planTracing(loadConfig({ env: { TIERGATE_HOME: scratchHome(), ...env } }).tracing).state).toBe(state);
  });

  test.each([
    ['is silent', 0],
    ['is overloaded', 503],
    ['has gone', undefined],
  ])('a collector that %s holds up neither requests nor the exit', async (_, status) => {
    const collector = await startCollector(status);
    if (status === undefined) collector.close();
    // Left to itself, the exporter would outlast the test.
    const patient = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_SCHEDULE_DELAY: '1' };
    const server = await serveCli({ env: { ...collector.env, ...patient } });
    for (let n = 0; n < 3; n++) {
      const reply = await fetch(`${server.url}/v1/messages`, { method: 'POST', body: JSON.stringify(HELLO) });
      expect(reply.status).toBe(200);
    }
    if (status !== undefined) await soon(() => expect(collector.posts).not.toEqual([]));
    server.child.kill('SIGTERM');
    expect((await server.exited).code).toBe(0);
    // It has five retries to make.
    expect(collector.posts.length).toBeLessThan(6);
  });

  test('a collector that refuses the spans is reported once', async () => {
    const collector = await startCollector(401);
    const proxy = await startProxy({ env: { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '1' } });
    for (const count of [1, 2]) {
      await agent(proxy).say('hello');
      await soon(() => expect(collector.posts.length).toBeGreaterThanOrEqual(count));
    }
    await proxy.restart();
    expect(proxy.logged.filter((line) => /Traces did not reach 127.0.0.1:\d+ \(401\)/.test(line))).toHaveLength(1);
  });
});

describe('one request id', () => {
  const idsIn = (logged) => logged.map((line) => JSON.parse(line).id);
  const spanIds = (collector) => collector.spans().map(({ attributes }) => attributes['tiergate.request.id']);

  test('is in the header, the log, the span and any record, however the request ends', async () => {
    const collector = await startCollector();
    const proxy = await startProxy({ env: collector.env, settings: { budgets: { tierDailyUsd: { fable: 0 } } } });
    const post = (body, init?) => proxy.post('/v1/messages', body, init);
    proxy.claude.next({}, { status: 400 }, { text: 'half', cut: true });
    const recorded = [
      await post(HELLO),
      await post(HELLO),
      await post({ ...HELLO, stream: true }),
      await post({ ...HELLO, model: FABLE }),
    ];
    const turnedAway = [
      await post('{'),
      await post({ model: 'auto' }),
      await post(HELLO, { headers: { origin: 'http://127.0.0.1:1' } }),
      await post(HELLO, { headers: { 'x-api-key': 'tiergate-key-0' } }),
      await proxy.post('/nothing', HELLO),
    ];
    const all = [...recorded, ...turnedAway];
    await Promise.all(all.map((reply) => reply.text()));
    expect(all.map(({ status }) => status)).toEqual([200, 400, 200, 402, 400, 400, 403, 401, 404]);
    await proxy.restart();

    const idsOf = (replies) => new Set(replies.map(({ headers }) => headers.get(ID)));
    expect(idsOf(all).size).toBe(all.length);
    expect(new Set(idsIn(proxy.logged))).toEqual(idsOf(all));
    expect(new Set(spanIds(collector))).toEqual(idsOf(all));
    expect(new Set((await proxy.get('/tiergate/requests')).map(({ id }) => id))).toEqual(idsOf(recorded));
  });

  test("and so for a workflow's calls, in its own process or through a run's proxy", async () => {
    const collector = await startCollector();
    const proxy = await startProxy();
    const upstream = { TIERGATE_ANTHROPIC_BASE_URL: proxy.claude.url, ANTHROPIC_API_KEY: 'sk-test-anthropic' };
    const config = loadConfig({ env: { TIERGATE_HOME: scratchHome(), ...upstream, ...collector.env } });
    const logged = [];
    const services = await openServices(config, createLogger(config, { write: (line) => logged.push(line) }));
    const caller = { stage: 'plan', headers: {}, signal: new AbortController().signal };
    const idFrom = async (send, body) => (await send(JSON.stringify(body))).headers.get(ID);

    const ids = [
      await idFrom(createGatewaySender(services, caller), HELLO),
      await idFrom(createGatewaySender(services, caller), {}),
    ];
    const relayed = await idFrom(connectToRemote(services, { url: proxy.url, token: 'unused' }).sender(caller), HELLO);
    expect((await services.store.requests({ limit: 5 })).map(({ id }) => id)).toEqual([ids[0]]);
    await services.close();
    expect(idsIn(logged)).toEqual(ids);
    expect(spanIds(collector)).toEqual([ids[0], ids[0], ids[1]]);
    expect(relayed).toBe((await proxy.last()).id);
  });

  test('is on the warnings of a request whose store fails', async () => {
    const proxy = await startProxy();
    const upstream = { TIERGATE_ANTHROPIC_BASE_URL: proxy.claude.url, ANTHROPIC_API_KEY: 'sk-test-anthropic' };
    const config = loadConfig({ env: { TIERGATE_HOME: scratchHome(), ...upstream } });
    const logged = [];
    const services = await openServices(config, createLogger(config, { write: (line) => logged.push(line) }));
    onTestFinished(() => services.close().catch(() => {}));
    await services.store.close();
    const send = createGatewaySender(services, { stage: 'plan', headers: {}, signal: new AbortController().signal });
    const reply = await send(JSON.stringify(HELLO));
    expect(reply.status).toBe(503);
    expect(logged.length).toBeGreaterThan(2);
    expect(new Set(idsIn(logged))).toEqual(new Set([reply.headers.get(ID)]));
  });
});
