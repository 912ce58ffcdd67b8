// Tool histories, tool lists and attachments that an upstream would reject as they come.
import { describe, expect, test } from 'vitest';
import { agent, chatWire, geminiWire, messagesWire, responsesWire, WIRES } from '../support/clients.ts';
import { calling, forcing, historyIn, PDF, PNG, result, UPSTREAMS, user } from '../support/histories.ts';
import { HAIKU, SMALL, SONNET, startProxy } from '../support/proxy.ts';

/** Sends a history from each of `wires`, and gives the body that each upstream call had. */
async function sent(model, items, options = (_wire) => ({}), wires = WIRES) {
  const proxy = await startProxy({ settings: { contracts: { enabled: false } } });
  const upstream = model === SMALL ? proxy.host : proxy.claude;
  for (const wire of wires) {
    const client = agent(proxy, { wire, model, ...options(wire) });
    client.history.push(...historyIn(wire, items));
    expect([wire.name, (await client.send()).stop, upstream.rejections]).toEqual([wire.name, 'done', []]);
  }
  return upstream.calls.map(({ body }) => body);
}
const plain = () => ({});
const roles = ({ messages }) => messages.map(({ role }) => role).join(' ');
const blocks = ({ messages }, type) =>
  messages.flatMap(({ content }) => content).filter((block) => block?.type === type);
const outputs = (body) => [
  ...blocks(body, 'tool_result').map((block) => [block.tool_use_id, block.content]),
  ...body.messages.filter(({ role }) => role === 'tool').map((message) => [message.tool_call_id, message.content]),
];

test("another provider's ids become legal, stay apart and stay the same; legal ones are kept", async () => {
  const ids = ['fn.grep:0', 'fn:grep.0', 'call_ok'];
  const bodies = await sent(SONNET, [user('Go'), calling(...ids), ...ids.map((id) => result(id, `for ${id}`))]);
  const given = blocks(bodies[0], 'tool_use').map(({ id }) => id);
  expect([new Set(given).size, given[2]]).toEqual([3, 'call_ok']);
  for (const body of bodies) expect(outputs(body)).toEqual(ids.map((id, index) => [given[index], `for ${id}`]));
});

