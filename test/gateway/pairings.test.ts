import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, eventsOf, messagesWire } from '../support/clients.ts';
import { HAIKU, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const PDF = Buffer.from('%PDF-1.4\n1 0 obj<</Type/Page>>endobj\n%%EOF').toString('base64');
const UPSTREAMS = [
  { model: SONNET, at: 'claude' },
  { model: SMALL, at: 'host' },
];

describe.each(CLIENTS)('$label', ({ wire, stream }) => {
  test.each(UPSTREAMS)('runs a loop of parallel calls on $model, at the billed cost', async ({ model, at }) => {
    const proxy = await startProxy();
    const calls = [
      { name: 'read', input: { path: 'añ雪🙂.ts' } },
      { name: 'bash', input: {} },
    ];
    proxy[at].next({ text: ['Look', 'ing.'], calls, interleave: true }, { text: 'Both read.' });
    const client = agent(proxy, { wire, stream, model });

    const first = await client.say('Fix the failing test');
    expect(first).toMatchObject({ status: 200, text: 'Looking.', stop: 'calls', model });
    expect(first.calls.map(({ name, json }) => ({ name, input: JSON.parse(json) }))).toEqual(calls);
    expect(await client.report('17 lines')).toMatchObject({ text: 'Both read.', stop: 'done' });

    expect(proxy[at].rejections).toEqual([]);
    expect(JSON.stringify(proxy[at].calls[1].body).match(/17 lines/g)).toHaveLength(2);
    const cost = await proxy.get('/tiergate/cost');
    expect(cost).toMatchObject({ requests: 2, estimatedUsd: 0 });
    expect(cost.totalUsd).toBeCloseTo(proxy[at].billedUsd(), 8);
  });
});

describe.each(UPSTREAMS)('content for $model', ({ model, at }) => {
  const media = {
    chat: [
      { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG}` } },
      { type: 'file', file: { filename: 'a.pdf', file_data: `data:application/pdf;base64,${PDF}` } },
    ],
    messages: [
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } },
      { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: PDF }, title: 'a.pdf' },
    ],
  };

  test.each([chatWire, messagesWire])('an image and a PDF from $name arrive in its own form', async (wire) => {
    const proxy = await startProxy({ settings: { contracts: { enabled: false } } });
    const client = agent(proxy, { wire, model });
    client.history.push({ role: 'user', content: [...media[wire.name], { type: 'text', text: 'Compare them' }] });
    expect((await client.send()).stop).toBe('done');
    expect(proxy[at].calls[0].body.messages.at(-1).content.slice(0, 2)).toEqual(
      media[at === 'host' ? 'chat' : 'messages'],
    );
  });

  test.each([chatWire, messagesWire])('a schema from $name is enforced, with no contract', async (wire) => {
    const proxy = await startProxy();
    const schema = {
      type: 'object',
      properties: { n: { type: 'integer' } },
      required: ['n'],
      additionalProperties: false,
    };
    const body =
      wire === chatWire
        ? { response_format: { type: 'json_schema', json_schema: { name: 'count', schema } } }
        : { output_config: { format: { type: 'json_schema', schema } } };
    const answer = await agent(proxy, { wire, model, body }).say('Fix the count of the failing tests');
    const sent = proxy[at].calls[0].body;
    expect(answer.header('skill')).toBe('none');
    expect((sent.output_config?.format ?? sent.response_format.json_schema).schema).toEqual(schema);
    expect(JSON.stringify(sent)).not.toContain('tiergate-contract');
  });
});

describe('where both sides speak one dialect', () => {
  test('Messages: unknown fields, blocks, events and headers pass both ways', async () => {
    const proxy = await startProxy({ anthropic: { extraFields: ['novel'] } });
    const start = { id: 'msg_1', type: 'message', role: 'assistant', model: SONNET, content: [], verdict: 'safe' };
    const frames = [
      { type: 'message_start', message: { ...start, usage: { input_tokens: 5, output_tokens: 1 } } },
      { type: 'weather_report', sunny: true },
      { type: 'content_block_start', index: 0, content_block: { type: 'hologram', depth: 3 } },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'end_turn', mood: 'fine' }, usage: { output_tokens: 2 } },
      { type: 'message_stop' },
    ];
    const reply = { frames, headers: { 'anthropic-ratelimit-tokens-remaining': '7' } };
    proxy.claude.next(reply, reply);
    const options = { body: { novel: { a: 1 } }, headers: { 'anthropic-beta': 'flag-a,flag-b', 'x-api-key': 'mine' } };

    const streamed = await agent(proxy, options).say('Fix the bug');
    expect(eventsOf(streamed.raw)).toEqual(frames);
    expect(streamed.headers.get('anthropic-ratelimit-tokens-remaining')).toBe('7');
    expect(proxy.claude.calls[0].body.novel).toEqual({ a: 1 });
    expect(proxy.claude.calls[0].headers).toMatchObject({
      'anthropic-beta': 'flag-a,flag-b',
      'x-api-key': 'sk-test-anthropic',
    });

    const whole = await agent(proxy, { ...options, stream: false }).say('Fix the bug');
    expect(JSON.parse(whole.raw)).toMatchObject({
      verdict: 'safe',
      mood: 'fine',
      content: [{ type: 'hologram', depth: 3 }],
    });
    expect(proxy.claude.calls[1].body.stream).toBe(true);
  });

  test('Chat: unknown fields pass both ways, and the usage chunk only if asked for', async () => {
    const proxy = await startProxy({ openai: { extraFields: ['novel'] } });
    const chunk = (more) => ({ id: 'c1', model: SMALL, host_note: 'x', ...more });
    const frames = [
      chunk({ choices: [{ index: 0, delta: { role: 'assistant', content: 'Hi', aura: 1 } }] }),
      chunk({ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] }),
      chunk({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 1000 } }),
    ];
    proxy.host.respond = () => ({ frames: [...frames, 'data: [DONE]\n\n'] });
    const ask = (body) => agent(proxy, { wire: chatWire, model: SMALL, body }).say('Fix the bug');

    expect(eventsOf((await ask({ novel: 1, seed: 7 })).raw)).toEqual([frames[0], frames[1], '[DONE]']);
    expect(proxy.host.calls[0].body).toMatchObject({ novel: 1, seed: 7 });
    expect(await proxy.last()).toMatchObject({ costUsd: 0.0015, attempts: [{ estimated: false }] });
    expect(eventsOf((await ask({ stream_options: { include_usage: true } })).raw)).toEqual([...frames, '[DONE]']);
  });
});

describe('adapting a request to the model', () => {
  async function sent(options, text = 'Fix the bug') {
    const proxy = await startProxy();
    const answer = await agent(proxy, options).say(text);
    expect([answer.stop, proxy.claude.rejections, proxy.host.rejections]).toEqual(['done', [], []]);
    const { body } = proxy.claude.calls[0] ?? proxy.host.calls[0];
    return { body, notes: (await proxy.last()).attempts[0].notes };
  }

  test('parameters that Claude rejects are dropped and noted; a Chat provider keeps them', async () => {
    const body = { temperature: 0.2, top_p: 0.9, seed: 1 };
    const { notes } = await sent({ wire: chatWire, body });
    expect(notes.toSorted()).toEqual(['seed dropped', 'temperature dropped', 'top_p dropped']);
    expect((await sent({ wire: chatWire, model: SMALL, body })).body).toMatchObject(body);
  });

  test.each([
    [SONNET, { type: 'enabled', budget_tokens: 31_999 }, { type: 'adaptive' }],
    [SONNET, { type: 'disabled' }, { type: 'adaptive' }],
    [HAIKU, { type: 'disabled' }, { type: 'disabled' }],
    ['claude-haiku-4-5', { type: 'adaptive' }, undefined],
    ['claude-haiku-4-5', { type: 'enabled', budget_tokens: 50_000 }, { type: 'enabled', budget_tokens: 31_999 }],
  ])('thinking for %s: %o', async (model, thinking, expected) => {
    const context_management = { edits: [{ type: 'clear_thinking_20251015', keep: 'all' }] };
    const headers = { 'anthropic-beta': 'context-management-2025-06-27' };
    const body = { thinking, context_management, output_config: { effort: 'high' } };
    expect((await sent({ model, body, headers })).body.thinking).toEqual(expected);
  });

  test('a forced tool becomes an instruction where it cannot be forced', async () => {
    const body = { tool_choice: { type: 'function', function: { name: 'read' } } };
    const fable = await sent({ wire: chatWire, model: 'fable', body });
    expect(fable.body.tool_choice).toEqual({ type: 'auto' });
    expect(fable.body.messages[0].content.at(-1).text).toBe('Answer this message by calling the tool read.');
    expect(fable.notes).toEqual(['forced tool_choice turned into an instruction']);
    expect((await sent({ wire: chatWire, model: HAIKU, body })).body.tool_choice).toEqual({
      type: 'tool',
      name: 'read',
    });
  });

  test("a schema outside Claude's subset is brought into it, or asked for in words", async () => {
    const asking = (schema) => ({
      wire: chatWire,
      body: { response_format: { type: 'json_schema', json_schema: { name: 'x', schema } } },
    });
    const bounded = await sent(asking({ type: 'object', properties: { n: { type: 'integer', minimum: 1 } } }));
    expect(bounded.body.output_config.format.schema).toEqual({
      type: 'object',
      properties: { n: { type: 'integer', description: '(minimum: 1)' } },
      additionalProperties: false,
    });
    const tree = { type: 'object', properties: { children: { type: 'array', items: { $ref: '#' } } } };
    const recursive = await sent(asking(tree));
    expect(recursive.body.output_config?.format).toBeUndefined();
    expect(recursive.body.messages[0].content.at(-1).text).toContain(JSON.stringify(tree));
  });

  test('a client with no output limit leaves room for thinking, and one over the limit is lowered', async () => {
    expect((await sent({ wire: chatWire })).body.max_tokens).toBe(64_000);
    const { body, notes } = await sent({ model: SMALL });
    expect([body.max_tokens, notes]).toEqual([16_000, ["output limit lowered to the model's 16000"]]);
  });

  test('a prefill becomes a request to continue', async () => {
    const body = (plain) => ({
      ...plain,
      messages: [...plain.messages, { role: 'assistant', content: 'The cause is' }],
    });
    expect((await sent({ body })).body.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
  });

  test('what cannot be honoured is a 400, and nothing is sent', async () => {
    const proxy = await startProxy({ settings: { models: { [SMALL]: { images: false } } } });
    const many = await agent(proxy, { wire: chatWire, body: { n: 3 } }).say('Fix the bug');
    expect([many.status, many.error]).toEqual([400, expect.stringContaining('`n` above 1')]);

    const client = agent(proxy, { model: SMALL });
    client.history.push({
      role: 'user',
      content: [{ type: 'image', source: { type: 'url', url: 'https://a.test/a.png' } }],
    });
    expect(await client.send()).toMatchObject({ status: 400, error: expect.stringContaining('does not take images') });
    expect([...proxy.claude.calls, ...proxy.host.calls]).toEqual([]);
  });
});
