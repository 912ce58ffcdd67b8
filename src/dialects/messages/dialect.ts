import type { RequestError } from '../../lib/errors.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { type Dialect, type StreamWriter, sseFrame } from '../dialect.ts';
import { boolean, optional } from '../validate.ts';
import { checkMessagesRequest, THREAD_UNSUPPORTED } from './check.ts';

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

// Agents match these words to know that they must compact.
const TOO_LONG = 'prompt is too long';

function errorBody({ status, message, detail }: RequestError): unknown {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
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
  decode: (body) => ({
    hub: checkMessagesRequest(body),
    stream: optional(body.stream, 'stream', boolean) ?? false,
    native: 'anthropic',
    dropped: [],
    streamWriter: () => writer,
    encode: (reply) => reply,
  }),
};
