// OpenAI's Responses API as an upstream, for clients of every dialect.
import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { checkStream } from '../properties/grammars.ts';
import { agent, CLIENTS, chatWire, messagesWire, responsesWire, SYSTEM, WIRES } from '../support/clients.ts';
import { SMALL, SONNET } from '../support/proxy.ts';
import { ASTRA, LUNA, SOL, startResponsesProxy, TERRA } from '../support/responses/proxy.ts';

const READ = { name: 'read', input: { path: 'añ🙂.ts' } };
const system = SYSTEM.repeat(2);
const kinds = ({ input }) => input.map(({ type = 'message', role, phase }) => phase ?? role ?? type);
const CODEX = { 'user-agent': 'codex_exec/0.177.3' };

describe.each(CLIENTS)('$label', ({ wire, stream }) => {
  test('reasoning, phases and the cache last through a tool loop and a new turn, at the cost of the bill', async () => {
    const { proxy, openai, sent } = await startResponsesProxy();
    const client = agent(proxy, { wire, stream, system, model: 'sonnet' });
    openai.next({ text: 'Looking.', calls: [READ, READ] }, { text: 'Fixed.' });
    const first = await client.say('Fix the bug');
    if (stream) expect(checkStream(wire.name, first.raw)).toBe('answered');
    expect([first.text, first.calls.map(({ json }) => JSON.parse(json))]).toEqual([
      'Looking.',
      [READ.input, READ.input],
    ]);
    await client.report();
    expect((await client.say('Now fix the other')).stop).toBe('done');

    expect(kinds(sent()).filter((kind) => kind !== 'user' && kind !== 'developer')).toEqual([
      ...['reasoning', 'commentary', 'function_call', 'function_call', 'function_call_output', 'function_call_output'],
      ...['reasoning', 'final_answer'],
    ]);
    const usages = openai.calls.map(({ usage }) => usage);
    expect(usages.slice(1).map((usage) => usage.input_tokens_details.cached_tokens)).toEqual(
      usages.slice(0, 2).map((usage) => usage.input_tokens),
    );
    expect([openai.rejections, sent().model]).toEqual([[], TERRA]);
    expect(await proxy.get('/tiergate/cost')).toMatchObject({
      totalUsd: expect.closeTo(openai.billedUsd(), 8),
      estimatedUsd: 0,
    });
  });
});

describe.each(WIRES)('$name', (wire) => {
  test('reasoning goes only to the model that made it', async () => {
    const { proxy, openai } = await startResponsesProxy({ settings: { tiers: { opus: SONNET, cheap: SMALL } } });
    const client = agent(proxy, { wire });
    for (const model of ['sonnet', 'fable', 'opus', 'cheap', 'sonnet']) {
      client.options.model = model;
      expect((await client.say(`Ask ${model}`)).stop).toBe('done');
    }
    expect(openai.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 0, 1]);
    expect([...openai.rejections, ...proxy.claude.rejections, ...proxy.host.rejections]).toEqual([]);
    expect(proxy.claude.calls[0].text + proxy.host.calls[0].text).not.toMatch(/tiergate\.ey|gAAAA|phase/);
  });

  test('each form of refusal falls back, and a misalignment stop does not', async () => {
    const { proxy, openai } = await startResponsesProxy();
    const refusals = [
      { refuse: true },
      { refuse: { explanation: 'No.' } },
      { refuse: { category: 'cyber' } },
      { status: 400, error: { code: 'bio_policy' } },
    ];
    for (const [index, refusal] of refusals.entries()) {
      openai.next(refusal);
      const answer = await agent(proxy, { wire }).say(`Plan the migration of service ${index}`);
      const { attempts } = await proxy.last();
      expect([answer.text, attempts.map(({ model, outcome }) => [model, outcome])]).toEqual([
        'ok',
        [
          [ASTRA, 'refused'],
          [SOL, 'ok'],
        ],
      ]);
    }
    openai.next({ status: 400, error: { code: 'misalignment_policy_violation' } });
    const stopped = await agent(proxy, { wire }).say('Plan the last migration');
    expect([stopped.stop, (await proxy.last()).attempts.length]).toEqual(['refusal', 1]);
    expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(openai.billedUsd(), 8);
  });

  test('an overflow is free, and worded so that the agent compacts', async () => {
    const { proxy } = await startResponsesProxy({ context: 100 });
    const { raw } = await agent(proxy, { wire, model: SOL }).say('Go');
    expect(raw).toMatch({ messages: /prompt is too long/, gemini: /exceeds/ }[wire.name] ?? /context_length_exceeded/);
    expect((await proxy.last()).costUsd).toBe(0);
  });

  test('a call that is cut or unfinished never reaches the client', async () => {
    const { proxy, openai } = await startResponsesProxy();
    openai.next({ calls: [READ], cut: true }, { text: 'again' });
    expect(await agent(proxy, { wire, model: SOL }).say('Go')).toMatchObject({ text: 'again', calls: [] });
    expect((await proxy.last()).attempts[0]).toMatchObject({ outcome: 'failed', estimated: true });

    openai.next({ calls: [READ], partialCall: { name: 'edit', json: '{"path":"a"}' } });
    const limited = await agent(proxy, { wire, model: SOL }).say('Go on');
    expect(limited.calls.map(({ name }) => name)).toEqual(['read']);

    openai.next({ text: 'Half', cut: true });
    expect(await agent(proxy, { wire, model: SOL }).say('Talk')).toMatchObject({
      stop: undefined,
      error: expect.any(String),
    });
  });

  test('a slow call is streamed once its hold is over', async () => {
    const { proxy, openai } = await startResponsesProxy({ clock: { callHoldMs: 1 } });
    const resume = new AbortController();
    const resumed = once(resume.signal, 'abort');
    // Gemini's streams have no form for a part of a call.
    if (wire.name === 'gemini') resume.abort();
    openai.next({ thinking: false, calls: [READ], stallAfter: 4, stallMs: resumed });
    const response = await agent(proxy, { wire, model: SOL }).type('Fix it').request();
    let raw = '';
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      raw += text;
      if (raw.includes('"read"')) resume.abort();
    }
    expect(checkStream(wire.name, raw)).toBe('answered');
    expect(raw).toContain('.ts');
  });
});

