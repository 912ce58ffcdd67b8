import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMessagesReader } from '../../src/upstreams/anthropic/reader.ts';

/** The events that the reader makes of `data`, within a block of text. */
function read(data) {
  const reader = createMessagesReader({}, new Map(), false);
  reader.read(JSON.stringify({ type: 'message_start', message: { model: 'm' } }));
  reader.read(JSON.stringify({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } }));
  return reader.read(data).flatMap(({ events }) => events);
}

const delta = (written, index = '0', end = '}') =>
  `{"type":"content_block_delta","index":${index},"delta":{"type":"text_delta","text":${written}}${end}`;

test('a text delta is read as a JSON parser reads it, whatever its text and its padding', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }));
  const end = fc.constantFrom('}', '    }', '} ', ',"more":{"a":"b"}}');
  fc.assert(
    fc.property(text, end, (text, end) => {
      const data = delta(JSON.stringify(text), '0', end);
      expect(read(data)).toEqual([JSON.parse(data)]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([delta('"a\tb"'), delta('"a"b"'), delta('"a\\"'), delta('"a"', '00'), delta('"a"', '0', '}}')])(
  '%s is not JSON, and is an error',
  (data) => expect(() => read(data)).toThrow('unreadable event'),
);
