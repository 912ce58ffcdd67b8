import Anthropic from '@anthropic-ai/sdk';
import { OpenRouter } from '@openrouter/sdk';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agent, SYSTEM, WIRES } from '../support/clients.ts';
import { HOSTS } from '../support/openai/hosts.ts';
import { OPENROUTER_KEY, startOpenRouter } from '../support/openrouter.ts';
import { startProxy } from '../support/proxy.ts';
import { startOpenAI } from '../support/simulators.ts';

const READ = { calls: [{ name: 'read', input: { path: 'a.ts' } }] };
const system = SYSTEM.repeat(6);

async function closing(starting) {
  const simulator = await starting;
  onTestFinished(() => simulator.close());
  return simulator;
}

async function startOnOpenRouter(upstream, settings) {
  const providers = { openrouter: { baseUrl: `${upstream.url}/api/v1` } };
  return startProxy({ settings: { providers, ...settings }, env: { OPENROUTER_API_KEY: OPENROUTER_KEY } });
}

async function twoSteps(upstream, proxy, options) {
  upstream.next(READ, { text: 'Done.' });
  const conversation = agent(proxy, { system, ...options });
  await conversation.say('Fix the parser in a.ts');
  expect((await conversation.report()).text).toBe('Done.');
  expect(upstream.rejections).toEqual([]);
  return upstream.calls.slice(-2);
}

describe.each(WIRES)('through OpenRouter, for a $name client', (wire) => {
  test("Claude reads its history from the cache, and the record has OpenRouter's bill", async () => {
    const upstream = await closing(startOpenRouter());
    const proxy = await startOnOpenRouter(upstream, { use: 'openrouter' });
    const [first, second] = await twoSteps(upstream, proxy, { wire });
    expect(second.body.model).toBe('anthropic/claude-sonnet-5.6');
    expect(second.usage.cache_read_input_tokens).toBeGreaterThan(0.9 * first.usage.cache_creation_input_tokens);
    expect(first.usage.cache_creation_input_tokens).toBeGreaterThan(4000);
    expect(second.headers['x-session-id']).toMatch(/^[0-9a-f]{32}$/);
    expect(second.headers['x-session-id']).toBe(first.headers['x-session-id']);
    expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(upstream.billedUsd(), 8);
    expect(proxy.claude.calls).toEqual([]);
  });

  test.each([
    ['qwen/qwen3.8-flash', true],
    ['moonshotai/kimi-k2.6', false],
  ])('%s is cached over Chat, with markers: %s', async (model, isMarked) => {
    const upstream = await closing(startOpenAI({ ...HOSTS.openrouter, apiKey: OPENROUTER_KEY }));
    const proxy = await startOnOpenRouter(upstream, { tiers: { cheap: model } });
    const [first, second] = await twoSteps(upstream, proxy, { wire, model: 'cheap' });
    expect(second.usage.prompt_tokens_details.cached_tokens).toBeGreaterThan(first.usage.prompt_tokens - 128);
    expect(second.text.includes('cache_control')).toBe(isMarked);
  });
});

describe('the simulators', () => {
  const messages = [{ role: 'user' as const, content: 'Hello' }];

  test("serve Anthropic's SDK, which is what OpenRouter's Messages endpoint is for", async () => {
    const upstream = await closing(startOpenRouter({ respond: () => ({ text: 'Hi.' }) }));
    const client = new Anthropic({ baseURL: `${upstream.url}/api`, apiKey: null, authToken: OPENROUTER_KEY });
    const stream = client.messages.stream({ model: 'anthropic/claude-opus-5.6', max_tokens: 500, messages });
    expect(await stream.finalText()).toBe('Hi.');
  });

  test("serve OpenRouter's own SDK over Chat", async () => {
    const options = { ...HOSTS.openrouter, apiKey: OPENROUTER_KEY, respond: () => ({ text: 'Hi.' }) };
    const upstream = await closing(startOpenAI(options));
    const client = new OpenRouter({ serverURL: `${upstream.url}/api/v1`, apiKey: OPENROUTER_KEY });
    const chatRequest = { model: 'qwen/qwen3.8-flash', messages, cacheControl: { type: 'ephemeral' } };
    const whole = await client.chat.send({ chatRequest });
    expect(whole).toMatchObject({ choices: [{ message: { content: 'Hi.' } }], usage: { cost: upstream.billedUsd() } });
    let text = '';
    for await (const chunk of await client.chat.send({ chatRequest: { ...chatRequest, stream: true } })) {
      text += chunk.choices[0]?.delta.content ?? '';
    }
    expect(text).toBe('Hi.');
  });
});
