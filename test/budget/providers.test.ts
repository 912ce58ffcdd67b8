// The bill of a Chat host: its output limit, its rates, and the figures that it reports.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ensure } from '../support/checks.ts';
import { agent, chatWire } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

const ask = (proxy, body = {}, model = SMALL) => agent(proxy, { wire: chatWire, model, body }).say('Go');
const limitsSent = (proxy) =>
  proxy.host.calls.splice(0).map(({ body }) => body.max_tokens ?? body.max_completion_tokens);
const forwarding = ({ host }) => ({ UPSTREAM_OPENAI_URL: `${host}/v1` });
/** $0.03 and $0.0012 at the simulator's prices. */
const USAGE = { prompt_tokens: 100_000, completion_tokens: 1000 };
const USUAL_USD = 0.0312;

describe('a request with no output limit', () => {
  test.each([1, 3])('is sent the limit that was held, with n = %i', async (n) => {
    const prices = { input: 1, output: 15 };
    const settings = { budgets: { dailyUsd: 1 }, models: { [SMALL]: { prices } } };
    const proxy = await startProxy({ settings, openai: { prices } });
    proxy.host.next({ usage: { completion_tokens: 100_000 } });
    await ask(proxy, { n });
    expect(limitsSent(proxy)).toEqual([16_000]);
    expect(proxy.host.billedUsd() * n).toBeLessThan(1);
  });

  test('leaves room for the prompt in a small context', async () => {
    const proxy = await startProxy({ settings: { models: { [SMALL]: { context: 8192 } } } });
    await ask(proxy);
    expect(limitsSent(proxy)[0]).toSatisfy((limit) => limit > 6000 && limit < 8000);
  });

  const fitsContext = ({ max_tokens = 0 }) =>
    ensure(max_tokens < 8192, `This model's maximum context length is 8192 tokens. You requested ${max_tokens}.`);

  test.each([
    ['takes it', {}, [128_000], [128_000]],
    ['has a lower one', { maxOutput: 8192 }, [128_000, undefined], [undefined]],
    ['has a small context', { check: fitsContext }, [128_000, undefined], [undefined]],
    ['knows only the other field', { maxTokensField: 'max_completion_tokens' }, [128_000, 128_000], [128_000]],
  ])('is forwarded to an unlisted model that %s', async (_, host, first, later) => {
    const proxy = await startProxy({ env: forwarding, openai: { apiKey: null, ...host } });
    for (const expected of [first, later]) {
      expect((await ask(proxy, {}, 'unlisted-1')).text).toBe('ok');
      expect(limitsSent(proxy)).toEqual(expected);
      expect((await proxy.last()).attempts).toHaveLength(1);
    }
  });

  test.each([
    '`max_tokens` must be greater than `thinking.budget_tokens`',
    "Invalid 'max_tokens': integer below minimum value",
    'max_tokens must be at least 32000 for this model',
  ])('never goes without it to a host that wants a higher one: %s', async (error) => {
    const proxy = await startProxy();
    proxy.host.next({ status: 400, error });
    expect((await ask(proxy)).status).toBe(400);
    await ask(proxy);
    expect(limitsSent(proxy)).toEqual([expect.any(Number), expect.any(Number)]);
  });

  const overRateLimit = (status, requested) => ({
    status,
    error: `Request too large for model small-1 on tokens per minute (TPM): Limit 8000, Requested ${requested}.`,
  });

  test.each([413, 429])("gets a limit that fits in the provider's tokens for a minute, after a %i", async (status) => {
    const proxy = await startProxy({ env: forwarding, openai: { apiKey: null } });
    proxy.host.next(overRateLimit(status, 130_000));
    expect((await ask(proxy, {}, 'unlisted-1')).text).toBe('ok');
    expect(limitsSent(proxy)).toEqual([128_000, 3000]);
  });

  test("gets the provider's error if its prompt alone is over the tokens for a minute", async () => {
    const proxy = await startProxy({ env: forwarding, openai: { apiKey: null } });
    proxy.host.next(overRateLimit(413, 137_000));
    expect((await ask(proxy, {}, 'unlisted-1')).status).toBe(413);
    expect(limitsSent(proxy)).toEqual([128_000]);
  });

  test('still gets its limit after a prompt that was simply too long', async () => {
    const proxy = await startProxy({ env: forwarding, openai: { apiKey: null } });
    const overflow = { status: 400, error: "This model's maximum context length is 8192 tokens." };
    proxy.host.next(overflow, overflow);
    expect((await ask(proxy, {}, 'unlisted-1')).status).toBe(400);
    await ask(proxy, {}, 'unlisted-1');
    expect(limitsSent(proxy)).toEqual([128_000, undefined, 128_000]);
  });
});

