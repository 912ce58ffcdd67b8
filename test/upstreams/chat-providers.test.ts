import { describe, expect, test } from 'vitest';
import { agent, chatWire, messagesWire, TOOLS, WIRES } from '../support/clients.ts';
import { thinkingIsOff } from '../support/openai/host.ts';
import { HOSTS, LOCAL_CONTEXT } from '../support/openai/hosts.ts';
import { HAIKU, SMALL, startProxy } from '../support/proxy.ts';

const SHIPPED = {
  openai: 'gpt-6-luna',
  deepseek: 'deepseek-flash',
  moonshot: 'kimi-k2.6',
  openrouter: 'moonshotai/kimi-k2.6',
};
const SCHEMA = {
  type: 'object',
  properties: { colour: { type: 'string' } },
  required: ['colour'],
  additionalProperties: false,
};
const READ = { name: 'read', input: { path: 'a.ts' } };

/** The cheap tier is a model on the simulator, which is set up as that host. */
async function startHost(like, provider = {}, settings = {}) {
  const id = SHIPPED[like] ?? SMALL;
  const model = id === SMALL ? { context: LOCAL_CONTEXT } : { provider: 'host' };
  const proxy = await startProxy({
    openai: HOSTS[like],
    settings: {
      providers: { host: { like, ...provider } },
      models: { [id]: model },
      tiers: { cheap: id },
      ...settings,
    },
  });
  const sent = () => proxy.host.calls.at(-1).body;

  /** One turn, which the host must accept at the first attempt. */
  async function ask(wire, body, options = {}) {
    const answer = await agent(proxy, { wire, model: 'cheap', body, ...options }).say('Name a colour');
    expect([proxy.host.rejections, answer.error, answer.model]).toEqual([[], undefined, id]);
    return { ...sent(), prompt: JSON.stringify(sent().messages), notes: (await proxy.last()).attempts[0].notes };
  }
  return { proxy, id, sent, ask };
}

const generation = (generationConfig) => ({ generationConfig });
/** The same wishes in each dialect. */
const WISHES = {
  messages: {
    tuned: { temperature: 0.2, top_p: 0.9, stop_sequences: ['END'], output_config: { effort: 'medium' } },
    forced: { tool_choice: { type: 'tool', name: 'read', disable_parallel_tool_use: true } },
    noTools: { tool_choice: { type: 'none' } },
    noThinking: { thinking: { type: 'disabled' } },
    schema: { output_config: { format: { type: 'json_schema', schema: SCHEMA } } },
    strict: { tools: [{ name: 'paint', input_schema: SCHEMA, strict: true }] },
  },
  chat: {
    tuned: {
      temperature: 0.2,
      top_p: 0.9,
      stop: ['END'],
      reasoning_effort: 'medium',
      max_tokens: 32_000,
      store: false,
    },
    forced: { tool_choice: { type: 'function', function: { name: 'read' } }, parallel_tool_calls: false },
    noTools: { tool_choice: 'none' },
    noThinking: { reasoning_effort: 'none' },
    schema: { response_format: { type: 'json_schema', json_schema: { name: 'answer', schema: SCHEMA, strict: true } } },
    json: { response_format: { type: 'json_object' } },
    strict: { tools: [{ type: 'function', function: { name: 'paint', parameters: SCHEMA, strict: true } }] },
  },
  responses: {
    tuned: { temperature: 0.2, top_p: 0.9, reasoning: { effort: 'medium' }, max_output_tokens: 32_000 },
    forced: { tool_choice: { type: 'function', name: 'read' }, parallel_tool_calls: false },
    noTools: { tool_choice: 'none' },
    noThinking: { reasoning: { effort: 'none' } },
    schema: { text: { format: { type: 'json_schema', name: 'answer', schema: SCHEMA } } },
    json: { text: { format: { type: 'json_object' } } },
    strict: { tools: [{ type: 'function', name: 'paint', parameters: SCHEMA, strict: true }] },
  },
  gemini: {
    tuned: generation({ temperature: 0.2, maxOutputTokens: 32_000, thinkingConfig: { thinkingLevel: 'MEDIUM' } }),
    forced: { toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['read'] } } },
    noTools: { toolConfig: { functionCallingConfig: { mode: 'NONE' } } },
    noThinking: generation({ thinkingConfig: { thinkingBudget: 0 } }),
    schema: generation({ responseMimeType: 'application/json', responseJsonSchema: SCHEMA }),
    json: generation({ responseMimeType: 'application/json' }),
  },
};

