import { toErrorType } from '../../core/error-types.ts';
import type { RequestError } from '../../lib/errors.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { type Dialect, type StreamWriter, sseFrame } from '../dialect.ts';
import { boolean, optional } from '../validate.ts';
import { checkMessagesRequest, THREAD_UNSUPPORTED } from './check.ts';

// Agents match these words to know that they must compact.
const TOO_LONG = 'prompt is too long';

function errorBody({ status, message, detail }: RequestError): unknown {
  const type = toErrorType(status);
  const needsCue = detail.code === 'context_length_exceeded' && !message.includes(TOO_LONG);
  const details = detail.code === THREAD_UNSUPPORTED ? { error_code: detail.code } : undefined;
  return { type: 'error', error: { type, message: needsCue ? `${TOO_LONG}: ${message}` : message, details } };
}

const writer: StreamWriter = {
  event: (event) => sseFrame(writeJson(event), event.type),
  relay: (frame, data) => sseFrame(data, frame.events[0]?.type),
  keepAlive: () => sseFrame('{"type":"ping"}', 'ping'),
  fail: (error) => sseFrame(JSON.stringify(errorBody(error)), 'error'),
};

export const messages: Dialect = {
  name: 'messages',
  carriesThinking: true,
  errorBody,
  decode: async (body) => ({
    hub: await checkMessagesRequest(body),
    stream: optional(body.stream, 'stream', boolean) ?? false,
    native: 'anthropic',
    dropped: [],
    streamWriter: () => writer,
    encode: (reply) => reply,
  }),
};
