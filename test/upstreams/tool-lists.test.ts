import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, extendsPrompt, responsesWire, WIRES } from '../support/clients.ts';
import { HOSTS } from '../support/openai/hosts.ts';
import { HAIKU, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const EASY = 'Summarise this: the build passed.';
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const text = { type: 'string' };
const manyTools = (count, more = {}) =>
  Array.from({ length: count }, (_, n) => ({ name: `tool_${n}`, parameters: object({}), ...more }));
const namesSent = (proxy) => proxy.host.calls.at(-1).body.tools.map((tool) => tool.function.name);

describe('parameter names that Claude rejects', () => {
  const long = 'n'.repeat(70);
  const parameters = object(
    {
      'filter[status]': text,
      filter_status_: text,
      rows: { type: 'array', items: { anyOf: [{ $ref: '#/$defs/row' }, { type: 'null' }] } },
      again: { $ref: '#/properties/filter%5Bstatus%5D' },
    },
    { required: ['filter[status]'], $defs: { row: object({ $top: { type: 'integer' }, 名前: text, [long]: text }) } },
  );
  const tools = [{ name: 'list.issues', parameters }];
  const input = (status, top, name, last) =>
    `{"${status}":"open","filter_status_":"b","rows":[{"${top}":7301948826504417283,"${name}":"$top","${last}":""}]}`;

  test.each(CLIENTS)('are replaced and restored for $label', async ({ wire, stream }) => {
    const proxy = await startProxy();
    let written = '';
    proxy.claude.respond = ({ tools: [{ name, input_schema: schema }] }) => {
      written = input(schema.required[0], ...Object.keys(schema.$defs.row.properties));
      expect(new Ajv2020().validate(schema, JSON.parse(written))).toBe(true);
      return { calls: [0, 1].map(() => ({ name, rawArguments: written })) };
    };
    const client = agent(proxy, { wire, stream, model: SONNET, tools });
    const { calls, raw } = await client.say('List them');
    expect(proxy.claude.rejections).toEqual([]);
    const expected = { name: 'list.issues', input: JSON.parse(input('filter[status]', '$top', '名前', long)) };
    expect(calls.map(({ name, json }) => ({ name, input: JSON.parse(json) }))).toEqual([expected, expected]);
    expect(raw).toContain('7301948826504417283');

    await client.report();
    const [first, second] = proxy.claude.calls;
    expect(second.body.messages[1].content.at(-1).input).toEqual(JSON.parse(written));
    expect([extendsPrompt(first.body, second.body), second.thinkingRead, second.status]).toEqual([true, 1, 200]);
  });

  test('are replaced in a tool that a system message adds', async () => {
    const proxy = await startProxy();
    const addedSchema = ({ messages }) => messages[1].content[0].tool.definition.input_schema;
    proxy.claude.respond = (body) => ({
      calls: [{ name: 'late', input: { [addedSchema(body).required[0]]: 'open' } }],
    });
    const client = agent(proxy, { model: SONNET, headers: { 'anthropic-beta': 'inline-tools-2026-09-15' } }).type(
      'List',
    );
    const tool = { type: 'tool_definition', definition: { name: 'late', input_schema: parameters } };
    client.history.push({ role: 'system', content: [{ type: 'tool_addition', tool }] });
    expect((await client.send()).calls).toMatchObject([{ json: '{"filter[status]":"open"}' }]);
    expect(addedSchema(proxy.claude.calls[0].body).required).toEqual([expect.stringMatching(/^\w+$/)]);
  });
});

describe('deferred tools on a Chat provider', () => {
  const deferred = manyTools(60, { defer_loading: true });
  const search = { name: 'ToolSearch', parameters: object({}) };

  test('are sent once a search has loaded them, and count towards no limit until then', async () => {
    const proxy = await startProxy({ settings: { tiers: { cheap: SMALL }, models: { [SMALL]: { context: 40_000 } } } });
    const tools = [search, ...manyTools(200, { defer_loading: true, description: 'Does a thing. '.repeat(100) })];
    const client = agent(proxy, { tools });
    proxy.host.next({ calls: [{ name: 'ToolSearch' }] });
    const { calls, model } = await client.say(EASY);
    expect([model, namesSent(proxy)]).toEqual([SMALL, ['ToolSearch']]);
    const content = [{ type: 'tool_reference', tool_name: 'tool_7' }];
    client.history.push({ role: 'user', content: [{ type: 'tool_result', tool_use_id: calls[0].id, content }] });
    await client.send();
    expect(namesSent(proxy)).toEqual(['ToolSearch', 'tool_7']);
  });

  test('are all sent if only the provider could search for them', async () => {
    const proxy = await startProxy();
    const hosted = { type: 'tool_search_tool_regex_20251119', name: 'tool_search_tool_regex' };
    const body = (plain) => ({ ...plain, tools: [hosted, ...plain.tools] });
    await agent(proxy, { model: SMALL, tools: deferred, body }).say(EASY);
    expect(namesSent(proxy)).toHaveLength(60);
  });

  test("wait for a Responses client's own search", async () => {
    const proxy = await startProxy();
    const tools = [{ type: 'tool_search', execution: 'client', parameters: object({}) }, ...deferred];
    const client = agent(proxy, { wire: responsesWire, model: SMALL, tools }).type(EASY);
    client.history.push(
      { type: 'tool_search_call', call_id: 'c1', execution: 'client', arguments: {} },
      { type: 'tool_search_output', call_id: 'c1', execution: 'client', tools: [{ type: 'function', ...deferred[7] }] },
    );
    await client.send();
    expect(namesSent(proxy)).toEqual(['tool_search', 'tool_7']);
  });
});

describe('a routed request goes around a provider that', () => {
  test('takes fewer tools', async () => {
    const proxy = await startProxy({ settings: { tiers: { cheap: SMALL } } });
    expect((await agent(proxy, { tools: manyTools(128) }).say(EASY)).model).toBe(SMALL);
    expect((await agent(proxy, { tools: manyTools(129) }).say(EASY)).model).toBe(HAIKU);
    expect(proxy.host.rejections).toEqual([]);
  });

  test.each(['moonshot', 'ollama'])('takes no image by URL (%s)', async (like) => {
    const settings = { tiers: { cheap: SMALL }, providers: { host: { like } } };
    const proxy = await startProxy({ openai: HOSTS[like], settings });
    const client = agent(proxy, { wire: chatWire });
    const image = { type: 'image_url', image_url: { url: 'https://example.com/build.png' } };
    client.history.push({ role: 'user', content: [image, { type: 'text', text: EASY }] });
    expect([(await client.send()).model, proxy.host.calls]).toEqual([HAIKU, []]);
  });
});

describe('Kimi', () => {
  async function startKimi(id) {
    const settings = { providers: { host: { like: 'moonshot' } }, models: { [id]: { provider: 'host' } } };
    return startProxy({ openai: HOSTS.moonshot, settings });
  }

  const parameters = object(
    {
      mode: { enum: ['fast', 2] },
      kind: { const: 'file' },
      anything: { description: 'Any value.' },
      free: true,
      nested: { properties: { deep: { minimum: 1 } } },
      either: object({ a: text, b: text }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
      one: { type: ['string', 'boolean'], oneOf: [text, { type: 'boolean' }] },
      id: { type: 'string', description: 'The id.', $ref: '#/definitions/id' },
      same: { $ref: '#/properties/kind' },
      wrapped: { allOf: [{ $ref: '#/definitions/tree' }] },
      pair: { type: 'array', prefixItems: [text, { type: 'number' }] },
    },
    {
      definitions: {
        id: { type: 'string', minLength: 2 },
        tree: object({ children: { type: 'array', items: { $ref: '#/definitions/tree' } } }),
      },
    },
  );
  const valid = [
    { mode: 2, kind: 'file', anything: [1], free: null, nested: { deep: 3 }, either: { b: 'x' }, one: true },
    { mode: 'fast', anything: 1.5, id: 'ab', same: 'file', wrapped: { children: [{}] }, pair: ['a', 1] },
  ];
  const invalid = [{ mode: 'slow' }, { either: {} }, { id: 'a' }, { same: 'dir' }, { wrapped: { children: [1] } }];

  test('gets each schema in its own subset, with the same meaning', async () => {
    const proxy = await startKimi('kimi-k2.6');
    for (const wire of WIRES) {
      const answer = await agent(proxy, { wire, model: 'kimi-k2.6', tools: [{ name: 'act', parameters }] }).say(EASY);
      expect([proxy.host.rejections, answer.text]).toEqual([[], 'ok']);
      const sent = proxy.host.calls.at(-1).body.tools[0].function.parameters;
      const accepts = new Ajv2020({ strict: false }).compile(sent);
      expect([valid.filter((value) => !accepts(value)), invalid.filter((value) => accepts(value))]).toEqual([[], []]);
      expect(sent.properties.id.description).toBe('The id.');
    }
  });

  test('gets a schema of bounded size, however its unions and references nest', async () => {
    const proxy = await startKimi('kimi-k2.6');
    let inner = { $ref: '#', properties: { more: text } };
    for (let level = 0; level < 30; level++) inner = object({ inner }, { anyOf: [{ required: ['inner'] }, {}] });
    await agent(proxy, { model: 'kimi-k2.6', tools: [{ name: 'act', parameters: object({ inner }) }] }).say(EASY);
    expect(proxy.host.rejections).toEqual([]);
    expect(proxy.host.calls[0].text.length).toBeLessThan(500_000);
  });

  test.each(['kimi-k3', 'kimi-k3.1-pro'])('%s always thinks, at the nearest effort', async (model) => {
    const proxy = await startKimi(model);
    const body = { reasoning_effort: 'none', tool_choice: 'required' };
    const answer = await agent(proxy, { wire: chatWire, model, body }).say(EASY);
    expect([answer.model, proxy.host.calls[0].body.reasoning_effort]).toEqual([model, 'low']);
  });
});
