// The proxy in front of a real llama.cpp server, over each API that both speak. The server's own counters are the
// reference for usage and for the cache.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { runCli, scratchHome } from '../test/support/cli.ts';
import { agent, CLIENTS, messagesWire, WIRES } from '../test/support/clients.ts';
import { HAIKU, startProxy } from '../test/support/proxy.ts';
import { CALL_OPENING, writeTinyModel } from './llama.model.ts';

const CONTEXT = 8192;
const MAX_OUTPUT = 24;
const PRICES = { input: 1, output: 10, cacheRead: 0.1 };
const SHORT = { model: 'cheap', system: 'Be brief. '.repeat(40) };
const PAINT = {
  name: 'paint',
  description: 'Paint.',
  parameters: {
    type: 'object',
    properties: { colour: { type: 'string', enum: ['red'] } },
    required: ['colour'],
    additionalProperties: false,
  },
};
/** What makes each agent compact. The Gemini dialect has no such cue, and passes the server's message on. */
const OVERFLOW_CUES = {
  messages: '"prompt is too long',
  chat: 'context_length_exceeded',
  responses: 'context_length_exceeded',
  gemini: 'exceeds the available context size',
};
const PROVIDERS = {
  Chat: (url) => ({ like: 'llamacpp', baseUrl: `${url}/v1` }),
  Messages: (url) => ({ api: 'anthropic', baseUrl: url }),
  Responses: (url) => ({ api: 'openai-responses', baseUrl: `${url}/v1` }),
};

const folder = mkdtempSync(join(tmpdir(), 'tiergate-llama-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function startLlama(name, biases) {
  const file = join(folder, `${name}.gguf`);
  writeTinyModel(file, biases);
  const flags = `--alias tiny --host 127.0.0.1 --port 0 --ctx-size ${CONTEXT} --parallel 1 --threads 1 --metrics --offline`;
  const child = spawn(process.env.LLAMA_SERVER, ['--model', file, ...flags.split(' ')], { env: { HOME: folder } });
  const closed = once(child, 'close');
  afterAll(() => child.kill('SIGKILL') && closed);
  let log = '';
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        log += text;
        const found = /listening on (\S+)\s/.exec(log);
        if (found) resolve(found[1]);
      });
    }
    closed.then(() => reject(new Error(`llama-server ended:\n${log}`)), reject);
  });
  async function readCounters() {
    const text = await (await fetch(`${url}/metrics`)).text();
    const read = (name) => Number(new RegExp(`^llamacpp:${name} (.*)`, 'm').exec(text)[1]);
    return {
      computed: read('prompt_tokens_total'),
      written: read('tokens_predicted_total'),
      steps: read('n_decode_total'),
      busy: read('requests_processing'),
    };
  }
  return { url, readCounters, readLog: () => log };
}

const writer = await startLlama('writer');
// These open a call at once, and the server's grammar decides the rest. There, a comma starts one more call.
const caller = await startLlama('caller', { [CALL_OPENING]: 8, ',': -3 });
const repeater = await startLlama('repeater', { [CALL_OPENING]: 8, ',': -1 });

function startInFront(api, llama, model = {}, settings = {}) {
  // The shipped provider is the Chat one. Over another API, the model has to state what its template cannot take.
  const limits = api === 'Chat' ? {} : { systemMessages: false };
  return startProxy({
    settings: {
      providers: { host: PROVIDERS[api](llama.url) },
      models: {
        tiny: { provider: 'host', context: CONTEXT, maxOutput: MAX_OUTPUT, prices: PRICES, ...limits, ...model },
      },
      tiers: { cheap: 'tiny' },
      ...settings,
    },
  });
}