describe('a service tier', () => {
  const likeOpenAI = { providers: { host: { like: 'openai' } } };

  test.each([
    ['priority', undefined, 2],
    ['ultrafast', undefined, 6],
    ['flex', undefined, 0.5],
    ['priority', 'default', 1],
    [undefined, 'priority', 2],
  ])('that is asked as %s and served as %s costs %d times the price', async (asked, served, factor) => {
    const proxy = await startProxy({ settings: likeOpenAI, openai: { serviceTier: served } });
    proxy.host.next({ usage: USAGE });
    await ask(proxy, { service_tier: asked });
    expect(proxy.host.billedUsd()).toBeCloseTo(USUAL_USD * factor, 9);
    expect((await proxy.last()).costUsd).toBeCloseTo(USUAL_USD * factor, 9);
  });

  test('that the reply gives an unknown name is priced as it was asked', async () => {
    const proxy = await startProxy({ settings: likeOpenAI, openai: { serviceTier: 'auto' } });
    proxy.host.next({ usage: USAGE });
    await ask(proxy, { service_tier: 'priority' });
    expect((await proxy.last()).costUsd).toBeCloseTo(USUAL_USD * 2, 9);
  });

  test.each([
    ['the client', {}, { service_tier: 'priority' }],
    ['the settings', { providers: { host: { extraBody: { service_tier: 'priority' } } } }, {}],
    ["OpenAI's project", likeOpenAI, {}],
  ])('that %s chose is held', async (_, settings, body) => {
    const proxy = await startProxy({
      settings: { ...settings, budgets: { dailyUsd: 0.03 } },
      openai: { serviceTier: 'priority' },
    });
    proxy.host.next({ usage: { completion_tokens: 16_000 } });
    expect((await ask(proxy, body)).status).toBe(200);
    expect(proxy.host.billedUsd()).toBeLessThan(0.03);
  });

  test('that any other provider chose once is held from then on', async () => {
    const proxy = await startProxy({ settings: { budgets: { dailyUsd: 0.03 } }, openai: { serviceTier: 'priority' } });
    proxy.host.next({}, { usage: { completion_tokens: 16_000 } });
    await ask(proxy);
    await ask(proxy);
    expect(proxy.host.billedUsd()).toBeLessThan(0.03);
  });
});

test.each([
  ['openrouter', 0.04, 0.04],
  ['openrouter', 0, USUAL_USD],
  ['openrouter', -1, USUAL_USD],
  ['openrouter', 1e-9, USUAL_USD],
  ['openrouter', 1e10, USUAL_USD],
  [undefined, 0, USUAL_USD],
  [undefined, 0.3, USUAL_USD],
])('a host like %s that reports a cost of %d is charged $%d', async (like, cost, usd) => {
  const proxy = await startProxy({ settings: { providers: { host: { like } } } });
  proxy.host.next({ usage: { ...USAGE, cost } });
  await ask(proxy);
  expect((await proxy.last()).costUsd).toBeCloseTo(usd, 9);
});

test.each([
  [SMALL, { prompt_tokens: 9e8 }],
  [SMALL, { prompt_tokens: 50, prompt_tokens_details: { cache_write_tokens: 9e8 } }],
  [SONNET, { input_tokens: 9e8 }],
  [SONNET, { server_tool_use: { web_search_requests: 9e8 } }],
  [SONNET, { iterations: [{ type: 'message', input_tokens: 5, output_tokens: 9e8 }] }],
])('an absurd count from %s is replaced by an estimate: %j', async (model, usage) => {
  const proxy = await startProxy();
  proxy[model === SMALL ? 'host' : 'claude'].next({ usage });
  await ask(proxy, {}, model);
  const [{ costUsd, estimated }] = (await proxy.last()).attempts;
  expect([costUsd > 0, costUsd < 0.01, estimated]).toEqual([true, true, true]);
});

test('a large number of searches is charged as reported', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ usage: { server_tool_use: { web_search_requests: 1000 } } });
  await ask(proxy, {}, SONNET);
  expect((await proxy.last()).costUsd).toBeCloseTo(10, 1);
});

test.each([
  ['2026-12-23T02:00:00Z', 1],
  ['2026-12-23T09:59:00Z', 1],
  ['2026-12-23T04:30:00Z', 0.5],
  ['2026-12-23T15:00:00Z', 0.5],
  ['2026-12-26T02:00:00Z', 0.5],
])('DeepSeek at %s costs %d times its peak price', async (time, factor) => {
  const proxy = await startProxy({
    env: { DEEPSEEK_API_KEY: 'sk-test-openai' },
    clock: { now: () => Date.parse(time) },
  });
  const settings = { providers: { deepseek: { baseUrl: proxy.host.url } } };
  await proxy.restart(() => writeFileSync(join(proxy.home, 'tiergate.yaml'), JSON.stringify(settings)));
  proxy.host.next({ usage: USAGE });
  await ask(proxy, {}, 'deepseek-flash');
  expect((await proxy.last()).costUsd).toBeCloseTo(USUAL_USD * factor, 9);
});

test.each([
  ['gpt-5.6', true],
  ['gpt-6-luna', true],
  ['gpt-5.5', false],
])('after 20 minutes, whether %s has the prompt cached is %s', async (model, cached) => {
  let now = Date.parse('2026-12-23T12:00:00Z');
  const settings = { models: { [model]: { provider: 'host', prices: { input: 1, output: 1, cacheRead: 0.1 } } } };
  const proxy = await startProxy({ settings, clock: { now: () => now } });
  const client = agent(proxy, { wire: chatWire, model });
  await client.say('word '.repeat(8000));
  now += 20 * 60_000;
  proxy.host.next({ usage: null });
  await client.say('Go on');
  expect((await proxy.last()).attempts[0].usage.cacheRead > 0).toBe(cached);
});