test.each([
  [messagesWire, (effort) => ({ output_config: { effort } })],
  [chatWire, (effort) => ({ reasoning_effort: effort })],
  [responsesWire, (effort) => ({ reasoning: { effort } })],
])('a change of effort keeps the cache: %#', async (wire, toBody) => {
  const { proxy, openai } = await startResponsesProxy();
  const client = agent(proxy, { wire, system, model: SOL });
  const efforts = ['low', 'xhigh', 'xhigh', 'low'];
  for (const effort of efforts) {
    client.options.body = toBody(effort);
    await client.say(`Work at ${effort}`);
  }
  expect(openai.calls.map(({ effort, thinkingRead }) => [effort, thinkingRead])).toEqual(
    efforts.map((effort, n) => [effort, n]),
  );
  expect(openai.calls.map(({ usage }) => usage.input_tokens_details.cached_tokens > 0)).toEqual([
    false,
    true,
    true,
    true,
  ]);
});

test('reasoning that the provider rejects, or that led to nothing, is left out', async () => {
  for (const wire of [messagesWire, responsesWire]) {
    const { proxy, openai } = await startResponsesProxy();
    const client = agent(proxy, { wire, model: SOL });
    openai.next(
      { text: [], stop: 'max_output_tokens' },
      {},
      { status: 400, error: { code: 'invalid_encrypted_content' } },
    );
    for (const words of ['One', 'Two', 'Three', 'Four']) await client.say(words);
    expect([openai.rejections, openai.calls.map(({ thinkingRead }) => thinkingRead)]).toEqual([[], [0, 0, 1, 0, 1]]);
  }
});

test('parameters are fitted to the model', async () => {
  const { proxy, openai, sent } = await startResponsesProxy();
  const ask = (model, body, wire = messagesWire) => agent(proxy, { model, body, wire }).say('Name a colour');
  const off = { thinking: { type: 'disabled' }, temperature: 0.2, stop_sequences: ['END'], max_tokens: 1 };
  expect((await ask(LUNA, off)).items[0].content).toEqual([{ type: 'text', text: 'ok' }]);
  expect(sent()).toMatchObject({ reasoning: { effort: 'none' }, max_output_tokens: 16 });
  await ask(ASTRA, off);
  expect((await proxy.last()).attempts[0].notes).toEqual(
    expect.arrayContaining(['stop_sequences dropped', 'thinking could not be switched off', 'temperature dropped']),
  );
  await ask(LUNA, {
    tool_choice: { type: 'tool', name: 'read' },
    thinking: { type: 'adaptive', display: 'summarized' },
  });
  expect(sent()).toMatchObject({ tool_choice: { name: 'read' }, reasoning: { effort: 'medium', summary: 'auto' } });
  await ask(SOL, { response_format: { type: 'json_object' }, service_tier: 'flex' }, chatWire);
  expect(sent()).toMatchObject({ text: { format: { type: 'json_object' } }, service_tier: 'flex' });
  await ask(SOL, { tools: [{ type: 'web_search_20250305', name: 'web_search', allowed_domains: ['a.example'] }] });
  expect(sent().tools).toEqual([{ type: 'web_search', filters: { allowed_domains: ['a.example'] } }]);
  expect(openai.rejections).toEqual([]);
});