describe.each([
  { like: 'openai', effort: 'medium', temperature: undefined, format: 'json_schema', strict: true },
  { like: 'deepseek', effort: 'high', temperature: 0.2, format: 'json_object', strict: undefined },
  { like: 'moonshot', effort: undefined, temperature: undefined, format: 'json_object', strict: undefined },
  { like: 'openrouter', effort: 'medium', temperature: 0.2, format: 'json_schema', strict: true },
  { like: 'ollama', effort: undefined, temperature: 0.2, format: 'json_schema', strict: undefined },
  { like: 'vllm', effort: undefined, temperature: 0.2, format: 'json_schema', strict: true },
])('$like', ({ like, effort, temperature, format, strict }) => {
  test('a tool loop gets its own reasoning back, after a turn that Claude made', async () => {
    const { proxy, sent } = await startHost(like);
    for (const wire of WIRES) {
      const client = agent(proxy, { wire, model: 'sonnet' });
      proxy.claude.next({ calls: [READ], thinking: 'private to Claude' });
      await client.say(`Fix the crash in ${wire.name}`);
      await client.report();
      client.options.model = 'cheap';
      proxy.host.next({ thinking: 'need the file', calls: [READ] });
      expect((await client.say('Read it again')).calls).toMatchObject([{ name: 'read' }]);
      expect([(await client.report()).text, proxy.host.rejections]).toEqual(['ok', []]);
      expect(JSON.stringify(sent().messages.at(-2)).includes('need the file')).toBe(like !== 'openai');
      expect(JSON.stringify(sent())).not.toContain('private to Claude');
    }
  });

  test('parameters are kept where the provider takes them, and adapted where not', async () => {
    const { ask } = await startHost(like);
    for (const wire of WIRES) {
      const wishes = WISHES[wire.name];
      const tuned = await ask(wire, wishes.tuned, { tools: [] });
      expect([tuned.reasoning?.effort ?? tuned.reasoning_effort, tuned.temperature]).toEqual([effort, temperature]);
      expect(tuned.notes.includes('temperature dropped')).toBe(temperature === undefined);
      expect(tuned.max_tokens ?? tuned.max_completion_tokens).toBeGreaterThan(10_000);
      expect(thinkingIsOff(await ask(wire, wishes.noThinking, { tools: [] }))).toBe(true);

      const forced = await ask(wire, wishes.forced);
      if (like === 'ollama') expect(forced.prompt.match(/calling the tool read/g)).toHaveLength(1);
      else expect(forced.tool_choice).toEqual({ type: 'function', function: { name: 'read' } });
      const noTools = await ask(wire, wishes.noTools);
      expect(noTools.tools ? noTools.tool_choice : 'none').toBe('none');
      if (wishes.strict) expect((await ask(wire, wishes.strict)).tools[0].function.strict).toBe(strict);

      const shaped = await ask(wire, wishes.schema);
      expect(shaped.response_format.type).toBe(format);
      if (format === 'json_schema')
        expect(shaped.response_format.json_schema).toMatchObject({ schema: SCHEMA, strict: true });
      else expect(shaped.prompt.match(/fits this schema.{0,100}colour/g)).toHaveLength(1);
      if (wishes.json) expect((await ask(wire, wishes.json)).response_format).toEqual({ type: 'json_object' });
    }
  });

  test("a Chat client's habits from other hosts do no harm", async () => {
    const { ask } = await startHost(like);
    const marked = (text) => [{ type: 'text', text, cache_control: { type: 'ephemeral' } }];
    const messages = [
      { role: 'system', content: marked('Be brief.') },
      { role: 'developer', content: 'Be kind.' },
      { role: 'user', content: 'Hello' },
      { role: 'assistant', content: '' },
      { role: 'developer', content: 'Be quick.' },
      { role: 'user', content: marked('Name a colour') },
    ];
    const body = { messages, tools: [], tool_choice: 'auto', stream_options: { include_usage: true }, store: false };
    const { prompt } = await ask(chatWire, { ...body, max_completion_tokens: 100 }, { stream: false });
    expect(prompt).toMatch(/Be brief.*Be kind.*Hello.*Be quick.*Name a colour/);
    expect(prompt.includes('cache_control')).toBe(like === 'openrouter');
  });
});

