import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { agent, WIRES } from '../support/clients.ts';
import * as frames from '../support/frames.ts';
import { UPSTREAMS } from '../support/histories.ts';
import { startProxy } from '../support/proxy.ts';
import { anyOf, assertProperty, ROOMY } from './check.ts';
import { checkStream } from './grammars.ts';
import { mutate, mutation } from './mutations.ts';

const pieces = fc.array(fc.constantFrom('Hi', 'añ雪🙂', '', ' ', '\n\ndata: x', '<think>', '</think>'), {
  maxLength: 3,
});
const script = fc.record({
  thinking: fc.constantFrom(undefined, '', 'Hm 🙂'),
  texts: pieces,
  calls: fc.array(fc.constantFrom([], [''], ['{"path":', '"雪"}'], ['{"pa']), { maxLength: 2 }),
  stop: fc.constantFrom('end_turn', 'end_turn', 'max_tokens', 'refusal'),
});

const SCRIPTED = {
  claude({ thinking, texts, calls, stop }) {
    const blocks = [
      ...(thinking === undefined ? [] : [(index) => frames.thinkingBlock(index, thinking)]),
      ...(texts.length === 0 ? [] : [(index) => frames.textBlock(index, ...texts)]),
      ...calls.map((fragments) => (index) => frames.callBlock(index, ...fragments)),
    ];
    return [frames.messageStart(), ...blocks.flatMap((block, index) => block(index)), ...frames.messageEnd(stop)];
  },
  host({ thinking, texts, calls, stop }) {
    const deltas = [
      { role: 'assistant', reasoning_content: thinking },
      ...texts.map((content) => ({ content })),
      ...calls.flatMap((fragments, index) => [
        { tool_calls: [{ index, id: `c${index}`, type: 'function', function: { name: 'read', arguments: '' } }] },
        ...fragments.map((part) => ({ tool_calls: [{ index, function: { arguments: part } }] })),
      ]),
    ];
    const finish =
      { max_tokens: 'length', refusal: 'content_filter' }[stop] ?? (calls.length > 0 ? 'tool_calls' : 'stop');
    return [...deltas.map((delta) => frames.chunk(delta)), frames.chunk({}, finish), frames.usageChunk(), frames.DONE];
  },
};

const written = (frame) => (typeof frame === 'string' ? frame : `data: ${JSON.stringify(frame)}\n\n`);
const JUNK = ['data: {"half\n\n', 'data: 7\n\n', 'data: {}\n\n', '<html>\n', frames.DONE, { type: 'error', error: {} }];

const place = fc.noBias(fc.nat(1000));
const garbling = fc.oneof(
  place.map((at) => (list) => list.slice(0, at % list.length)),
  place.map((at) => (list) => list.toSpliced(at % list.length, 1)),
  fc.tuple(place, place).map(
    ([from, to]) =>
      (list) =>
        list.toSpliced(to % list.length, 0, list[from % list.length]),
  ),
  fc.tuple(place, fc.constantFrom(...JUNK)).map(
    ([at, junk]) =>
      (list) =>
        list.toSpliced(at % list.length, 0, junk),
  ),
  place.map((at) => (list) => [
    list
      .map(written)
      .join('')
      .slice(0, -at - 1),
  ]),
  { arbitrary: mutation.map((change) => (list) => mutate(list, [change])), weight: 4 },
);

const DELTA_TEXT = /(?<="(?:text|thinking|partial_json|content|reasoning_content|arguments|delta)":")(?:[^"\\]|\\.)*/;

/** Translated deltas that arrive together are sent as one. So this joins the events that differ only in their text. */
function joinDeltas(stream) {
  const events = [];
  for (const event of stream.replace(/"sequence_number":\d+/g, '').split('\n\n')) {
    const [shape, text] = [event.replace(DELTA_TEXT, ''), DELTA_TEXT.exec(event)?.[0]];
    if (text !== undefined && events.at(-1)?.shape === shape) events.at(-1).text += text;
    else events.push({ shape, text });
  }
  return events;
}

describe.each(UPSTREAMS)('from $at', ({ model, at }) => {
  const wire = anyOf(WIRES);

  async function asker() {
    const proxy = await startProxy(ROOMY);
    async function ask(wire, reply, stream = true) {
      proxy[at].reset();
      proxy[at].respond = () => reply;
      const headers = { 'x-tiergate-fallback': 'off' };
      const response = await agent(proxy, { wire, model, stream, system: 'Be brief.', headers }).type('Go').request();
      return { status: response.status, type: response.headers.get('content-type'), text: await response.text() };
    }
    return { proxy, ask };
  }

  test('any split and framing of the bytes gives the same events', async () => {
    const { ask } = await asker();
    const delivery = fc.record({
      split: fc.integer({ min: 1, max: 90 }),
      framing: fc.constantFrom(undefined, 'crlf', 'no-space', 'comments', 'one-write'),
    });
    const steady = ({ text }) => text.replace(/\b([a-z]+[_-])[\w-]{20,}|"created(_at)?":\d+/g, '$1');
    await assertProperty(fc.tuple(wire, script, delivery), 20, async ([wire, script, delivery]) => {
      const reply = { frames: SCRIPTED[at](script) };
      const plain = await ask(wire, reply);
      expect(checkStream(wire.name, plain.text)).toBe('answered');
      const other = await ask(wire, { ...reply, ...delivery });
      expect(checkStream(wire.name, other.text)).toBe('answered');
      expect(joinDeltas(steady(other))).toEqual(joinDeltas(steady(plain)));
    });
  });

  test('however it is ended or garbled, the reply is well formed, ends once, and agrees with the record', async () => {
    const { proxy, ask } = await asker();
    const garbled = fc
      .tuple(script, fc.array(garbling, { minLength: 1, maxLength: 2 }))
      .map(([script, changes]) => changes.reduce((list, change) => change(list), SCRIPTED[at](script)))
      .map((list) => list.filter((frame) => frame !== undefined).map(written));
    await assertProperty(
      fc.tuple(wire, garbled, fc.integer({ min: 0, max: 3 })),
      100,
      async ([wire, list, streamed]) => {
        const { status, type, text } = await ask(wire, { frames: list }, streamed > 0);
        expect([200, 502]).toContain(status);
        const whole = () => (JSON.parse(text).error ? 'failed' : 'answered');
        const ending = type === 'text/event-stream' ? checkStream(wire.name, text) : whole();
        expect((await proxy.last()).outcome).toMatch(ending === 'failed' ? /^failed$/ : /^(ok|refused)$/);
      },
    );
  });
});
