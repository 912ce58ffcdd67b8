// Requests that Claude takes without the proxy, and so must take through it.
import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { describe, expect, test } from 'vitest';
import {
  agent,
  CLIENTS,
  chatWire,
  extendsPrompt,
  messagesWire,
  promptSize,
  SYSTEM,
  TOOLS,
} from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const READ = { calls: [{ name: 'read', input: { path: 'a.ts' } }] };
const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const text = (words, more = {}) => ({ type: 'text', text: words, ...more });
const withTool = (tool) => (plain) => ({ ...plain, tools: [...plain.tools, tool] });
const beta = (name) => ({ 'anthropic-beta': name });
const lastSent = (proxy) => proxy.claude.calls.at(-1).body;
const unmarked = (value) =>
  JSON.parse(JSON.stringify(value, (key, item) => (key === 'cache_control' ? undefined : item)));

describe('message threads', () => {
  const cases = ['auto', SONNET].flatMap((model) => [true, false].map((stream) => ({ model, stream })));

  test.each(cases)("the official SDK's tool runner finishes a loop on $model (streamed: $stream)", async (given) => {
    const proxy = await startProxy();
    proxy.claude.next(READ, READ, { text: 'All fixed.' });
    const read: string[] = [];
    const run = ({ path }) => `file ${read.push(path)}`;
    const client = new Anthropic({ baseURL: proxy.url, apiKey: 'any', maxRetries: 0, logLevel: 'off' });
    const last = await client.beta.messages.toolRunner({
      ...given,
      max_tokens: 4000,
      system: SYSTEM,
      messages: [user('Fix the bug')],
      tools: [betaTool({ name: 'read', description: 'Read a file.', inputSchema: TOOLS[0].parameters, run })],
    });
    expect([last.content.at(-1).text, read, proxy.claude.rejections]).toEqual(['All fixed.', ['a.ts', 'a.ts'], []]);
    expect(proxy.claude.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2]);
    expect(lastSent(proxy).messages.at(-1).content).toMatchObject([{ type: 'tool_result', content: 'file 2' }]);
  });

  test('are refused with the code that asks for the whole history, and nothing is sent', async () => {
    const proxy = await startProxy();
    const body = { thread: { type: 'continue', previous_message_id: 'msg_1' } };
    const { status, raw } = await agent(proxy, { body }).say('Go on');
    expect([status, JSON.parse(raw).error.details]).toEqual([400, { error_code: 'thread_unsupported_request' }]);
    expect(proxy.claude.calls).toEqual([]);
  });
});

test.each([true, false])('max_tokens 0 warms the cache (streamed: %s)', async (stream) => {
  const proxy = await startProxy();
  const client = agent(proxy, { stream, model: HAIKU, body: { max_tokens: 0 } }).type('Fix the bug');
  expect(await client.send()).toMatchObject({ stop: 'length', text: '' });
  expect((await proxy.last()).costUsd).toBeCloseTo(proxy.claude.billedUsd(), 8);
  await agent(proxy, { model: HAIKU }).say('Fix the bug');
  expect(proxy.claude.calls[1].usage.cache_read_input_tokens).toBe(promptSize(proxy.claude.calls[0]));
});

describe('the advisor tool', () => {
  const advised = (model) => ({ body: withTool({ type: 'advisor_20260301', name: 'advisor', model }) });

  test.each([
    [OPUS, 'Plan the storage layer', OPUS],
    [SONNET, 'Plan the storage layer', SONNET],
    [FABLE, 'Plan the storage layer', FABLE],
    [HAIKU, 'Fix the bug', HAIKU],
    [OPUS, 'Fix the bug', SONNET],
  ])('naming %s sends "%s" to %s', async (advisor, words, model) => {
    const proxy = await startProxy();
    expect(await agent(proxy, advised(advisor)).say(words)).toMatchObject({ model, stop: 'done' });
    expect(lastSent(proxy).tools.at(-1).model).toBe(advisor);
  });

  test('keeps a fallback off a model that cannot take it', async () => {
    const proxy = await startProxy({ settings: { fallback: { error: { sonnet: 'opus', opus: 'cheap' } } } });
    proxy.claude.respond = ({ model }) => (model === SONNET ? { status: 529 } : {});
    expect([(await agent(proxy, advised(SONNET)).say('Fix the bug')).model, proxy.claude.rejections]).toEqual([
      HAIKU,
      [],
    ]);
  });
});

