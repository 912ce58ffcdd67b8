// Streamed tool calls and text, in the forms that upstreams really send them.
import { describe, expect, test } from 'vitest';
import { checkStream } from '../properties/grammars.ts';
import { agent, CLIENTS, chatWire, eventsOf, messagesWire, WIRES } from '../support/clients.ts';
import {
  callBlock,
  chunk,
  DONE,
  messageEnd,
  messageStart,
  textBlock,
  thinkingBlock,
  usageChunk,
} from '../support/frames.ts';
import { sentTo } from '../support/histories.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

/** What every client, streamed and not, makes of one reply. */
async function answers(model, reply, clients = CLIENTS) {
  const proxy = await startProxy();
  (model === SMALL ? proxy.host : proxy.claude).respond = () => reply;
  const all = [];
  for (const { wire, stream } of clients) {
    const answer = await agent(proxy, { wire, stream, model }).say('Go');
    if (stream) expect(checkStream(wire.name, answer.raw)).toBe('answered');
    all.push(answer);
  }
  return all;
}

function expectCalls(answer, calls) {
  expect([answer.stop, answer.calls.map(({ name, json }) => [name, JSON.parse(json)])]).toEqual(['calls', calls]);
  expect(new Set(answer.calls.map(({ id }) => id).filter(Boolean)).size).toBe(calls.length);
}

const part = (index, id, name, json) => ({ index, id, type: id && 'function', function: { name, arguments: json } });
const _ = undefined;
const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
const BOTH = [
  ['read', { path: 'a' }],
  ['edit', { path: 'b' }],
];
const TWICE = [
  ['read', { path: 'a' }],
  ['read', { path: 'b' }],
];

describe('from a Chat provider', () => {
  test.each([
    [
      'interleaved',
      [
        part(0, 'x', 'read', '{"path"'),
        part(1, 'y', 'edit', '{"pa'),
        part(0, _, _, ':"a"}'),
        part(1, _, _, 'th":"b"}'),
      ],
      BOTH,
    ],
    ['with no index', [part(_, 'x', 'read', '{"path"'), part(_, _, _, ':"a"}'), part(null, 'y', 'edit', B)], BOTH],
    ['with no index and no id', [part(_, _, 'read', A), part(_, _, 'read', B)], TWICE],
    ['all at index 0', [part(0, 'x', 'read', A), part(0, 'y', 'read', B)], TWICE],
    ['all at index 0, with no id', [part(0, _, 'read', A), part(0, _, 'edit', B)], BOTH],
    ['numbered from 1', [part(1, 'x', 'read', A), part(2, 'y', 'edit', B)], BOTH],
    ['with one id for all', [part(0, 'x', 'read', A), part(1, 'x', 'edit', B)], BOTH],
    ['with a new id on every fragment', [part(0, 'x', 'read', '{"path"'), part(0, 'y', _, ':"a"}')], [BOTH[0]]],
    ['with the name in pieces', [part(0, 'x', 're', ''), part(0, _, 'ad', A)], [BOTH[0]]],
    ['with the name in pieces and no index', [part(_, 'x', 're', ''), part(_, _, 'ad', A)], [BOTH[0]]],
    [
      'with the name and id on every fragment',
      [part(0, 'x', 'read', '{"path"'), part(0, 'x', 'read', ':"a"}')],
      [BOTH[0]],
    ],
    ['opened with {}', [part(0, 'x', 'read', '{}'), part(0, _, _, A)], [BOTH[0]]],
    ['sent again whole', [part(0, 'x', 'read', '{"path"'), part(0, _, _, ':"a"}'), part(0, 'x', 'read', A)], [BOTH[0]]],
    ['with an object for arguments', [part(0, 'x', 'read', { path: 'a' })], [BOTH[0]]],
    ['encoded twice', [part(0, 'x', 'read', JSON.stringify(A))], [BOTH[0]]],
    [
      'with no arguments',
      [part(0, 'x', 'read', ''), part(1, 'y', 'edit', 'null')],
      [
        ['read', {}],
        ['edit', {}],
      ],
    ],
  ])('calls %s', async (_, fragments, calls) => {
    const frames = [
      ...fragments.map((fragment) => chunk({ tool_calls: [fragment] })),
      chunk({}, 'tool_calls'),
      usageChunk(),
      DONE,
    ];
    for (const answer of await answers(SMALL, { frames })) expectCalls(answer, calls);
  });

  test.each(['stop', 'STOP', 'tool_use', null])('calls that finish with %s are still calls', async (finish) => {
    const frames = [chunk({ tool_calls: [part(0, 'x', 'read', A)] }, finish), DONE];
    for (const answer of await answers(SMALL, { frames })) expectCalls(answer, [BOTH[0]]);
  });

  test('a finish that comes twice reaches the client once', async () => {
    const frames = [chunk({ tool_calls: [part(0, 'x', 'read', A)] }, 'tool_calls'), chunk({}, 'tool_calls'), DONE];
    for (const answer of await answers(SMALL, { frames })) expectCalls(answer, [BOTH[0]]);
  });

  test('an opening chunk with no choices does not cost the answer its role', async () => {
    const frames = [{ choices: [] }, chunk({ tool_calls: [part(0, 'x', 'read', A)] }, 'stop'), DONE];
    for (const answer of await answers(SMALL, { frames })) expectCalls(answer, [BOTH[0]]);
  });

  test('a whole body answers a stream, and each of its calls is one', async () => {
    const message = { role: 'assistant', content: null, tool_calls: [part(0, _, 'read', ''), part(0, _, 'edit', B)] };
    const body = { model: SMALL, choices: [{ index: 0, message, finish_reason: 'stop' }] };
    for (const answer of await answers(SMALL, { body })) expectCalls(answer, [['read', {}], BOTH[1]]);
  });

  test('arguments that do not parse are neither patched up nor lost', async () => {
    const json = '{"command":"rm -r build/ca';
    const frames = [chunk({ tool_calls: [part(_, 'x', 'bash', json)] }, 'tool_calls'), DONE];
    const wrapped = JSON.stringify({ INVALID_JSON: json });
    const seen = (await answers(SMALL, { frames })).map(({ calls }) => calls[0].json);
    expect(seen).toEqual([wrapped, wrapped, json, json, json, json, wrapped, wrapped]);
  });

  test('a character whose halves come in two chunks reaches a translated client whole', async () => {
    const frames = [chunk({ content: 'a\ud83d' }), chunk({ content: '\ude42b' }, 'stop'), DONE];
    for (const { text, raw } of await answers(
      SMALL,
      { frames },
      CLIENTS.filter(({ wire }) => wire !== chatWire),
    )) {
      expect([text, raw.includes('\\ud')]).toEqual(['a🙂b', false]);
    }
  });

  test.each(WIRES.filter((wire) => wire !== chatWire))(
    'reasoning between tags is thinking for $name, and goes back to its host alone',
    async (wire) => {
      const proxy = await startProxy();
      proxy.host.next(
        { text: ['\n<th', 'ink>1 < 2, so', ' yes</th', 'ink>\n', '\nYes, <think> stays.'] },
        { text: ['<', 'b>'] },
      );
      const client = agent(proxy, { wire, model: SMALL });
      expect((await client.say('Is it?')).text).toBe('Yes, <think> stays.');
      expect((await client.say('Sure?')).text).toBe('<b>');
      expect(sentTo(proxy, 'host').messages[2]).toEqual({
        role: 'assistant',
        content: '<think>1 < 2, so yes</think>\n\nYes, <think> stays.',
      });
      client.options.model = SONNET;
      expect((await client.say('Really?')).stop).toBe('done');
      expect(JSON.stringify(sentTo(proxy, 'claude'))).not.toContain('1 < 2');
    },
  );
});

