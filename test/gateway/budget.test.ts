import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { NOON, setUp } from '../budget/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent, CLIENTS, chatWire, eventsOf, WIRES } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { soon } from '../support/wait.ts';

const capped = (dailyUsd, more = {}) => ({ settings: { budgets: { dailyUsd, timezone: 'Asia/Tokyo', ...more } } });

describe.each(CLIENTS)('$label', ({ wire, stream }) => {
  test('a spent budget stops the request, saying how to go on', async () => {
    const proxy = await startProxy(capped(1));
    proxy.claude.next({ usage: { input_tokens: 500_000, output_tokens: 10 } });
    const client = agent(proxy, { wire, stream });
    await client.say('Fix the bug');
    const stopped = await client.say('Fix the other bug');
    if (wire.name === 'responses' && stream) expect(stopped.raw).toMatch(/response.failed.*"code":"invalid_prompt"/s);
    else expect([stopped.status, stopped.headers.get('x-should-retry')]).toEqual([402, 'false']);
    for (const part of ['$1.00 of the $1.00', 'Asia/Tokyo', 'budgets.dailyUsd', 'tiergate budget add']) {
      expect(stopped.error).toContain(part);
    }
    expect(proxy.claude.calls).toHaveLength(1);
    expect(await proxy.last()).toMatchObject({ outcome: 'blocked', costUsd: 0 });
  });

  test.each([SONNET, SMALL])('an answer from %s that a lowered limit cut short says so', async (model) => {
    const proxy = await startProxy(capped(model === SMALL ? 0.01 : 0.1));
    proxy[model === SMALL ? 'host' : 'claude'].next({ text: 'word '.repeat(5000) });
    const answer = await agent(proxy, { wire, stream, model }).say('Fix the bug');
    expect(answer.stop).toBe('length');
    expect(answer.text).toMatch(/^word .*cut this answer short at 4096 tokens, because the budget/s);
  });
});

test('`budget add` lets a running server go on at once', async () => {
  const proxy = await startProxy(capped(0.0001));
  const client = agent(proxy, { model: OPUS });
  expect((await client.say('Fix the bug')).status).toBe(402);
  expect((await runCli(['budget', 'add', '5'], { home: proxy.home })).code).toBe(0);
  expect((await client.send()).stop).toBe('done');
});

test('a routed request steps down a tier before it stops; a pinned one does not', async () => {
  const proxy = await startProxy(capped(0.02));
  const routed = await agent(proxy).say('Plan this');
  expect([routed.model, routed.header('fallback')]).toEqual([HAIKU, 'budget']);
  expect((await agent(proxy, { model: FABLE }).say('Plan this')).status).toBe(402);
});

test("Opus is used while Fable's cap is spent, and Fable again the next day", async () => {
  let now = Date.parse('2026-12-25T03:00:00Z');
  const proxy = await startProxy({ ...capped(50, { tierDailyUsd: { fable: 1 } }), clock: { now: () => now } });
  proxy.claude.next({ usage: { input_tokens: 125_000, output_tokens: 0 } });
  const plan = async (n, model) => agent(proxy, { model }).say(`Plan part ${n}`);
  expect((await plan(1)).model).toBe(FABLE);
  expect((await plan(2)).model).toBe(OPUS);
  expect((await proxy.last()).reasons).toContain(`${OPUS} is the fallback for ${FABLE} (budget)`);
  expect((await plan(3, FABLE)).error).toContain('budgets.tierDailyUsd.fable');
  now += 86_400_000;
  expect((await plan(4)).model).toBe(FABLE);
});

test('a stream that waits for its turn is kept alive, for longer than an upstream may be silent', async () => {
  const settings = { budgets: { dailyUsd: 5 }, server: { upstreamTimeoutMs: 1000 } };
  const proxy = await startProxy({ settings, clock: { keepAliveMs: 20, now: () => NOON } });
  const elsewhere = await setUp({ daily: 5e9 }, { path: join(proxy.home, 'tiergate.db') });
  const hold = await elsewhere.reserve({ maxOutput: 100_000 });
  const response = await agent(proxy, { model: OPUS }).type('Fix the bug').request();
  const chunks = [];
  const reading = response.body.pipeTo(new WritableStream({ write: (chunk) => void chunks.push(chunk) }));
  const read = () => Buffer.concat(chunks).toString();
  // Pings are at least 20 ms apart, so this many outlast the limit on silence.
  await soon(() => expect(read().split('event: ping').length).toBeGreaterThan(80));
  expect(proxy.claude.calls).toEqual([]);
  await hold.settle(0);
  await reading;
  expect(WIRES[0].readStream(eventsOf(read())).stop).toBe('done');
});