describe('async tools', () => {
  const call = (id, name = 'bash') => ({ type: 'tool_use', id, name, input: {} });
  const result = (id, content, status?) => ({ type: 'tool_result', tool_use_id: id, content, status });
  const history = (id) => [
    user('Run the tests'),
    assistant([call(id)]),
    user([result(id, 'Started', 'running')]),
    assistant([call('w', 'wait')]),
    user([result(id, 'Half done', 'running'), result('w', 'A result arrived.')]),
    assistant('Still running.'),
    user([result(id, 'Passed'), text('And now?')]),
  ];

  async function send(messages, model = SONNET) {
    const proxy = await startProxy({ settings: { contracts: { enabled: false } } });
    const client = agent(proxy, { model, body: withTool({ type: 'wait_20261101', name: 'wait' }) });
    client.history.push(...messages);
    expect([(await client.send()).stop, proxy.claude.rejections, proxy.host.rejections]).toEqual(['done', [], []]);
    return proxy;
  }

  test('late results arrive as results', async () => {
    expect(unmarked(lastSent(await send(history('a'))).messages)).toEqual(history('a'));
  });

  test('late results follow a call whose id is replaced, and one after the last becomes text', async () => {
    const { messages } = lastSent(await send([...history('a:1'), assistant('Good.'), user([result('a:1', 'Again')])]));
    expect(messages[6].content[0]).toMatchObject({ tool_use_id: messages[1].content[0].id, content: 'Passed' });
    expect(messages[8].content.map(({ type }) => type)).toEqual(['text', 'text']);
  });

  test('a Chat provider reads them as text', async () => {
    expect((await send(history('a'), SMALL)).host.calls[0].body.messages.at(-1).content).toContain('Passed');
  });
});

describe('compaction on demand', () => {
  const headers = beta('compact-2026-09-04');
  const summary = { type: 'compaction', content: 'So far: a plan.', signature: 'abc' };

  test.each([
    [['Plan the storage layer'], FABLE],
    [['Fix the crash', 'Write tests for it'], SONNET],
  ])('summarises exactly what was sent for %o, on the model that has it', async (turns, model) => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers });
    for (const words of turns) await client.say(words);
    const before = proxy.claude.calls.at(-1);
    client.options.body = { compaction: { type: 'summarize' } };
    proxy.claude.next({ blocks: [summary], thinking: false, stop: 'compaction' });
    expect((await client.send()).items).toEqual([assistant([summary])]);
    const { body, usage } = proxy.claude.calls.at(-1);
    expect([body.model, extendsPrompt(before.body, body), proxy.claude.rejections]).toEqual([model, true, []]);
    expect(unmarked(body.messages.slice(before.body.messages.length))).toEqual([assistant(before.content)]);
    expect(usage.cache_read_input_tokens).toBe(promptSize(before));
  });

  test.each([[[user('Fix the crash')]], [[]]])('the summary stays first, before %j', async (later) => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers });
    client.history.push(assistant([summary]), ...later);
    expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['done', []]);
    expect(lastSent(proxy).messages).toHaveLength(1 + later.length);
  });

  test('a summary is never lost on a Chat provider', async () => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: SMALL } } });
    const client = agent(proxy, { headers });
    client.history.push(assistant([summary]));
    expect((await client.say('Fix the crash')).model).toBe(SONNET);
  });
});

