// Failures that look like answers, refusals, and what each costs.
import { request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, eventsOf, geminiWire, responsesWire, WIRES } from '../support/clients.ts';
import { callBlock, chunk, DONE, messageEnd, messageStart, textBlock, usageChunk } from '../support/frames.ts';
import { sentTo } from '../support/histories.ts';
import { FABLE, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { soon } from '../support/wait.ts';

const html = { body: '<html><body>Sign in to the network</body></html>', headers: { 'content-type': 'text/html' } };
const opening = chunk({ role: 'assistant', content: '' });
const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
const call = (name, json) => chunk({ tool_calls: [{ index: 0, id: 'x', function: { name, arguments: json } }] });

test.each([
  ...[SONNET, SMALL].flatMap((model) => [
    [model, 'nothing', { body: '' }],
    [model, 'a web page', html],
    [model, 'an empty object', { body: {} }],
    [model, 'an error for a body', { body: overloaded }],
    [model, 'only a terminator', { frames: [model === SMALL ? DONE : { type: 'message_stop' }] }],
  ]),
  [SONNET, 'an error after its opening', { frames: [messageStart(), { type: 'ping' }, overloaded] }],
  [SONNET, 'no stop reason', { frames: [messageStart(), ...messageEnd(null)] }],
  [SONNET, 'no opening', { frames: [...textBlock(0, 'Hi'), ...messageEnd('end_turn')] }],
  [
    SONNET,
    'half a call',
    { frames: [messageStart(), ...callBlock(0, '{"pa').slice(0, -1), ...messageEnd('tool_use')] },
  ],
  [SMALL, 'an opening and a terminator', { frames: [opening, DONE] }],
  [SMALL, 'an error chunk', { frames: [opening, { error: { code: 502, message: 'Down' } }, DONE] }],
  [SMALL, 'a flat error chunk', { frames: [opening, { object: 'error', message: 'Down' }, chunk({}, 'stop'), DONE] }],
  [SMALL, 'an error for a finish', { frames: [opening, chunk({}, 'error'), DONE] }],
  [SMALL, 'half a call and no finish', { frames: [opening, call('bash', '{"command":"ma'), DONE] }],
  [SMALL, 'a call with no name', { frames: [opening, call('', '{}'), chunk({}, 'tool_calls'), DONE] }],
])('a 200 from %s with %s is a failure, and the fallback answers', async (model, _, reply) => {
  const proxy = await startProxy({ settings: { tiers: { sonnet: model } }, clock: { retryMs: 0 } });
  for (const wire of WIRES) {
    (model === SMALL ? proxy.host : proxy.claude).next(reply, reply);
    const answer = await agent(proxy, { wire, headers: { 'x-tiergate-conversation': wire.name } }).say('Fix the bug');
    expect(answer).toMatchObject({ text: 'ok', calls: [], stop: 'done', error: undefined, model: OPUS });
    expect(answer.raw).not.toContain(model);
    expect((await proxy.last()).attempts.map(({ outcome }) => outcome)).toEqual(['failed', 'failed', 'ok']);
    // An answer in between keeps the model from being rested.
    await agent(proxy, { model }).say('Hello');
  }
});

test('a ping that is not JSON does not end a stream', async () => {
  const proxy = await startProxy();
  proxy.host.next({ frames: [opening, 'event: ping\ndata: alive\n\n', chunk({ content: 'Hi' }, 'stop'), DONE] });
  expect(await agent(proxy, { wire: chatWire, model: SMALL }).say('Hello')).toMatchObject({ text: 'Hi', model: SMALL });
});

test('a request that comes a byte at a time keeps its characters', async () => {
  const proxy = await startProxy();
  const sending = request(`${proxy.url}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
  });
  const answered = new Promise((resolve) => sending.on('response', (response) => resolve(readText(response))));
  for (const byte of Buffer.from(JSON.stringify({ model: SMALL, messages: [chatWire.user('añ雪🙂')] }))) {
    sending.write(Buffer.of(byte));
    await setImmediate();
  }
  sending.end();
  await answered;
  expect(sentTo(proxy, 'host').messages.at(-1).content).toBe('añ雪🙂');
});

/** The prompt, the cached part of it and the output, as a client is told them. */
function usageSeen({ wire, stream }, raw) {
  const events = stream ? eventsOf(raw) : [JSON.parse(raw)];
  const usage = Object.assign(
    {},
    ...events.map((event) => (event.message ?? event.response ?? event).usage ?? event.usageMetadata),
  );
  if (wire === geminiWire) return [usage.promptTokenCount, usage.cachedContentTokenCount, usage.totalTokenCount];
  if (wire === chatWire) return [usage.prompt_tokens, usage.prompt_tokens_details?.cached_tokens, usage.total_tokens];
  if (wire === responsesWire) return [usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.total_tokens];
  const prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  return [prompt, usage.cache_read_input_tokens, prompt + usage.output_tokens];
}

describe('usage', () => {
  const prices = { input: 10, output: 50, cacheRead: 1, cacheWrite5m: 12.5, cacheWrite1h: 20 };
  const cached = {
    input_tokens: 100,
    cache_read_input_tokens: 9000,
    cache_creation_input_tokens: 900,
    output_tokens: 200,
  };
  const cache_creation = { ephemeral_5m_input_tokens: 4000, ephemeral_1h_input_tokens: 6000 };
  const long = { input_tokens: 10, output_tokens: 100, cache_creation_input_tokens: 10_000, cache_creation };

  test.each([
    ['claude-fable-5', cached, 0.03125, [10_000, 9000, 10_200]],
    [SONNET, cached, 0.03125, [10_000, 9000, 10_200]],
    ['claude-fable-5', long, 0.1751, [10_010, 0, 10_110]],
    [SONNET, long, 0.1751, [10_010, 0, 10_110]],
  ])('cached tokens are charged once, at their own price (%s, case %#)', async (model, usage, usd, seen) => {
    const proxy = await startProxy({ settings: { models: { [SONNET]: { prices } } } });
    proxy.claude.respond = () => ({ usage });
    for (const client of CLIENTS) {
      const body = client.wire === chatWire ? { stream_options: { include_usage: true } } : {};
      const { raw } = await agent(proxy, { ...client, model, body }).say('Go');
      expect([usageSeen(client, raw), (await proxy.last()).costUsd]).toEqual([seen, usd]);
    }
  });

  const counts = { prompt_tokens: 1000, completion_tokens: 100 };
  const hi = chunk({ content: 'Hi' });
  const stop = chunk({}, 'stop');
  test.each([
    ['on the finishing chunk', [hi, chunk({}, 'stop', { usage: counts })], 0.015],
    ['inside the choice', [hi, { ...stop, choices: [{ ...stop.choices[0], usage: counts }] }], 0.015],
    [
      'running on every chunk',
      [
        { ...hi, usage: { ...counts, completion_tokens: 60 } },
        { ...stop, usage: counts },
      ],
      0.015,
    ],
    [
      'followed by zeros',
      [hi, { ...stop, usage: counts }, usageChunk({ prompt_tokens: 0, completion_tokens: 0 })],
      0.015,
    ],
    [
      'with reasoning inside the output',
      [hi, stop, usageChunk({ ...counts, total_tokens: 1100, completion_tokens_details: { reasoning_tokens: 80 } })],
      0.015,
    ],
    ['with reasoning only in the total', [hi, stop, usageChunk({ ...counts, total_tokens: 1200 })], 0.02],
    [
      'with cached tokens in the details',
      [hi, stop, usageChunk({ ...counts, prompt_tokens_details: { cached_tokens: 900 } })],
      0.0069,
    ],
    ['with cache hits', [hi, stop, usageChunk({ ...counts, prompt_cache_hit_tokens: 900 })], 0.0069],
    ['with cached tokens at the top', [hi, stop, usageChunk({ ...counts, cached_tokens: 900 })], 0.0069],
  ])("a host's usage %s", async (_, frames, costUsd) => {
    const proxy = await startProxy({ settings: { models: { [SMALL]: { prices } } } });
    proxy.host.respond = () => ({ frames: [...frames, DONE] });
    for (const wire of WIRES) {
      expect(await agent(proxy, { wire, model: SMALL }).say('Go')).toMatchObject({ text: 'Hi', stop: 'done' });
      expect((await proxy.last()).attempts).toMatchObject([{ costUsd, estimated: false }]);
    }
  });

  test('a provider that reports zeros is estimated, not free', async () => {
    const proxy = await startProxy();
    proxy.host.next({ frames: [hi, stop, usageChunk({ prompt_tokens: 0, completion_tokens: 0 }), DONE] });
    await agent(proxy, { model: SMALL }).say('Go');
    const [{ estimated, costUsd }] = (await proxy.last()).attempts;
    expect([estimated, costUsd > 0]).toEqual([true, true]);
  });

  test("Claude's later figures replace the earlier ones, and a null keeps them", async () => {
    const proxy = await startProxy({ settings: { models: { [SONNET]: { prices } } } });
    const [early] = messageEnd(null, { output_tokens: 60 });
    const start = messageStart({ input_tokens: 1000, output_tokens: 1 });
    proxy.claude.next({
      frames: [
        start,
        ...textBlock(0, 'Hi'),
        early,
        ...messageEnd('end_turn', { input_tokens: null, output_tokens: 100 }),
      ],
    });
    await agent(proxy, { model: SONNET }).say('Go');
    expect((await proxy.last()).costUsd).toBe(0.015);
  });

  test('a stop costs the input that was reported and the text that was seen, in one record', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ text: 'word '.repeat(800), usage: { input_tokens: 2000 }, stallAfter: 'content' });
    const leaving = new AbortController();
    const response = await agent(proxy, { model: 'claude-fable-5' }).type('Go').request(leaving.signal);
    await response.body.getReader().read();
    leaving.abort();
    const record = { outcome: 'aborted', attempts: [{ estimated: true, costUsd: 0.13505 }] };
    await soon(async () => expect(await proxy.get('/tiergate/requests')).toMatchObject([record]));
  });
});

describe('refusals', () => {
  test('one with no details goes to the fallback, and does not count against the model', async () => {
    const proxy = await startProxy();
    for (const [index, { wire, stream }] of CLIENTS.entries()) {
      proxy.claude.next({ refuse: true, thinking: false });
      const answer = await agent(proxy, { wire, stream, headers: { 'x-tiergate-conversation': `c${index}` } }).say(
        'Plan this',
      );
      expect(answer).toMatchObject({ text: 'ok', model: OPUS });
      expect(await proxy.last()).toMatchObject({
        skill: 'plan',
        attempts: [{ outcome: 'refused', refusalCategory: null }, { outcome: 'ok' }],
      });
    }
    expect(proxy.claude.calls.map(({ body }) => body.model)).toEqual(CLIENTS.flatMap(() => [FABLE, OPUS]));
  });

  const cut = callBlock(1, '{"cmd":"make cl').slice(0, -1);
  test.each([
    [
      SONNET,
      'inside a block that never stops',
      [messageStart(), ...textBlock(0, 'Hi'), ...cut, ...messageEnd('refusal')],
    ],
    [SMALL, 'in the words of the model', [chunk({ content: 'Hi' }), chunk({ refusal: 'No.' }, 'stop'), DONE]],
    [
      SMALL,
      "in another vendor's word",
      [chunk({ content: 'Hi' }), call('bash', '{"cmd":"make cl'), chunk({}, 'SAFETY'), DONE],
    ],
  ])('one from %s %s ends the stream as a refusal', async (model, _, frames) => {
    const proxy = await startProxy();
    for (const [index, wire] of WIRES.entries()) {
      (model === SMALL ? proxy.host : proxy.claude).next({ frames });
      const answer = await agent(proxy, { wire, model, headers: { 'x-tiergate-conversation': `c${index}` } }).say('Go');
      // Chat has a field of its own for the model's words.
      const inOwnField = wire === chatWire && answer.raw.includes('"refusal":"No."');
      expect(answer).toMatchObject({ text: 'Hi', calls: [], stop: inOwnField ? 'done' : 'refusal' });
      expect(answer.raw).not.toContain('make cl');
    }
  });
});
