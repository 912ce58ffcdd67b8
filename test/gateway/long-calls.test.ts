// A tool call that takes long is streamed as it is written, and no client can run one that is then cut or refused.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { jsonSchema, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { checkStream } from '../properties/grammars.ts';
import { agent, chatWire, eventsOf, geminiWire, messagesWire, responsesWire, TOOLS } from '../support/clients.ts';
import { callBlock, chunk, DONE, messageEnd, messageStart } from '../support/frames.ts';
import { sentTo, UPSTREAMS } from '../support/histories.ts';
import { longCall } from '../support/long-call.ts';
import { OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const [READ] = TOOLS;
const HALF = ['{"path": ', '"src/lo'];
const REST = ['ng.ts', '"}'];
const STREAMING = [messagesWire, chatWire, responsesWire];
const user = { role: 'user', content: 'Fix the bug' };

/** The upstream pauses until `resume` is called, so a test that waits for what is being held never ends. */
async function start(model, { settings = {}, clock = {} } = {}) {
  const proxy = await startProxy({
    settings: { tiers: { sonnet: model }, ...settings },
    clock: { callHoldMs: 0, ...clock },
  });
  const upstream = model === SMALL ? proxy.host : proxy.claude;
  const pause = new Promise((resolve) => Object.assign(proxy, { resume: resolve }));
  const script = (call) => upstream.next(longCall(model, { name: 'read', before: HALF, pause, ...call }));
  return { proxy, upstream, pause, script };
}

/** Reads the reply to `client`'s history, and resumes the upstream once `cue` has arrived. */
async function readRaw(proxy, client, cue = 'src/lo') {
  let raw = '';
  for await (const text of (await client.request()).body.pipeThrough(new TextDecoderStream())) {
    raw += text;
    if (raw.includes(cue)) proxy.resume();
  }
  return raw;
}

async function readPast(proxy, client, cue = undefined) {
  const raw = await readRaw(proxy, client, cue);
  const { wire } = client.options;
  return { ...wire.readStream(eventsOf(raw)), raw, ending: checkStream(wire.name, raw) };
}

const openAi = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'any', maxRetries: 0 });

const viaVercel =
  (modelAt) =>
  async ({ url, run, onArguments }) => {
    const result = streamText({
      model: modelAt({ baseURL: `${url}/v1`, apiKey: 'any' }),
      messages: [user],
      maxOutputTokens: 4000,
      tools: { read: tool({ inputSchema: jsonSchema(READ.parameters), execute: run }) },
      stopWhen: stepCountIs(1),
      onError() {},
    });
    for await (const part of result.fullStream) if (part.type === 'tool-input-delta') onArguments(part.delta);
  };

/** Each runs one step with the SDK's own way of running tools, and as early as it can. */
const SDKS = {
  async '@anthropic-ai/sdk'({ url, run, onArguments }) {
    const runner = new Anthropic({ baseURL: url, apiKey: 'any', maxRetries: 0 }).beta.messages.toolRunner({
      model: 'auto',
      max_tokens: 4000,
      max_iterations: 1,
      stream: true,
      runToolsEagerly: true,
      messages: [user],
      tools: [betaTool({ ...READ, inputSchema: READ.parameters, run })],
    });
    for await (const stream of runner) await stream.on('inputJson', onArguments).finalMessage();
  },
  async 'openai, Chat'({ url, run, onArguments }) {
    const tools = [{ type: 'function', function: { ...READ, parse: JSON.parse, function: run } }];
    await openAi(url)
      .chat.completions.runTools({ model: 'auto', stream: true, messages: [user], tools }, { maxChatCompletions: 1 })
      .on('tool_calls.function.arguments.delta', ({ arguments_delta }) => onArguments(arguments_delta))
      .done();
  },
  async 'openai, Responses'({ url, run, onArguments }) {
    const { output } = await openAi(url)
      .responses.stream({ model: 'auto', input: [user], tools: [{ type: 'function', ...READ }] })
      .on('response.function_call_arguments.delta', ({ delta }) => onArguments(delta))
      .finalResponse();
    for (const item of output) if (item.type === 'function_call') run(item.arguments);
  },
  'Vercel, Messages': viaVercel((options) => createAnthropic(options)('auto')),
  'Vercel, Chat': viaVercel((options) => createOpenAI(options).chat('auto')),
  'Vercel, Responses': viaVercel((options) => createOpenAI(options).responses('auto')),
};