test('a schema that strict mode or JSON mode cannot hold is still asked for', async () => {
  const asking = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });
  const open = { ...SCHEMA, required: [] };
  const openai = await startHost('openai');
  const tools = [{ name: 'paint', input_schema: open, strict: true }];
  const loose = await openai.ask(messagesWire, { ...asking(open), tools });
  expect(loose.response_format.json_schema).toEqual({ name: 'answer', schema: open });
  expect(loose.notes).toEqual(
    expect.arrayContaining(['strict dropped from 1 of the tools', 'thinking switched off for tools']),
  );

  const list = await (await startHost('deepseek')).ask(messagesWire, asking({ type: 'array', items: SCHEMA }));
  expect([list.response_format, list.prompt]).toEqual([undefined, expect.stringMatching(/fits this schema.*array/)]);
});

test('a fallback provider gets the word JSON, although the first model was Claude', async () => {
  const { proxy, sent } = await startHost('deepseek', {}, { fallback: { refusal: { sonnet: 'cheap' } } });
  proxy.claude.respond = () => ({ refuse: true });
  for (const wire of WIRES.filter(({ name }) => WISHES[name].json)) {
    const answer = await agent(proxy, { wire, model: 'sonnet', body: WISHES[wire.name].json }).say(`Hi ${wire.name}`);
    expect([answer.model, JSON.stringify(sent().messages).match(/one JSON object/g).length]).toEqual([
      SHIPPED.deepseek,
      1,
    ]);
  }
});

test('a prompt that the server would cut is never sent to it', async () => {
  const { proxy } = await startHost('ollama');
  const long = `Summarise this: ${'many words '.repeat(7000)}`;
  for (const wire of WIRES) {
    const pinned = await agent(proxy, { wire, model: 'cheap' }).say(long);
    expect(pinned.error).toMatch(/prompt is too long: \d+ tokens > 16000 maximum/);
    expect((await agent(proxy, { wire }).say(long)).model).toBe(HAIKU);
  }
  expect(proxy.host.calls).toEqual([]);
});

test("a reseller's cost is recorded, its comments are skipped, and its errors inside a 200 are errors", async () => {
  const { proxy, ask } = await startHost('openrouter', {}, { fallback: { error: {} } });
  for (const wire of WIRES) {
    proxy.host.next({ framing: 'comments', usage: { cost: 0.0123 } });
    await ask(wire, {});
    expect((await proxy.last()).costUsd).toBe(0.0123);
    const error = { code: 402, message: 'No credit left' };
    for (const reply of [
      { status: 200, body: { error } },
      { text: 'Half', errorEvent: error },
    ]) {
      proxy.host.next(reply);
      const answer = await agent(proxy, { wire, model: 'cheap' }).say('Hello');
      expect([answer.stop, answer.error]).toEqual([undefined, expect.stringContaining('No credit left')]);
    }
  }
  const budgeted = await ask(chatWire, { reasoning: { max_tokens: 2000 }, reasoning_effort: 'low' });
  expect(budgeted.reasoning).toEqual({ max_tokens: 2000 });
});

test("the user's own headers and fields are added, and a client's unknown fields pass", async () => {
  const host = {
    headers: { 'X-Title': 'My team' },
    apiKeyHeader: 'Api-Key',
    extraBody: { provider: { sort: 'price' } },
    dropFields: ['seed', 'stream_options'],
    maxToolName: 20,
    maxTemperature: 1,
    jsonMode: 'none',
  };
  const proxy = await startProxy({
    openai: { apiKey: null, extraFields: ['provider', 'novelty'] },
    settings: { providers: { host }, models: { [SMALL]: { extraBody: { provider: { only: ['a'] } } } } },
  });
  const body = { provider: { zdr: true }, novelty: 1, seed: 7, temperature: 1.5, ...WISHES.chat.json };
  const name = 'a_tool_with_a_rather_long_name';
  proxy.host.respond = ({ tools }) => ({ calls: [{ name: tools[0].function.name }] });
  const answer = await agent(proxy, { wire: chatWire, model: SMALL, body, tools: [{ ...TOOLS[0], name }] }).say('Hi');
  const [{ headers, body: sent }] = proxy.host.calls;
  expect([answer.calls[0].name, sent.tools[0].function.name.length]).toEqual([name, 20]);
  expect([headers['x-title'], headers['api-key'], headers.authorization]).toEqual([
    'My team',
    'sk-test-openai',
    undefined,
  ]);
  expect(sent).toMatchObject({ provider: { zdr: true, sort: 'price', only: ['a'] }, novelty: 1, temperature: 1 });
  expect([sent.seed, sent.stream_options, sent.response_format]).toEqual([undefined, undefined, undefined]);
  expect(sent.messages.at(-1).content).toContain('one JSON object');
});