test('a request that is loosely written is sent in a form that OpenAI takes', async () => {
  const { proxy, openai } = await startResponsesProxy();
  const says = (role, type) => ({ role, content: [{ type, text: 'Hi' }] });
  const call = { type: 'function_call', call_id: 'a', name: 'read', arguments: '{}', parsed_arguments: null };
  for (const body of [
    { input: [says('user', 'text')] },
    { input: [says('user', 'input_text'), says('assistant', 'input_text'), says('user', 'input_text')] },
    { input: [says('user', 'input_text'), call, says('user', 'input_text')] },
    { input: [says('user', 'input_text'), call, { type: 'function_call_output', call_id: 'a', output: '' }] },
    { input: 'Hi', tool_choice: 'required' },
  ]) {
    expect([(await proxy.post('/v1/responses', { model: SOL, ...body })).status, openai.rejections]).toEqual([200, []]);
    expect(openai.calls.at(-1).text).not.toContain('parsed_arguments');
  }
});

test('a long prompt, a service tier and searches are priced as they are billed', async () => {
  const { proxy, openai } = await startResponsesProxy();
  const found = (type, n) => ({ type: 'web_search_call', id: `ws_${n}`, status: 'completed', action: { type } });
  for (const [reply, body] of [
    [{ usage: { input_tokens: 300_000, input_tokens_details: { cached_tokens: 1000, cache_write_tokens: 9000 } } }, {}],
    [{}, { service_tier: 'flex' }],
    [{}, { service_tier: 'fast' }],
    [{ blocks: ['search', 'open_page', 'search'].map(found) }, { tools: [{ type: 'web_search' }] }],
  ]) {
    openai.next(reply);
    await agent(proxy, { wire: responsesWire, model: SOL, body }).say('Go');
    expect((await proxy.last()).costUsd).toBeCloseTo(openai.calls.at(-1).costUsd, 8);
  }
});

test('a small cap lowers the output limit and the uses of hosted tools, and holds', async () => {
  const { proxy, openai, sent } = await startResponsesProxy({ settings: { budgets: { dailyUsd: 0.5 } } });
  openai.next({ text: 'word'.repeat(100_000) });
  const body = { tools: [{ type: 'web_search', external_web_access: false }] };
  await agent(proxy, { wire: responsesWire, model: SOL, body }).say('Go');
  expect(sent().max_tool_calls).toBeLessThan(8);
  expect(sent().max_output_tokens).toBeLessThan(25_000);
  expect(openai.billedUsd()).toBeLessThan(0.5);
});

test('a provider that sends a whole reply, or only its last event, is read too', async () => {
  const { proxy, openai } = await startResponsesProxy();
  const call = { type: 'function_call', call_id: 'c1', name: 'read', arguments: '{}' };
  const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Hi' }] }, call];
  const response = { status: 'completed', output };
  openai.next({ body: response }, { frames: [{ type: 'response.completed', response }] });
  for (const words of ['Whole', 'Last']) {
    expect(await agent(proxy, { model: SOL }).say(words)).toMatchObject({ text: 'Hi', stop: 'calls' });
    expect((await proxy.last()).attempts).toMatchObject([{ estimated: true }]);
  }
  openai.respond = () => ({ frames: [{ type: 'response.output_item.done', item: { type: 'message', content: 1 } }] });
  expect((await agent(proxy, { model: SOL }).say('Odd')).error).toContain('unexpected shape');
});