describe('system messages', () => {
  const headers = beta('mid-conversation-system-clear-at-2026-08-21,mid-conversation-tool-changes-2026-07-01');
  const removal = { type: 'tool_removal', tool: { type: 'tool_reference', name: 'bash' } };

  async function send(messages, settings = {}) {
    const proxy = await startProxy({ settings: { contracts: { enabled: false }, ...settings } });
    const client = agent(proxy, { headers });
    client.history.push(user('Fix the crash'), ...messages);
    expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['done', []]);
    return lastSent(proxy);
  }

  test('our marker goes before one that is cleared', async () => {
    const reminder = { role: 'system', clear_at: 'next_user_message', content: 'Be brief.' };
    const { messages } = await send([reminder]);
    expect(messages).toEqual([user([text('Fix the crash', { cache_control: { type: 'ephemeral' } })]), reminder]);
  });

  test("one after a hosted tool's result stays as it is", async () => {
    const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: {} };
    const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
    const later = [assistant([search, found]), { role: 'system', content: [text('Be brief.'), removal] }];
    expect(unmarked((await send(later)).messages.slice(1))).toEqual(later);
  });

  test('a change of tools in a misplaced one moves to the next place that takes it', async () => {
    const { messages } = await send([assistant('Which?'), { role: 'system', content: [removal] }, user('The first')]);
    expect(unmarked(messages.slice(2))).toEqual([user([text('The first')]), { role: 'system', content: [removal] }]);
  });

  test('a change of tools is routed to a model that can obey it', async () => {
    const sent = await send([{ role: 'system', content: [removal] }], { tiers: { sonnet: 'claude-sonnet-5' } });
    expect(sent.model).toBe(OPUS);
  });
});

test.each([
  ['auto', undefined],
  ['fable', 'fast'],
  [FABLE, 'fast'],
])('fast mode, asked of %s, reaches Fable as %s', async (model, speed) => {
  const proxy = await startProxy();
  await agent(proxy, { model, body: { speed: 'fast' } }).say('Plan the storage layer');
  expect([lastSent(proxy).model, lastSent(proxy).speed]).toEqual([FABLE, speed]);
});

describe('thinking that nobody asked for', () => {
  const LIMITS = {
    messages: { max_tokens: 20 },
    chat: { max_tokens: 20 },
    responses: { max_output_tokens: 20 },
    gemini: { generationConfig: { maxOutputTokens: 20 } },
  };
  const TITLE = { thinking: 'Hmm. '.repeat(40), text: 'A title' };

  test.each(CLIENTS.filter(({ stream }) => stream))('leaves room for a short answer in $label', async ({ wire }) => {
    const proxy = await startProxy();
    proxy.claude.next(TITLE);
    const client = agent(proxy, { wire, model: 'cheap', tools: [], body: LIMITS[wire.name] });
    expect(await client.say('Name this chat')).toMatchObject({ text: 'A title', stop: 'done' });
  });

  test.each(CLIENTS)(
    'is given more room in $label, if it cannot be off and leaves no answer',
    async ({ wire, stream }) => {
      const proxy = await startProxy();
      proxy.claude.respond = () => TITLE;
      const client = agent(proxy, { wire, stream, tools: [], body: LIMITS[wire.name] });
      expect(await client.say('Plan the storage layer')).toMatchObject({ text: 'A title', stop: 'done', model: FABLE });
      expect(proxy.claude.calls.map(({ body }) => body.max_tokens)).toEqual([20, 4116]);
      expect((await proxy.last()).costUsd).toBeCloseTo(proxy.claude.billedUsd(), 9);
    },
  );

  test.each([{ max_tokens: 20, thinking: { type: 'adaptive' } }, { max_tokens: 20, model: SONNET }, { max_tokens: 1 }])(
    'is given no more room with %o',
    async (body) => {
      const proxy = await startProxy();
      proxy.claude.respond = () => TITLE;
      expect((await agent(proxy, { body }).say('Fix the crash')).stop).toBe('length');
      expect(proxy.claude.calls).toHaveLength(1);
    },
  );

  test.each([
    [{}, { type: 'disabled' }],
    [{ thinking: { type: 'adaptive' } }, { type: 'adaptive' }],
    [{ model: HAIKU }, undefined],
    [{ model: 'sonnet' }, undefined],
  ])('a side request with %o is sent with %o', async (body, thinking) => {
    const proxy = await startProxy();
    const headers = { 'user-agent': 'claude-cli/2.1.0', 'x-claude-code-request-class': 'auxiliary' };
    await agent(proxy, { headers, tools: [], body }).say('Name this chat');
    expect([lastSent(proxy).thinking, proxy.claude.rejections]).toEqual([thinking, []]);
  });
});