describe.each(UPSTREAMS)('from $at', ({ model }) => {
  describe.each(Object.keys(SDKS))('%s', (name) => {
    async function step(call, options) {
      const { proxy, script } = await start(model, options);
      script(call);
      const seen = { ran: [], text: '', error: undefined };
      function run(input) {
        seen.ran.push(typeof input === 'string' ? JSON.parse(input) : input);
        return 'done';
      }
      function onArguments(text) {
        seen.text += text;
        if (seen.text === HALF.join('')) proxy.resume();
      }
      await SDKS[name]({ url: proxy.url, run, onArguments }).catch((error) => Object.assign(seen, { error }));
      return seen;
    }

    test('sees the arguments before they end, and runs the call once', async () => {
      const seen = await step({ after: REST, ending: 'done' });
      expect(seen).toEqual({ ran: [{ path: 'src/long.ts' }], text: [...HALF, ...REST].join(''), error: undefined });
    });

    test.each([
      ['cut', { ending: 'length' }],
      ['broken off', { ending: 'disconnect' }],
      ['refused after its last brace', { after: REST, ending: 'refusal' }],
      ['refused with no fallback', { after: REST, ending: 'refusal' }, { settings: { fallback: { refusal: {} } } }],
    ])('never runs a call that is %s', async (_, call, options) => {
      const { ran, text } = await step(call, options);
      expect([ran, text]).toEqual([[], expect.stringMatching(/^\{"path": "src\/lo(ng\.ts)?$/)]);
    });
  });

  describe.each(STREAMING)('$name', (wire) => {
    const ask = (proxy, options = {}) => agent(proxy, { wire, ...options }).type('Fix the bug');

    test('a refusal inside a streamed call asks for a retry, which the fallback answers', async () => {
      const { proxy, script } = await start(model);
      script({ ending: 'refusal' });
      const client = ask(proxy);
      const refused = await readPast(proxy, client);
      expect([refused.ending, refused.raw]).toEqual(['failed', expect.stringContaining('Please retry your request.')]);
      expect((await proxy.last()).outcome).toBe('refused');
      expect(await client.send()).toMatchObject({ text: 'ok', model: OPUS });
    });

    test('a retry that goes to the same model holds its call, so that it can fall back', async () => {
      const { proxy, script } = await start(model);
      script({ ending: 'refusal' });
      script({ ending: 'refusal', pause: 30 });
      const client = agent(proxy, { wire }).type('tier:sonnet Fix the bug');
      await readPast(proxy, client);
      expect(await client.send()).toMatchObject({ text: 'ok', calls: [], model: OPUS });
      expect((await proxy.last()).attempts.map(({ outcome }) => outcome)).toEqual(['refused', 'ok']);
    });

    test.each(['error', 'disconnect'])(
      'after an %s inside a streamed call, the retry can fall back',
      async (ending) => {
        const { proxy, script } = await start(model);
        for (const call of [{}, { pause: 30 }, { pause: 30 }]) script({ ending, ...call });
        const client = ask(proxy);
        expect((await readPast(proxy, client)).raw).toContain('Please retry your request.');
        expect(await client.send()).toMatchObject({ text: 'ok', calls: [], model: OPUS });
      },
    );

    test('a cut call ends as a cut reply', async () => {
      const { proxy, script } = await start(model);
      script({ ending: 'length' });
      const cut = await readPast(proxy, ask(proxy));
      expect(cut).toMatchObject({ stop: 'length', ending: 'answered' });
      expect(cut.raw).not.toMatch(/content_block_stop|output_item\.done/);
    });

    test('a refusal that nothing can answer is reported, with no request for a retry', async () => {
      const { proxy, script } = await start(model);
      script({ ending: 'refusal' });
      const { raw } = await readPast(proxy, ask(proxy, { headers: { 'x-tiergate-fallback': 'off' } }));
      expect(raw).toMatch(/"refusal"|\[Refused\]/);
      expect(raw).not.toMatch(/retry|server_error|content_block_stop|output_item\.done/);
    });

    test('a call that the budget cuts ends with the reason, and no block after it', async () => {
      const { proxy, script } = await start(model, {
        settings: { budgets: { dailyUsd: 0.5 }, models: { [model]: { prices: { input: 1, output: 100 } } } },
      });
      script({ ending: 'length' });
      const body = wire === responsesWire ? { max_output_tokens: 16_000 } : { max_tokens: 16_000 };
      const { ending, raw } = await readPast(proxy, ask(proxy, { model, body }));
      expect([ending, raw]).toEqual(['failed', expect.stringContaining('the budget had no room for more')]);
    });

    test('a call that ends within the hold can still fall back unseen', async () => {
      const { proxy, script } = await start(model, { clock: { callHoldMs: 60_000 } });
      script({ ending: 'refusal', pause: 30 });
      const answer = await ask(proxy).send();
      expect([answer.model, answer.raw]).toEqual([OPUS, expect.not.stringContaining('src/lo')]);
    });
  });

  test.each([
    ['Gemini, which has no form for a part', { wire: geminiWire }],
    ['Qwen Code, which would repair a part', { wire: chatWire, headers: { 'user-agent': 'QwenCode/0.24.4' } }],
    ['a client that does not stream', { stream: false }],
  ])('%s gets whole calls, and the fallback in the same reply', async (_, options) => {
    const { proxy, script } = await start(model);
    script({ ending: 'refusal', pause: 30 });
    const answer = await agent(proxy, options).say('Fix the bug');
    expect([answer.model, answer.raw]).toEqual([OPUS, expect.not.stringContaining('src/lo')]);
  });

  test('a freeform call is streamed as its own text, and a keep-alive repeats what was sent', async () => {
    const { proxy, script } = await start(model, { clock: { keepAliveMs: 10 } });
    const before = ['{"inp', 'ut": "*** Add\\', 'n+\\"a\\u00', 'e9\\ud83d'];
    script({ name: 'apply_patch', before, after: ['\\ude42\\\\', '"}'], ending: 'done' });
    const client = agent(proxy, { wire: responsesWire, body: { tools: [{ type: 'custom', name: 'apply_patch' }] } });
    const { raw } = await readPast(proxy, client.type('Fix the bug'), '"input":"*** Add\\n+\\"aé"');
    const events = eventsOf(raw);
    const deltas = events.flatMap(({ type, delta }) => (type === 'response.custom_tool_call_input.delta' ? delta : []));
    expect([deltas.join(''), events.at(-1).response.output[0].input]).toEqual(Array(2).fill('*** Add\n+"aé🙂\\'));
  });
});

test.each([
  ['refusal', 'refusal'],
  ['disconnect', 'tool_use'],
])('Claude Code would not retry an error, so a %s ends as %s, with the call left open', async (ending, stop_reason) => {
  const { proxy, script } = await start(SONNET);
  script({ ending });
  const client = agent(proxy, { wire: messagesWire, headers: { 'user-agent': 'claude-cli/2.1.358 (external, cli)' } });
  const events = eventsOf(await readRaw(proxy, client.type('Fix the bug')));
  expect(events.slice(-3)).toMatchObject([
    { delta: { partial_json: HALF[1] } },
    { delta: { stop_reason } },
    { type: 'message_stop' },
  ]);
});

test.each(['refusal', 'disconnect'])(
  'a %s after a whole call asks for no retry, which would repeat it',
  async (ending) => {
    const { proxy, pause } = await start(SONNET);
    const end = ending === 'refusal' ? messageEnd(ending) : [];
    const frames = [messageStart(), ...callBlock(0, '{"path":"a"}'), ...callBlock(1, ...HALF).slice(0, -1)];
    proxy.claude.next({ frames: [...frames, ...end], stallAfter: frames.length, stallMs: pause });
    const raw = await readRaw(proxy, agent(proxy, { wire: chatWire }).type('Fix the bug'));
    expect(raw).toMatch(end.length > 0 ? /content_filter/ : /stopped before its end/);
    expect(raw).not.toContain('retry');
  },
);

test('Claude is asked to send arguments as it writes them, unless the client can ask for itself', async () => {
  const { proxy } = await start(SONNET);
  const asked = [];
  for (const wire of [...STREAMING, geminiWire]) {
    await agent(proxy, { wire }).say('Fix the bug');
    asked.push(sentTo(proxy, 'claude').tools[0].eager_input_streaming);
  }
  expect(asked).toEqual([undefined, true, true, undefined]);
});

describe.each(STREAMING)("a Chat provider's long calls, for $name", (wire) => {
  const part = (index, id, json) => ({
    tool_calls: [{ index, id, type: id && 'function', function: { name: id && 'read', arguments: json } }],
  });
  const _ = undefined;
  const [OPENING, ENDING, OTHER] = [HALF.join(''), REST.join(''), '{"path":"b"}'];

  async function answer(before, after, finish = 'tool_calls') {
    const { proxy, pause } = await start(SMALL);
    const frames = [...[...before, ...after].map((delta) => chunk(delta)), chunk({}, finish), DONE];
    proxy.host.next({ frames, stallAfter: before.length, stallMs: pause });
    return readPast(proxy, agent(proxy, { wire }).type('Fix the bug'));
  }

  test.each([
    ['after a whole one', [part(0, 'x', OTHER), part(1, 'y', OPENING)], [part(1, _, ENDING)], ['b', 'src/long.ts']],
    ['with one id', [part(0, 'x', OTHER), part(1, 'x', OPENING)], [part(1, _, ENDING)], ['b', 'src/long.ts']],
    ['interleaved', [part(0, 'x', OPENING), part(1, 'y', OTHER)], [part(0, _, ENDING)], ['src/long.ts', 'b']],
    ['with no index', [part(_, 'x', OPENING)], [part(_, _, ENDING)], ['src/long.ts']],
    ['opened with {}', [part(0, 'x', '{}'), part(0, _, OPENING)], [part(0, _, ENDING)], ['src/long.ts']],
    [
      'sent again',
      [part(0, 'x', OPENING)],
      [part(0, _, ENDING), part(0, 'x', '{"path":"src/long.ts"}')],
      ['src/long.ts'],
    ],
  ])('%s', async (_, before, after, paths) => {
    const { stop, calls } = await answer(before, after);
    expect([stop, calls.map(({ json }) => JSON.parse(json).path)]).toEqual(['calls', paths]);
    expect(new Set(calls.map(({ id }) => id)).size).toBe(paths.length);
  });

  test.each(['tool_calls', 'stop'])('keep the text around them, once, when they finish with %s', async (finish) => {
    const after = [{ content: ' Two.' }, part(0, _, ENDING)];
    const { text, calls, stop } = await answer([{ content: 'One.' }, part(0, 'x', OPENING)], after, finish);
    expect([text, stop, calls.map(({ json }) => JSON.parse(json).path)]).toEqual([
      'One. Two.',
      'calls',
      ['src/long.ts'],
    ]);
  });

  test('fail if the provider replaces arguments that were sent', async () => {
    const { ending } = await answer([part(0, 'x', OPENING)], [part(0, _, ENDING), part(0, 'x', OTHER)]);
    expect(ending).toBe('failed');
  });

  test('keep unknown fields for a Chat client, and never end unparsed for another', async () => {
    const { ending, raw } = await answer([{ ...part(0, 'x', OPENING), vendor_field: 7 }], []);
    expect([ending, raw.includes('vendor_field')]).toEqual(wire === chatWire ? ['answered', true] : ['failed', false]);
  });
});
