import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeMessage } from '../../src/upstreams/bedrock/aws.ts';
import { createEventStreamDecoder } from '../../src/upstreams/bedrock/event-stream.ts';
import { encodeMessage } from '../support/clouds/event-stream.ts';

const EVENTS = ['{"type":"ping"}', `{"text":"${'世界'.repeat(100)}"}`, '{"type":"message_stop"}'];
const toChunk = (event) =>
  encodeMessage({ ':message-type': 'event', ':event-type': 'chunk' }, { bytes: Buffer.from(event).toString('base64') });
const STREAM = Buffer.concat(EVENTS.map(toChunk));
const position = fc.integer({ min: 1, max: STREAM.length - 1 });

function decode(bytes, cuts = []) {
  const decoder = createEventStreamDecoder(decodeMessage);
  const ends = [...cuts.toSorted((a, b) => a - b), bytes.length];
  return ends.flatMap((end, index) => decoder.push(bytes.subarray(ends[index - 1] ?? 0, end)));
}

test('the events do not depend on how the bytes are split', () => {
  const check = (cuts) => expect(decode(STREAM, cuts)).toEqual(EVENTS);
  fc.assert(
    fc.property(fc.uniqueArray(position), (cuts) => void check(cuts)),
    { seed: 1 },
  );
});

test('a damaged byte never gives a changed event, or the ending', () => {
  for (let at = 1; at < STREAM.length; at++) {
    const damaged = Buffer.from(STREAM);
    damaged[at] ^= 4;
    const readable = decode(damaged).filter((event) => event.startsWith('{'));
    expect(readable).toEqual(EVENTS.slice(0, Math.min(readable.length, 2)));
  }
});

test.each([
  [{ ':message-type': 'exception', ':exception-type': 'throttlingException' }, 'rate_limit_error', 'Slow down'],
  [{ ':message-type': 'exception', ':exception-type': 'modelStreamErrorException' }, 'api_error', 'Slow down'],
  [{ ':message-type': 'error', ':error-code': 'InternalFailure', ':error-message': 'Broken' }, 'api_error', 'Broken'],
])('%j becomes an error event', (headers, type, message) => {
  const [event] = decode(encodeMessage(headers, headers[':error-code'] ? {} : { message }));
  expect(JSON.parse(event)).toEqual({ type: 'error', error: { type, message } });
});
