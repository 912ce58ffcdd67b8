// Numbers that a double would change. The tests read and write raw text, since `JSON.parse` would round them too.
import { describe, expect, test } from 'vitest';
import { CLIENTS, chatWire, geminiWire, messagesWire, responsesWire, WIRES } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

const NUMBERS = '[7301948826504417283,-9007199254740993,0.1000000000000000000001,1e400,1E-400,1000000000000000000000]';
const ARGUMENTS = `{"ids":${NUMBERS},"note":"a \\"quoted\\":12345678901234567890,"}`;
const LONG_SYSTEM = 'Keep to the conventions of the project. '.repeat(500);
const TOOLS = [{ name: 'find', parameters: { type: 'object', properties: { ids: { type: 'array' } } } }];

/** JSON with the numbers in place of each "NUMBERS", and the arguments in place of each "ARGUMENTS". */
function written(value) {
  return JSON.stringify(value).replaceAll('"NUMBERS"', NUMBERS).replaceAll('"ARGUMENTS"', ARGUMENTS);
}

function request(wire, model, parts = {}) {
  return wire.body({ model, system: 'Be brief.', history: [wire.user('Find')], tools: TOOLS, stream: false, ...parts });
}

const upstreamFor = (proxy, model) => (model === SMALL ? proxy.host : proxy.claude);

async function send(proxy, wire, model, body, stream = false) {
  const response = await proxy.post(wire.path(model, stream), written(body));
  const text = await response.text();
  expect(response.status, text).toBe(200);
  return text;
}

const CALLS = {
  messages: { role: 'assistant', content: [{ type: 'tool_use', id: 'c1', name: 'find', input: 'ARGUMENTS' }] },
  chat: {
    role: 'assistant',
    tool_calls: [{ id: 'c1', type: 'function', function: { name: 'find', arguments: ARGUMENTS } }],
  },
  responses: { type: 'function_call', call_id: 'c1', name: 'find', arguments: ARGUMENTS },
  gemini: { role: 'model', parts: [{ functionCall: { id: 'c1', name: 'find', args: 'ARGUMENTS' } }] },
};

describe.each([SONNET, SMALL])('with %s', (model) => {
  test("an answer's arguments keep their digits", async () => {
    const proxy = await startProxy();
    upstreamFor(proxy, model).respond = () => ({ calls: [{ name: 'find', rawArguments: ARGUMENTS }] });
    for (const { wire, stream, label } of CLIENTS) {
      const text = await send(proxy, wire, model, request(wire, model, { stream }), stream);
      const pieces = [...text.matchAll(/"(?:partial_json|arguments)":("(?:[^"\\]|\\.)*")/g)];
      expect(pieces.map(([, piece]) => JSON.parse(piece)).join('') || text, label).toContain(ARGUMENTS);
    }
  });

  test("a history's arguments and a schema keep theirs, in a small body and in one that is cached", async () => {
    const proxy = await startProxy();
    const tools = [{ name: 'find', parameters: { type: 'object', properties: { id: { enum: 'NUMBERS' } } } }];
    for (const wire of WIRES) {
      const history = [wire.user('Find'), CALLS[wire.name], ...wire.results([{ id: 'c1', name: 'find', text: 'ok' }])];
      for (const system of ['Be brief.', LONG_SYSTEM, LONG_SYSTEM]) {
        await send(proxy, wire, model, request(wire, model, { history, tools, system }));
        const { text } = upstreamFor(proxy, model).calls.at(-1);
        expect(text, wire.name).toContain(model === SMALL ? JSON.stringify(ARGUMENTS) : ARGUMENTS);
        expect(text, wire.name).toContain(`"enum":${NUMBERS}`);
      }
    }
  });

  test("a Gemini tool's result keeps its digits", async () => {
    const proxy = await startProxy();
    const result = { role: 'user', parts: [{ functionResponse: { name: 'find', response: { found: 'NUMBERS' } } }] };
    const history = [geminiWire.user('Find'), CALLS.gemini, result];
    await send(proxy, geminiWire, model, request(geminiWire, model, { history }));
    expect(upstreamFor(proxy, model).calls[0].text).toContain(`found\\":${NUMBERS}`);
  });

  test('stored Responses input keeps its digits over a restart', async () => {
    const proxy = await startProxy();
    const history = [
      responsesWire.user('Find'),
      { type: 'tool_search_call', call_id: 'c1', execution: 'client', arguments: 'ARGUMENTS' },
      { type: 'tool_search_output', call_id: 'c1', execution: 'client', tools: [] },
    ];
    const first = await send(proxy, responsesWire, model, {
      ...request(responsesWire, model, { history }),
      store: true,
    });
    await proxy.restart();
    const next = { ...request(responsesWire, model), previous_response_id: JSON.parse(first).id };
    await send(proxy, responsesWire, model, next);
    expect(upstreamFor(proxy, model).calls.at(-1).text).toContain(NUMBERS);
  });

  test('a sampling parameter may be written with all the digits of a double', async () => {
    const proxy = await startProxy();
    for (const wire of [messagesWire, chatWire, responsesWire]) {
      const body = JSON.stringify(request(wire, model)).replace('{', '{"temperature":0.69999999999999996,');
      expect((await proxy.post(wire.path(model, false), body)).status).toBe(200);
    }
    const sent = upstreamFor(proxy, model).calls.map(({ body }) => body.temperature);
    expect(sent).toEqual(Array(3).fill(model === SMALL ? 0.7 : undefined));
  });
});

test('arguments that a provider sends as an object, or in a whole reply, keep their digits', async () => {
  const proxy = await startProxy();
  const call = { index: 0, id: 'c1', type: 'function', function: { name: 'find', arguments: 'ARGUMENTS' } };
  const choice = (field) => written({ choices: [{ [field]: { tool_calls: [call] }, finish_reason: 'tool_calls' }] });
  proxy.host.next({ body: choice('message') }, { frames: [`data: ${choice('delta')}\n\n`, 'data: [DONE]\n\n'] });
  proxy.claude.next({ body: written({ ...CALLS.messages, model: SONNET, stop_reason: 'tool_use', usage: {} }) });
  for (const model of [SMALL, SMALL, SONNET]) {
    expect(await send(proxy, messagesWire, model, request(messagesWire, model))).toContain(ARGUMENTS);
  }
});

test("a hosted tool's call keeps its digits through clients that cannot show it", async () => {
  const proxy = await startProxy();
  const content = [
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: 'ARGUMENTS' },
    { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] },
    { type: 'text', text: 'Found.' },
  ];
  for (const wire of [chatWire, responsesWire]) {
    proxy.claude.next({ body: written({ content, model: SONNET, stop_reason: 'end_turn', usage: {} }) });
    const { items } = wire.readBody(JSON.parse(await send(proxy, wire, SONNET, request(wire, SONNET))));
    await proxy.restart();
    await send(
      proxy,
      wire,
      SONNET,
      request(wire, SONNET, { history: [wire.user('Find'), ...items, wire.user('More')] }),
    );
    expect(proxy.claude.calls.at(-1).text, wire.name).toContain(ARGUMENTS);
  }
});

test('a 64-bit seed is not taken for an earlier one that it begins with', async () => {
  const proxy = await startProxy();
  for (const seed of ['922337203685477581', '9223372036854775817']) {
    const body = JSON.stringify(request(chatWire, SMALL, { system: LONG_SYSTEM })).replace(/}$/, `,"seed":${seed}}`);
    await (await proxy.post('/v1/chat/completions', body)).text();
    expect(proxy.host.calls.at(-1).text).toContain(`"seed":${seed}`);
  }
});
