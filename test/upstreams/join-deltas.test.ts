import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collectReply } from '../../src/core/reply.ts';
import { joinDeltas } from '../../src/upstreams/join-deltas.ts';
import { block } from '../support/frames.ts';

const DELTAS = {
  text: (text) => ({ type: 'text_delta', text }),
  thinking: (thinking) => ({ type: 'thinking_delta', thinking }),
  tool_use: (partial_json) => ({ type: 'input_json_delta', partial_json }),
};
const toEvents = ([type, pieces], index) => block(index, { type, text: '', thinking: '' }, ...pieces.map(DELTAS[type]));
const eventsOf = (frames) => frames.flatMap(({ events }) => events);

function collect(events) {
  const { add, reply } = collectReply();
  events.forEach(add);
  return reply;
}

test("a block's deltas become one, and the reply is the same", () => {
  const pieces = fc.array(fc.string(), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.constantFrom(...Object.keys(DELTAS)), pieces)), (blocks) => {
      const events = blocks.flatMap(toEvents);
      const joined = eventsOf(joinDeltas(events.map((event) => ({ events: [event] }))));
      expect(joined).toHaveLength(3 * blocks.length);
      expect(collect(joined)).toEqual(collect(events));
    }),
    { seed: 1 },
  );
});

test('a relayed frame and a delta of another kind keep their places', () => {
  const frame = (delta, data?) => ({ events: [{ type: 'content_block_delta', index: 0, delta }], data });
  const citation = { type: 'citations_delta', citation: {} };
  const frames = [
    frame(DELTAS.text('a')),
    frame(DELTAS.text('b'), 'as it came'),
    frame(DELTAS.text('c')),
    frame(citation),
    frame(DELTAS.text('d')),
  ];
  expect(joinDeltas(frames)).toEqual([frames[0], frames[1], { events: eventsOf(frames.slice(2)) }]);
});