describe("a Responses client's own tools", () => {
  const patch = {
    type: 'custom',
    name: 'patch',
    format: { type: 'grammar', syntax: 'lark', definition: 'start: /.+/' },
  };
  const message = { type: 'string', encrypted: true };
  const spawn = { type: 'function', name: 'spawn_agent', parameters: { type: 'object', properties: { message } } };
  const tools = [
    patch,
    { type: 'namespace', name: 'collaboration', description: 'Agents.', tools: [spawn] },
    { type: 'tool_search', execution: 'client', parameters: { type: 'object' } },
    { type: 'web_search', external_web_access: false },
  ];
  const search = { type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'a' } };
  const text = 'a "b"\n🙂';
  const calls = [
    { name: 'patch', input: { input: text } },
    { name: 'spawn_agent', input: { message: 'Look.' } },
    { name: 'tool_search', input: { query: 'more' } },
  ];

  test.each([true, false])('keep their form in both directions, with stream: %s', async (stream) => {
    const { proxy, openai, sent } = await startResponsesProxy();
    const body = { tools, client_metadata: { path: '/home' }, text: { verbosity: 'low' }, prompt_cache_key: 'own' };
    const client = agent(proxy, { wire: responsesWire, stream, headers: CODEX, body });
    openai.next({ blocks: [search], text: 'Looking.', calls });
    const { items } = await client.say('Fix the bug in the parser');
    expect(sent()).toMatchObject({ tools: { 0: patch, 3: tools[3] }, text: body.text, prompt_cache_key: 'own' });
    expect(openai.calls[0].text).not.toMatch(/"encrypted"|\/home/);
    const shown = items.filter(({ type }) => type !== 'reasoning');
    expect(shown).toMatchObject([
      search,
      { type: 'message', phase: 'commentary' },
      { type: 'custom_tool_call', name: 'patch', input: text },
      { type: 'function_call', name: 'spawn_agent', namespace: 'collaboration' },
      { type: 'tool_search_call', arguments: { query: 'more' } },
    ]);

    client.history.push(
      { type: 'custom_tool_call_output', call_id: shown[2].call_id, output: 'done' },
      { type: 'function_call_output', call_id: shown[3].call_id, output: 'done' },
      {
        type: 'tool_search_output',
        call_id: shown[4].call_id,
        execution: 'client',
        tools: [{ ...patch, name: 'more' }],
      },
      { type: 'agent_message', content: [{ type: 'encrypted_content', encrypted_content: 'A report.' }] },
    );
    expect([(await client.send()).stop, openai.rejections]).toEqual(['done', []]);
    expect(sent().tools).toEqual(openai.calls[0].body.tools);
    expect(sent().input).toEqual(expect.arrayContaining([search, expect.objectContaining({ input: text })]));
    expect(openai.calls[1]).toMatchObject({ thinkingRead: 1, text: expect.stringContaining('A report.') });
  });

  test('become functions for a model that lacks them', async () => {
    const { proxy, openai, sent } = await startResponsesProxy();
    openai.next({ calls: [calls[0]] });
    const { items } = await agent(proxy, { wire: responsesWire, model: 'gpt-5.3-codex', body: { tools } }).say('Go');
    expect(sent().tools.map(({ type }) => type)).toEqual(['function', 'function', 'function']);
    expect(items.at(-1)).toMatchObject({ type: 'custom_tool_call', input: text });
  });

  test('that only OpenAI has lead to one of its models, and their fees are counted', async () => {
    const { proxy, openai, sent } = await startResponsesProxy({ settings: { tiers: { sonnet: SONNET } } });
    const image = { type: 'image_generation_call', id: 'ig_1', status: 'completed', result: 'AAAA' };
    const body = { tools: [{ type: 'apply_patch' }, { type: 'image_generation' }] };
    const client = agent(proxy, { wire: responsesWire, body });
    openai.next({ blocks: [image] });
    expect((await client.say('Fix the logo')).items).toContainEqual(image);
    expect((await proxy.last()).attempts).toMatchObject([{ estimated: true }]);
    expect((await proxy.last()).costUsd).toBeGreaterThan(0.25);
    await client.say('Fix it again');
    expect([kinds(sent()).includes(image.type), openai.rejections, proxy.claude.calls]).toEqual([true, [], []]);
  });

  test('a stored response and a compaction are resolved by tiergate, and never by the provider', async () => {
    const { proxy, openai, sent } = await startResponsesProxy();
    const post = async (body) => (await proxy.post('/v1/responses', { model: SOL, ...body })).json();
    const { id } = await post({ input: 'One' });
    openai.next({ text: 'The summary.' });
    const { output } = await post({ previous_response_id: id, input: [{ type: 'compaction_trigger' }] });
    expect(openai.calls[1].thinkingRead).toBe(1);
    await post({ input: [...output, { role: 'user', content: 'Two' }] });
    expect([JSON.stringify(sent().input), openai.rejections]).toEqual([expect.stringContaining('The summary.'), []]);
  });
});
