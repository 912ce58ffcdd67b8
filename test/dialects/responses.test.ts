import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { agent, eventsOf, responsesWire, SYSTEM } from '../support/clients.ts';
import { chunk, DONE } from '../support/frames.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

const NO_ARGUMENTS = { type: 'object', properties: {} };
const PATCH = '*** Begin Patch\n"quoted" \\ 雪\n*** End Patch';
const sdk = (proxy) => new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: 'any', maxRetries: 0 }).responses;
const toolNames = ({ body }) => body.tools?.map((tool) => tool.name ?? tool.function.name);

describe.each([
  { model: SONNET, at: 'claude' },
  { model: SMALL, at: 'host' },
])('answered by $model', ({ model, at }) => {
  test('free-form and namespaced tools, declared among the input, are called as declared and replay', async () => {
    const proxy = await startProxy();
    const grammar = { type: 'grammar', syntax: 'lark', definition: 'start: PATCH' };
    const tools = [
      { type: 'namespace', name: 'functions', tools: [{ type: 'custom', name: 'exec', format: grammar }] },
      { type: 'namespace', name: 'team', tools: [{ type: 'function', name: 'spawn', parameters: NO_ARGUMENTS }] },
    ];
    const input = [
      { type: 'additional_tools', role: 'developer', tools },
      { role: 'developer', content: SYSTEM },
      { role: 'user', content: 'Fix it' },
    ];
    proxy[at].next({ calls: [{ name: 'exec', input: { input: PATCH } }, { name: 'team__spawn' }] });

    const { output } = await sdk(proxy).stream({ model, input, store: false }).finalResponse();
    const [exec, spawn] = output.slice(-2);
    expect(exec).toMatchObject({ type: 'custom_tool_call', name: 'exec', namespace: 'functions', input: PATCH });
    expect(spawn).toMatchObject({ type: 'function_call', name: 'spawn', namespace: 'team', arguments: '{}' });
    expect(JSON.stringify(proxy[at].calls[0].body.tools[0])).toMatch(/start: PATCH.*"required":\["input"\]/);

    const results = [
      { type: 'custom_tool_call_output', call_id: exec.call_id, output: [{ type: 'input_text', text: 'applied' }] },
      { type: 'function_call_output', call_id: spawn.call_id, output: 'started' },
    ];
    await sdk(proxy).create({ model, input: [...input, ...output, ...results], store: false });
    expect([proxy[at].rejections, (await proxy.last()).attempts[0].notes]).toEqual([[], []]);
    expect(JSON.stringify(proxy[at].calls[1].body.messages)).toMatch(/Begin Patch.*team__spawn.*applied.*started/);
  });

  test.each([true, false])(
    'previous_response_id stands for the history, after a restart too (streamed: %s)',
    async (stream) => {
      const proxy = await startProxy();
      const tools = [{ type: 'function', name: 'read', parameters: NO_ARGUMENTS }];
      const ask = (body) =>
        stream
          ? sdk(proxy)
              .stream({ model, tools, ...body })
              .finalResponse()
          : sdk(proxy).create({ model, tools, ...body });
      proxy[at].next({ calls: [{ name: 'read' }] }, { text: 'Seventeen.' });
      const first = await ask({ input: 'Count the rows' });
      const result = { type: 'function_call_output', call_id: first.output.at(-1).call_id, output: '17 rows' };
      const second = await ask({ previous_response_id: first.id, input: [result] });
      await proxy.restart();
      await ask({ previous_response_id: second.id, input: 'And the columns?' });

      const call = proxy[at].calls[2];
      expect(JSON.stringify(call.body.messages)).toMatch(/Count the rows.*read.*17 rows.*Seventeen.*And the columns/);
      expect([proxy[at].rejections, call.thinkingRead]).toEqual([[], at === 'claude' ? 2 : 0]);
    },
  );

  test("a client's tool search brings tools in", async () => {
    const proxy = await startProxy();
    const tools = [{ type: 'tool_search', execution: 'client', parameters: NO_ARGUMENTS }];
    proxy[at].next({ calls: [{ name: 'tool_search', input: { query: 'mail' } }] });
    const client = agent(proxy, { wire: responsesWire, model, body: { tools } });
    const { items } = await client.say('Send the mail');
    expect(items.at(-1)).toMatchObject({ type: 'tool_search_call', execution: 'client', arguments: { query: 'mail' } });
    const found = [{ type: 'function', name: 'send_mail', parameters: NO_ARGUMENTS, defer_loading: true }];
    client.history.push({
      type: 'tool_search_output',
      call_id: items.at(-1).call_id,
      execution: 'client',
      tools: found,
    });
    expect((await client.send()).stop).toBe('done');
    expect(toolNames(proxy[at].calls.at(-1))).toEqual(['tool_search', 'send_mail']);
  });

  test('a compaction trigger gets exactly one compaction item, which stands for the history afterwards', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire: responsesWire, model });
    await client.say('Fix the bug');
    proxy[at].next({ text: ['The bug ', 'was fixed.'], thinking: 'Summing up' });
    client.history.push({ type: 'compaction_trigger' });
    const { items, stop } = await client.send();
    expect([stop, items.map(({ type }) => type)]).toEqual(['done', ['compaction']]);
    client.history.splice(0, 99, items[0]);
    await client.say('Now test it');
    expect(JSON.stringify(proxy[at].calls[2].body.messages)).toMatch(/The bug was fixed.*Now test it/);
    expect(proxy[at].rejections).toEqual([]);
  });

  test('the words before a tool call are not taken for the summary', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire: responsesWire, model });
    await client.say('Fix the bug');
    proxy[at].next({ text: 'Let me look first.', calls: [{ name: 'read' }] });
    client.history.push({ type: 'compaction_trigger' });
    expect(await client.send()).toMatchObject({ error: 'The model wrote no summary.', items: [] });
  });
});