test('a clock that jumps either way under a request loses no spend and frees no hold', async () => {
  const today = Date.parse('2026-12-25T03:00:00Z');
  let now = today;
  const proxy = await startProxy({ ...capped(50), clock: { now: () => now } });
  const daily = async () => (await proxy.get('/health')).budgets[0];
  for (const [index, days] of [400, -400].entries()) {
    const gate = new AbortController();
    proxy.claude.next({ delayMs: once(gate.signal, 'abort') });
    const answer = agent(proxy).say(`Fix bug ${days}`);
    await soon(() => expect(proxy.claude.calls).toHaveLength(index + 1));
    const before = await daily();
    now = today + days * 86_400_000;
    expect(await daily()).toMatchObject({ spentUsd: 0, heldUsd: 0 });
    now = today;
    expect(await daily()).toEqual(before);
    now = today + days * 86_400_000;
    gate.abort();
    expect((await answer).stop).toBe('done');
    now = today;
    expect(await daily()).toMatchObject({ spentUsd: proxy.claude.billedUsd(), heldUsd: 0 });
  }
});

test('parallel requests never pass the cap, also after a restart', async () => {
  const models = { [SONNET]: { prices: { input: 10, output: 50 } } };
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 1 }, models } });
  proxy.claude.respond = () => ({ delayMs: 30, usage: { input_tokens: 0, output_tokens: 4000 } });
  const burst = () =>
    Promise.all(
      Array.from({ length: 20 }, () =>
        agent(proxy, { model: SONNET, system: 'x', tools: [], body: { max_tokens: 4000 } }).say('Go'),
      ),
    );
  const statuses = (await burst()).map(({ status }) => status);
  await proxy.restart();
  await burst();
  expect(statuses.toSorted()).toEqual([...Array(4).fill(200), ...Array(16).fill(402)]);
  expect((await proxy.get('/tiergate/cost')).totalUsd).toBe(0.8);
});

test('requests that ask for much and use little wait their turn, and are all served', async () => {
  const proxy = await startProxy(capped(5));
  proxy.claude.respond = () => ({ delayMs: 10 });
  const ask = (n) => agent(proxy, { model: OPUS, body: { max_tokens: 128_000 } }).say(`Fix bug ${n}`);
  const answers = await Promise.all(Array.from({ length: 12 }, (_, n) => ask(n)));
  expect(new Set(answers.map(({ stop }) => stop))).toEqual(new Set(['done']));
  expect(new Set(proxy.claude.calls.map(({ body }) => body.max_tokens))).toEqual(new Set([128_000]));
});

test("the day turns in the budget's own zone", async () => {
  let now = Date.parse('2026-12-25T14:59:00Z');
  const proxy = await startProxy({ ...capped(1), clock: { now: () => now } });
  proxy.claude.next({ usage: { input_tokens: 500_000, output_tokens: 10 } });
  const ask = async () => (await agent(proxy).say('Fix the bug')).status;
  await ask();
  now += 59_000;
  expect(await ask()).toBe(402);
  await proxy.restart(() => {
    now += 2000;
  });
  expect(await ask()).toBe(200);
});

test.each([true, false])(
  'cache tokens are charged once, and shown inside the prompt (streamed: %s)',
  async (stream) => {
    const prices = { input: 10, output: 50, cacheRead: 1 };
    const proxy = await startProxy({ settings: { models: { [SONNET]: { prices } } } });
    proxy.claude.next({
      usage: { input_tokens: 100, cache_read_input_tokens: 9000, cache_creation_input_tokens: 900, output_tokens: 200 },
    });
    const body = stream ? { stream_options: { include_usage: true } } : {};
    const { raw } = await agent(proxy, { wire: chatWire, stream, body }).say('Fix the bug');
    expect(raw).toContain('"prompt_tokens":10000,"completion_tokens":200,"total_tokens":10200');
    expect(raw).toContain('"cached_tokens":9000');
    expect((await proxy.last()).costUsd).toBe(0.03125);
  },
);

test('a lost usage figure or an unknown price is an estimate, never zero', async () => {
  const proxy = await startProxy({ anthropic: { aliases: { 'claude-opus-9': OPUS } } });
  proxy.host.next({ usage: null });
  for (const model of [SMALL, 'claude-opus-9']) {
    expect((await agent(proxy, { model }).say('Fix the bug')).stop).toBe('done');
    const [attempt] = (await proxy.last()).attempts;
    expect(attempt).toMatchObject({ model, estimated: true });
    expect(attempt.costUsd).toBeGreaterThan(0);
  }
});
