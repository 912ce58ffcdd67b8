// Bedrock's binary stream. Each of its messages holds one event of Messages, or an exception.
import { parseObject } from '../../lib/json.ts';
import { toMessagesError } from '../cloud/errors.ts';
import { createSseDecoder } from '../transport/sse.ts';
import type { EventDecoder } from '../upstream.ts';
import type { decodeMessage } from './aws.ts';

/** A message starts with its length. The format allows 16 MB, so its first byte is 0, which starts no text. */
const LENGTH_BYTES = 4;
/** Stands for a damaged message. The reader rejects it, once it has read the events before it. */
const UNREADABLE = 'unreadable';

const STATUS_BY_EXCEPTION = new Map([
  ['validationexception', 400],
  ['throttlingexception', 429],
  ['modeltimeoutexception', 504],
  ['serviceunavailableexception', 529],
]);

function toEvent({ getHeader, payload }: ReturnType<typeof decodeMessage>): string | undefined {
  const fields = parseObject(payload);
  if (getHeader(':message-type') === 'event') {
    if (getHeader(':event-type') !== 'chunk') return undefined;
    return typeof fields?.bytes === 'string' ? Buffer.from(fields.bytes, 'base64').toString() : UNREADABLE;
  }
  const name = getHeader(':exception-type') ?? getHeader(':error-code') ?? 'an error';
  const message = fields?.message ?? fields?.Message ?? getHeader(':error-message') ?? `Bedrock reported ${name}.`;
  return JSON.stringify(toMessagesError(STATUS_BY_EXCEPTION.get(name.toLowerCase()) ?? 500, String(message)));
}

function createMessageDecoder(decode: typeof decodeMessage): EventDecoder {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  let neededBytes = LENGTH_BYTES;

  return {
    push(chunk) {
      pending.push(chunk);
      pendingBytes += chunk.length;
      if (pendingBytes < neededBytes) return [];
      const events: string[] = [];
      let rest = Buffer.concat(pending);
      for (;;) {
        if (rest[0]) return [...events, UNREADABLE];
        neededBytes = rest.length < LENGTH_BYTES ? LENGTH_BYTES : rest.readUInt32BE();
        if (rest.length < neededBytes) break;
        try {
          const event = toEvent(decode(rest.subarray(0, neededBytes)));
          if (event) events.push(event);
        } catch {
          return [...events, UNREADABLE];
        }
        rest = rest.subarray(neededBytes);
      }
      pending = [rest];
      pendingBytes = rest.length;
      return events;
    },
    end: () => ({ events: [] }),
  };
}

/** A whole reply is plain JSON, and some gateways in front of Bedrock send server-sent events. */
export function createEventStreamDecoder(decode: typeof decodeMessage): EventDecoder {
  let chosen: EventDecoder | undefined;
  return {
    push(chunk) {
      chosen ??= chunk[0] === 0 ? createMessageDecoder(decode) : createSseDecoder();
      return chosen.push(chunk);
    },
    end: () => chosen?.end() ?? { events: [] },
  };
}
