import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { parseObject } from '../../lib/json.ts';
import type { EventDecoder } from '../upstream.ts';

const STARTS_LIKE_A_STREAM = /^\s*(data:|event:|:|$)/;

/** Some providers keep a stream alive with a word or a time in place of JSON. */
function isKeepAlive({ event = '', data }: EventSourceMessage): boolean {
  return /^(ping|keep-?alive|heartbeat)$/i.test(event) && !parseObject(data);
}

/** Decodes server-sent events. Providers mislabel their replies, so the bytes decide whether a body is a stream. */
export function createSseDecoder(): EventDecoder {
  const utf8 = new StringDecoder();
  const events: string[] = [];
  const parser = createParser({ onEvent: (event) => event.data && !isKeepAlive(event) && events.push(event.data) });
  /** The text so far, until the first event shows that this is a stream. */
  let body: string | undefined = '';

  return {
    push(chunk) {
      const decoded = utf8.write(chunk);
      const text = body === '' ? decoded.replace(/^\ufeff/, '') : decoded;
      parser.feed(text);
      if (body !== undefined) body = events.length > 0 ? undefined : body + text;
      return events.splice(0);
    },
    end() {
      if (body !== undefined && !STARTS_LIKE_A_STREAM.test(body)) return { body };
      // The last event may lack its blank line. If it was cut short, it will fail to parse.
      parser.feed('\n\n');
      return { events };
    },
  };
}