describe.each(UPSTREAMS)('to $at', ({ model, at }) => {
  test('a result whose call is gone survives as text', async () => {
    for (const body of await sent(model, [user('Summary so far.'), result('gone1', '17 rows'), user('Go on.')])) {
      expect(JSON.stringify(body.messages)).toContain('17 rows');
      expect(JSON.stringify(body)).not.toContain('gone1');
    }
  });

  test('a call that was never answered gets an error for a result', async () => {
    for (const body of await sent(model, [user('Go'), calling('c1', 'c2'), result('c1', 'one'), user('Go on.')])) {
      const missing = `${at === 'host' ? 'Error: ' : ''}This call has no result.`;
      expect(outputs(body)).toEqual([
        ['c1', 'one'],
        ['c2', missing],
      ]);
      if (at === 'claude') expect(body.messages[2].content[1]).toMatchObject({ tool_use_id: 'c2', is_error: true });
    }
  });

  test('results out of order, late or given twice each find their call', async () => {
    const items = [
      user('Go'),
      calling('a', 'b'),
      result('b', 'B'),
      user('Hurry'),
      result('a', 'A'),
      result('a', 'again'),
    ];
    for (const body of await sent(model, items)) {
      expect(outputs(body)).toEqual([
        ['a', 'A'],
        ['b', 'B'],
      ]);
      expect(JSON.stringify(body.messages)).toMatch(/Hurry.*again/);
    }
  });

  test('an id that every step uses again keeps each result with its own call', async () => {
    const items = [user('Go'), calling('call_0'), result('call_0', 'one'), calling('call_0'), result('call_0', 'two')];
    for (const body of await sent(model, items)) expect(outputs(body).map(([, text]) => text)).toEqual(['one', 'two']);
  });

  test('text and calls that come as separate items are one answer', async () => {
    const items = [
      user('Go'),
      { role: 'assistant', text: 'Checking both.' },
      calling('a'),
      calling('b'),
      result('a', 'A'),
      result('b', 'B'),
    ];
    for (const body of await sent(model, items, plain, [chatWire, responsesWire, geminiWire])) {
      expect(roles(body)).toBe(at === 'host' ? 'system user assistant tool tool' : 'user assistant user');
      expect(JSON.stringify(body.messages.find(({ role }) => role === 'assistant'))).toMatch(/Checking both.*"a".*"b"/);
    }
  });

  test('arguments that are empty, null or encoded twice are an object', async () => {
    const calls = ['', 'null', JSON.stringify('{"path":"a"}')].map((json, index) => ({
      id: `c${index}`,
      name: 'read',
      json,
    }));
    const items = [user('Go'), { role: 'assistant', calls }, ...calls.map(({ id }) => result(id, 'x'))];
    for (const body of await sent(model, items, plain, [chatWire, responsesWire])) {
      const inputs = body.messages[2].tool_calls?.map((call) => JSON.parse(call.function.arguments));
      expect(inputs ?? blocks(body, 'tool_use').map(({ input }) => input)).toEqual([{}, {}, { path: 'a' }]);
    }
  });

  test.each([
    ['labelled as another type', { type: 'image/jpeg', data: PNG }],
    ['labelled as a PDF', { type: 'application/pdf', data: PNG }],
    ['wrapped and unpadded', { type: 'image/png', data: PNG.replace(/.{40}/g, '$&\n').replaceAll('=', '') }],
  ])('an image that is %s arrives as what it is', async (_, file) => {
    for (const body of await sent(model, [user('See', file)])) {
      const { source, image_url } = body.messages.at(-1).content[1];
      expect(image_url?.url ?? `data:${source.media_type};base64,${source.data}`).toBe(`data:image/png;base64,${PNG}`);
    }
  });

  test('an image that no model reads is replaced by a notice', async () => {
    for (const body of await sent(model, [user('See', { type: 'image/svg+xml', data: btoa('<svg/>') })])) {
      expect(JSON.stringify(body.messages)).toContain('An image was left out here: only PNG');
    }
  });

  const properties = { id: { type: 'string' }, url: { anyOf: [{ type: 'string' }, { type: 'integer' }] } };
  const $defs = { Args: { type: 'object', properties, required: ['id'] } };
  const kind = (name) => ({ properties: { kind: { const: name } }, required: ['kind'] });
  test.each([
    ['a union', { type: 'object', properties, anyOf: [{ required: ['id'] }, { required: ['url'] }] }, { properties }],
    ['a reference', { $ref: '#/$defs/Args', $defs }, { $defs, properties, required: ['id'] }],
    [
      'a union inside an intersection',
      { allOf: [{ properties }, { oneOf: [kind('a'), kind('b')] }] },
      { properties: { ...properties, kind: { anyOf: [{ const: 'a' }, { const: 'b' }] } }, required: ['kind'] },
    ],
  ])('%s at the root of a schema becomes one object', async (_, parameters, expected) => {
    for (const { tools } of await sent(model, [user('Go')], () => ({ tools: [{ name: 'get', parameters }] }))) {
      expect(tools[0].input_schema ?? tools[0].function.parameters).toEqual({ type: 'object', ...expected });
    }
  });

  test('a choice that names no tool on offer forces nothing', async () => {
    for (const body of await sent(model, [user('Go')], (wire) => ({ body: forcing(wire, 'gone') }))) {
      expect(body.tool_choice.type ?? body.tool_choice).toBe('auto');
      expect(JSON.stringify(body)).not.toContain('gone');
    }
  });

  test.each(WIRES)('$name: long names are the same everywhere upstream, and come back whole', async (wire) => {
    const proxy = await startProxy();
    const names = ['a', 'b'].map((last) => `${'mcp.server/'.repeat(14)}${last}`);
    const tools = names.map((name) => ({ name, parameters: { type: 'object' } }));
    const namesIn = (body) => body.tools.map((tool) => (tool.function ?? tool).name);
    proxy[at].respond = (body) => ({ calls: [{ name: namesIn(body)[1] }] });
    const client = agent(proxy, { wire, model: at === 'host' ? SMALL : HAIKU, tools, body: forcing(wire, names[1]) });
    expect((await client.say('Go')).calls[0].name).toBe(names[1]);
    expect([(await client.report()).stop, proxy[at].rejections]).toEqual(['calls', []]);
    const { body } = proxy[at].calls[1];
    const [first, second] = namesIn(body);
    expect(first).not.toBe(second);
    for (const place of [body.tool_choice, body.messages])
      expect(JSON.stringify(place)).toContain(`"name":"${second}"`);
  });
});

test("files in results follow all of a turn's tool messages, and are in no text", async () => {
  const files = [
    { type: 'image/png', data: PNG },
    { type: 'application/pdf', data: PDF },
  ];
  const items = [user('Go'), calling('t1', 't2'), result('t1', 'captured', ...files), result('t2', 'two')];
  for (const body of await sent(SMALL, items)) {
    expect(roles(body)).toBe('system user assistant tool tool user');
    expect(outputs(body)).toEqual([
      ['t1', 'captured'],
      ['t2', 'two'],
    ]);
    expect(body.messages.at(-1).content.map(({ type }) => type)).toEqual(['image_url', 'file']);
  }
});

test('a screenshot too large for Claude does not end the conversation', async () => {
  const tall = Buffer.from(PNG, 'base64');
  tall.writeUInt32BE(9000, 20);
  const items = [user('Go'), calling('t1'), result('t1', { type: 'image/png', data: tall.toString('base64') })];
  for (const body of await sent(SONNET, items)) expect(JSON.stringify(outputs(body))).toContain('over 8000 pixels');
});

test("an image in another model's answer is left out for Claude", async () => {
  const answer = { role: 'model', parts: [{ inlineData: { mimeType: 'image/png', data: PNG } }] };
  const body = (plain) => ({ ...plain, contents: plain.contents.toSpliced(1, 0, answer) });
  const [{ messages }] = await sent(SONNET, [user('Draw'), user('Again')], () => ({ body }), [geminiWire]);
  expect(messages[1].content[0].text).toContain('An image was left out');
});

test('a system message stays one only where Claude takes it', async () => {
  const system = (text) => ({ role: 'system', text });
  const answer = { role: 'assistant', text: 'Done.' };
  const items = [
    system('first'),
    user('Go'),
    system('kept'),
    answer,
    system('late'),
    user('More'),
    system('early'),
    user('Now'),
  ];
  const [body] = await sent(SONNET, items, plain, [messagesWire]);
  expect(roles(body)).toBe('user user system assistant user user user user');
  expect(JSON.stringify(body.messages)).toMatch(/first.*Go.*kept.*Done.*late.*More.*early.*Now/);
});