describe.each(Object.keys(PROVIDERS))('over %s', (api) => {
  const start = (...args) => startInFront(api, ...args);

  test.each(CLIENTS)('text, usage, cost and the cache: $label', async ({ wire, stream }) => {
    const proxy = await start(writer);
    const client = agent(proxy, { ...SHORT, wire, stream });
    const usages = [];
    for (const words of ['Name a colour, s’il vous plaît', 'And another']) {
      const before = await writer.readCounters();
      const answer = await client.say(words);
      expect([answer.error, answer.stop, answer.model]).toEqual([undefined, 'length', 'tiny']);
      expect(answer.text).toMatch(new RegExp(`^[a-z]{${MAX_OUTPUT}}$`));
      const [after, record] = [await writer.readCounters(), await proxy.last()];
      expect(record.attempts).toHaveLength(1);
      const { usage } = record.attempts[0];
      expect(usage).toMatchObject({ input: after.computed - before.computed, output: after.written - before.written });
      const bill = Object.entries(PRICES).reduce((sum, [kind, price]) => sum + (usage[kind] * price) / 1e6, 0);
      expect(record.costUsd).toBeCloseTo(bill, 9);
      usages.push(usage);
    }
    expect(usages[1].cacheRead).toBeGreaterThanOrEqual(usages[0].input + usages[0].cacheRead);
  });

  test.each(CLIENTS)('a tool call and its result: $label', async ({ wire, stream }) => {
    const proxy = await start(caller, { maxOutput: 200 });
    const client = agent(proxy, { ...SHORT, wire, stream, tools: [PAINT] });
    for (const answer of [await client.say('Paint it'), await client.report()]) {
      expect([answer.error, answer.stop]).toEqual([undefined, 'calls']);
      expect(answer.calls.map(({ name, json }) => [name, JSON.parse(json)])).toEqual([['paint', { colour: 'red' }]]);
    }
  });

  test.each(CLIENTS)('several calls, until the output limit: $label', async ({ wire, stream }) => {
    const proxy = await start(repeater, { maxOutput: 145 });
    const answer = await agent(proxy, { ...SHORT, wire, stream, tools: [PAINT] }).say('Paint it');
    expect([answer.error, answer.model]).toEqual([undefined, 'tiny']);
    expect(answer.calls.length).toBeGreaterThan(1);
    for (const { json } of answer.calls) expect(JSON.parse(json)).toEqual({ colour: 'red' });
  });

  test('a system message in mid-conversation', async () => {
    const client = agent(await start(writer), SHORT);
    await client.say('Name a colour');
    client.type('And another').history.push({ role: 'system', content: 'Answer in French.' });
    expect(await client.send()).toMatchObject({ error: undefined, stop: 'length' });
  });

  test.each([true, false])('a client that leaves stops the server, and is charged (streamed: %s)', async (stream) => {
    const proxy = await start(writer, { maxOutput: 6000 });
    const before = await writer.readCounters();
    const leave = new AbortController();
    const client = agent(proxy, { ...SHORT, stream, tools: [] }).type('Write a book');
    const reading = client.request(leave.signal).then((response) => response.text());
    const countSteps = async () => (await writer.readCounters()).steps - before.steps;
    await expect.poll(countSteps, { interval: 5, timeout: 20_000 }).toBeGreaterThan(100);
    leave.abort();
    await expect(reading).rejects.toThrow('aborted');
    await expect.poll(writer.readCounters, { timeout: 20_000 }).toMatchObject({ busy: 0 });
    expect(await countSteps()).toBeLessThan(5000);
    await expect.poll(proxy.last).toMatchObject({ outcome: 'aborted' });
    expect((await proxy.last()).costUsd).toBeGreaterThan(0);
    expect((await proxy.get('/health')).budgets[0].heldUsd).toBe(0);
  });

  // At one token a character, this fits by the proxy's estimate, so it is the server that refuses it.
  const TOO_LONG = 'the same word '.repeat(CONTEXT / 13);

  test.each(WIRES)('an overflow reaches a pinned $name client as one', async (wire) => {
    const proxy = await start(writer);
    const answer = await agent(proxy, { ...SHORT, wire }).say(TOO_LONG);
    expect(answer.raw).toMatch(OVERFLOW_CUES[wire.name]);
    expect(await proxy.last()).toMatchObject({ costUsd: 0, attempts: [{ model: 'tiny' }] });
  });

  test('an overflow moves a routed request to a larger model', async () => {
    const extraRules = [{ tier: 'cheap' }];
    const proxy = await start(writer, {}, { routing: { extraRules } });
    const answer = await agent(proxy, { ...SHORT, wire: messagesWire, model: 'auto' }).say(TOO_LONG);
    expect([answer.error, answer.model]).toEqual([undefined, HAIKU]);
    expect((await proxy.last()).attempts.map(({ model }) => model)).toEqual(['tiny', HAIKU]);
  });
});

test.each([
  { type: 'string', pattern: '\\S' },
  { type: 'string', pattern: '^\\d+$' },
  { type: 'string', maxLength: 2000 },
  { type: 'array', items: true, maxItems: 5000 },
  { type: 'array', prefixItems: [{ type: 'string' }], items: false },
  { anyOf: [true, { type: 'string' }] },
  { $ref: '#' },
  true,
])('a tool whose schema has %j compiles into the server’s grammar', async (extra) => {
  const tools = [
    PAINT,
    { name: 'other', description: 'Other.', parameters: { type: 'object', properties: { extra } } },
  ];
  const logged = caller.readLog().length;
  const answer = await agent(await startInFront('Chat', caller), { ...SHORT, tools }).say('Paint it');
  expect([answer.status, answer.error]).toEqual([200, undefined]);
  await expect.poll(() => caller.readLog().slice(logged)).toContain('stop processing');
  expect(caller.readLog().slice(logged)).not.toContain('failed to parse grammar');
});

test("models check finds a context that is larger than the server's", async () => {
  const settings = {
    providers: { llamacpp: { baseUrl: `${writer.url}/v1` } },
    models: { tiny: { provider: 'llamacpp', context: 2 * CONTEXT } },
  };
  const { stdout } = await runCli(['models', 'check', '--json'], { home: scratchHome(JSON.stringify(settings)) });
  expect(JSON.parse(stdout).providers.find(({ provider }) => provider === 'llamacpp').differences).toEqual([
    { model: 'tiny', field: 'context', catalogue: 2 * CONTEXT, provider: CONTEXT, status: 'fail' },
  ]);
});