describe('the stable part of a history is read from the cache', () => {
  const cache_control = { type: 'ephemeral' };
  const marked = (words, ttl?) => text(words, { cache_control: { ...cache_control, ttl } });
  const parts = (count) => Array.from({ length: count }, (_, index) => marked(`${SYSTEM} ${index}`));
  const chat = (change) => (body) => ({
    ...body,
    messages: change([{ role: 'system', content: parts(1) }, ...body.messages.slice(1)]),
  });
  const markNewest = (body) => {
    const { role, content } = body.messages.at(-1);
    const blocks = typeof content === 'string' ? [text(content)] : content;
    const newest = { role, content: blocks.with(-1, { ...blocks.at(-1), cache_control }) };
    return { ...body, messages: body.messages.with(-1, newest) };
  };
  const withClock = (body) => ({
    ...body,
    messages: [...body.messages, user(`<system-reminder>Step ${body.messages.length}</system-reminder>`)],
  });

  test.each([
    ['a marker on the Chat message itself', chatWire, chat((all) => all.with(-1, { ...all.at(-1), cache_control }))],
    ['a marker on every Chat message', chatWire, chat((all) => all.map((message) => ({ ...message, cache_control })))],
    ['a marker on the Chat system part alone', chatWire, chat((all) => all)],
    ['a one-hour marker on the system prompt', messagesWire, (body) => ({ ...body, system: [marked(SYSTEM, '1h')] })],
    [
      'a marker that stays on the first message',
      messagesWire,
      (body) => ({ ...body, messages: body.messages.with(0, user([marked('Fix the bug')])) }),
    ],
    ['all four markers on the system prompt', messagesWire, (body) => ({ ...body, system: parts(4) })],
    ['a last message that changes every time', messagesWire, withClock],
    ['a marker on such a message', messagesWire, (body) => markNewest(withClock(body))],
    [
      'four markers, one on such a message',
      messagesWire,
      (body) => markNewest(withClock({ ...body, system: parts(3) })),
    ],
    ['four markers before such a message', messagesWire, (body) => withClock({ ...body, system: parts(4) })],
    ['four markers, and steps of many blocks', messagesWire, (body) => markNewest({ ...body, system: parts(3) }), 12],
  ])('with %s', async (_, wire, body, calls = 1) => {
    const proxy = await startProxy();
    proxy.claude.respond = () => ({ calls: Array(calls).fill(READ.calls[0]), thinking: false });
    const client = agent(proxy, { wire, body, model: SONNET });
    await client.say('Fix the bug');
    for (let step = 1; step < 10; step++) await client.report('A line of the file. '.repeat(400 / calls));
    const last = proxy.claude.calls.at(-1);
    expect([proxy.claude.calls.length, proxy.claude.rejections]).toEqual([10, []]);
    expect(last.usage.cache_read_input_tokens / promptSize(last)).toBeGreaterThan(0.85);
  });

  test("a client's three markers stay when a turn brings a reminder and a contract", async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { body: (body) => markNewest({ ...body, system: parts(2) }) });
    await client.say('Fix the bug');
    client.history.push(user([text('<system-reminder>A file changed.</system-reminder>'), text('Write tests for it')]));
    await client.send();
    expect(lastSent(proxy).system.slice(0, 2)).toEqual(parts(2));
    expect(lastSent(proxy).messages.at(-1).content).toHaveLength(3);
  });

  test('a marker on a Chat message keeps its lifetime', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire: chatWire });
    client.history.push({ ...user('Fix the bug'), cache_control: { ...cache_control, ttl: '1h' } });
    await client.send();
    expect(lastSent(proxy).messages[0].content).toEqual([marked('Fix the bug', '1h')]);
  });

  test('a single question after a marked system prompt is not written to it', async () => {
    const proxy = await startProxy();
    await agent(proxy, { body: { system: parts(1) } }).say('Fix the bug');
    expect(lastSent(proxy).messages).toEqual([user('Fix the bug')]);
  });
});