describe('from Claude', () => {
  test('calls are numbered from 0, and named once each', async () => {
    const blocks = [thinkingBlock(0, 'Hm'), textBlock(1, 'Both.'), callBlock(2, '{"path"', ':"a"}'), callBlock(3, B)];
    const all = await answers(SONNET, { frames: [messageStart(), ...blocks.flat(), ...messageEnd('tool_use')] });
    for (const answer of all) expectCalls(answer, TWICE);
    const fragments = eventsOf(all[2].raw).flatMap((event) => event.choices?.[0].delta.tool_calls ?? []);
    expect(fragments.filter(({ id }) => id).map(({ index, id }) => [index, id])).toEqual([
      [0, 'toolu_2'],
      [1, 'toolu_3'],
    ]);
  });

  test('a call with an empty fragment, or with none, has {} for arguments', async () => {
    const frames = [messageStart(), ...callBlock(0, ''), ...callBlock(1), ...messageEnd('tool_use')];
    for (const { calls } of await answers(SONNET, { frames }))
      expect(calls.map(({ json }) => json)).toEqual(['{}', '{}']);
  });

  test('a block without its stop is closed for the client', async () => {
    const frames = [
      messageStart(),
      ...textBlock(0, 'Hi').slice(0, -1),
      ...callBlock(1, A).slice(0, -1),
      ...messageEnd('tool_use'),
    ];
    for (const answer of await answers(SONNET, { frames })) expectCalls(answer, [BOTH[0]]);
  });

  test('a call of very many fragments, with another after it, arrives whole', async () => {
    const [start, opening, letter, closing, stop] = callBlock(0, '{"path":"', 'a', '"}');
    const letters = `data: ${JSON.stringify(letter)}\n\n`.repeat(150_000);
    const frames = [
      messageStart(),
      start,
      opening,
      letters,
      closing,
      stop,
      ...callBlock(1, B),
      ...messageEnd('tool_use'),
    ];
    const [answer] = await answers(SONNET, { frames }, [{ wire: messagesWire, stream: false }]);
    expectCalls(answer, [['read', { path: 'a'.repeat(150_000) }], TWICE[1]]);
  });
});