test('a response that was not stored cannot be continued, and nothing is sent', async () => {
  const proxy = await startProxy();
  const { id, output } = await sdk(proxy).create({ model: 'auto', input: 'Hello', store: false });
  await expect(sdk(proxy).create({ previous_response_id: id, input: 'More' })).rejects.toMatchObject({
    status: 400,
    code: 'previous_response_not_found',
  });
  await expect(sdk(proxy).create({ input: [{ type: 'item_reference', id: output.at(-1).id }] })).rejects.toMatchObject({
    code: 'item_not_found',
  });
  expect(proxy.claude.calls).toHaveLength(1);
});

test("thinking shows as a summary where asked for, and another vendor's is left out", async () => {
  const proxy = await startProxy();
  proxy.claude.next({ thinking: 'Weighing it up' });
  const client = agent(proxy, { wire: responsesWire, body: { reasoning: { summary: 'auto', effort: 'minimal' } } });
  client
    .type('Hello')
    .history.push(
      { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'gAAAA' },
      { role: 'assistant', content: 'Hi' },
    );
  const { items, raw } = await client.say('Fix the bug');
  expect(items[0].summary).toEqual([{ type: 'summary_text', text: 'Weighing it up' }]);
  expect(raw).toContain('response.reasoning_summary_text.delta');
  expect(proxy.claude.calls[0].body).toMatchObject({
    output_config: { effort: 'low' },
    thinking: { display: 'summarized' },
  });
  expect(proxy.claude.rejections).toEqual([]);
});

describe('hosted web search', () => {
  const search = (more) => ({ wire: responsesWire, body: { tools: [{ type: 'web_search', ...more }] } });

  test("becomes Claude's, shows as a search, and its results replay", async () => {
    const proxy = await startProxy();
    const result = { type: 'web_search_result', url: 'https://a.test', title: 'A', encrypted_content: 'abc' };
    const blocks = [
      { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'node lts' } },
      { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [result] },
    ];
    proxy.claude.next({ blocks, text: 'It is 24.' });
    const client = agent(proxy, search({ filters: { allowed_domains: ['a.test'] } }));
    const answer = await client.say('Look up the current LTS');
    expect(proxy.claude.calls[0].body.tools).toMatchObject([{ name: 'web_search', allowed_domains: ['a.test'] }]);
    expect(answer).toMatchObject({ text: 'It is 24.', stop: 'done' });
    expect(answer.items.find(({ type }) => type === 'web_search_call').action.query).toBe('node lts');
    await client.say('And the next?');
    expect(proxy.claude.calls[1].body.messages[1].content).toEqual(proxy.claude.calls[0].content);
    expect(proxy.claude.rejections).toEqual([]);
  });

  test('is left out, on record, where the client allows no live access', async () => {
    const proxy = await startProxy();
    await agent(proxy, search({ external_web_access: false })).say('Fix the bug');
    expect([toolNames(proxy.claude.calls[0]), (await proxy.last()).attempts[0].notes]).toEqual([
      undefined,
      ['tools.web_search dropped'],
    ]);
  });
});

test.each([
  [{ conversation: 'conv_1' }, '`conversation`'],
  [{ background: true }, '`background`'],
  [{ tools: [{ type: 'file_search' }] }, '`tools.0`'],
  [{ input: [{ role: 'user', content: [{ type: 'input_image', file_id: 'file_1' }] }] }, '`input.0.content.0`'],
  [{ input: [{ type: 'compaction', encrypted_content: 'gAAAA' }] }, 'another vendor'],
  [{ input: undefined }, '`input` is missing'],
])('%o is refused, by name', async (body, words) => {
  const proxy = await startProxy();
  expect(await agent(proxy, { wire: responsesWire, body }).say('Hello')).toMatchObject({
    status: 400,
    error: expect.stringContaining(words),
  });
  expect(proxy.claude.calls).toEqual([]);
});

test('a refusal is a refusal part: in a stream beside its words in text, and otherwise incomplete', async () => {
  const proxy = await startProxy({ settings: { fallback: { refusal: {} } } });
  proxy.claude.respond = () => ({ refuse: { explanation: 'Not this.' } });
  const body = { model: 'auto', input: 'Fix the bug' };
  const parts = ({ output }) => output.flatMap(({ content }) => content);
  expect(parts(await sdk(proxy).stream(body).finalResponse())).toMatchObject([
    { text: '[Refused] Not this.' },
    { refusal: 'Not this.' },
  ]);
  const whole = await sdk(proxy).create(body);
  expect(whole).toMatchObject({
    status: 'incomplete',
    incomplete_details: { reason: 'content_filter' },
    output_text: '',
  });
  expect(parts(whole)).toEqual([{ type: 'refusal', refusal: 'Not this.' }]);
});

test('an overflow fails the stream with the code that makes an agent compact', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ status: 400, error: 'prompt is too long: 10 tokens > 9 maximum' });
  const events = eventsOf((await agent(proxy, { wire: responsesWire }).say('Fix the bug')).raw);
  expect(events.map(({ type, sequence_number }) => `${sequence_number} ${type}`)).toEqual([
    '0 response.created',
    '1 response.in_progress',
    '2 response.failed',
  ]);
  expect(events[2].response.error.code).toBe('context_length_exceeded');
});

test("a host's reasoning details from both sides of its text all go back to it", async () => {
  const proxy = await startProxy({ openai: { reasoning: 'openrouter' } });
  const details = [
    { type: 'reasoning.text', text: 'Hm', signature: 'signed', index: 0 },
    { type: 'reasoning.encrypted', data: 'sealed', index: 1 },
  ];
  const [before, after] = details.map((detail) => chunk({ reasoning_details: [detail] }));
  proxy.host.next({ frames: [before, chunk({ content: 'Yes.' }), after, chunk({}, 'stop'), DONE] });
  const { id } = await sdk(proxy).create({ model: SMALL, input: 'Is it?' });
  await sdk(proxy).create({ model: SMALL, previous_response_id: id, input: 'Why?' });
  expect(proxy.host.calls[1].body.messages.at(-2).reasoning_details).toEqual(details);
});
