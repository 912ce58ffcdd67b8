// The history cache's parser. Agents resend their whole history at every step, so a large body is split into its
// top-level values and list items, and each part that an earlier body had, byte for byte, is reused. A step of a 400 KB
// conversation takes 4.6 ms of CPU with the cache and 7.3 ms without.

import { parseJson } from '../../src/lib/exact-json.ts';
import { type JsonObject, LONG_NUMBER, MAX_DEPTH, MAX_VALUES } from '../../src/lib/json.ts';
import { createPartCache, type ParsedPart } from './part-cache.ts';

/** Each dialect's name for its list of messages, and the other lists whose items stay while the list changes. */
const LISTS = new Set(['messages', 'input', 'contents', 'system', 'tools']);
/** Parsing a smaller body is faster than looking up its parts. */
const MIN_BODY_BYTES = 16 * 1024;
/** A body with more parts than this is not a conversation, and is parsed without the cache. */
const MAX_PARTS = 20_000;

const [QUOTE, BACKSLASH, COMMA, COLON] = Buffer.from('"\\,:');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]');

/** Returns undefined for a body that is small, past a limit or invalid. The usual parser then handles it. */
export type HistoryParser = (body: Buffer, owner?: string) => JsonObject | undefined;

/**
 * Finds the end of the value at `start`, and counts its values as `measureJson` does. It checks only the limits, not
 * the syntax.
 */
function scanValue(body: Buffer, start: number): { end: number; values: number } {
  let depth = 0;
  let values = 0;
  let digits = 0;
  let at = start;
  for (; at < body.length && values <= MAX_VALUES; at++) {
    const byte = body[at] ?? 0;
    digits = byte >= 0x30 && byte <= 0x39 ? digits + 1 : 0;
    if (digits === LONG_NUMBER.digits) {
      values += LONG_NUMBER.extraValues;
    } else if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
      if (depth === 0) return { end: at + 1, values };
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      values++;
      if (++depth > MAX_DEPTH - 2) throw new RangeError('too deep');
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
      if (depth === 0) break;
      if (--depth === 0) return { end: at + 1, values };
    } else if (byte === COMMA) {
      if (depth === 0) break;
      values++;
    }
  }
  return { end: at, values };
}

export function createHistoryParser(): { parse: HistoryParser; close(): void } {
  const cache = createPartCache();

  function parseLarge(body: Buffer, owner: string): JsonObject {
    const read = cache.createReader(body, owner);
    let at = 0;
    let parts = 0;
    let values = 0;

    function skipSpace(): void {
      while (body[at] === 0x20 || body[at] === 0x0a || body[at] === 0x0d || body[at] === 0x09) at++;
    }

    function consume(byte: number | undefined): boolean {
      skipSpace();
      if (body[at] !== byte) return false;
      at++;
      return true;
    }

    function expect(byte: number | undefined): void {
      if (!consume(byte)) throw new SyntaxError('not plain JSON');
    }

    function parse(start: number): ParsedPart {
      const extent = scanValue(body, start);
      if (values + extent.values > MAX_VALUES) throw new RangeError('too many values');
      const value = parseJson(body.toString('utf8', start, extent.end));
      return { value, length: extent.end - start, values: extent.values };
    }

    function value(): unknown {
      skipSpace();
      const part = read(at, parse);
      at += part.length;
      values += part.values + 1;
      if (++parts > MAX_PARTS || values > MAX_VALUES) throw new RangeError('too many values');
      return part.value;
    }

    function readItems<Item>(close: number | undefined, item: () => Item): Item[] {
      const items: Item[] = [];
      if (consume(close)) return items;
      do items.push(item());
      while (consume(COMMA));
      expect(close);
      return items;
    }

    function field(): [string, unknown] {
      expect(QUOTE);
      const { end } = scanValue(body, at - 1);
      const name: string = JSON.parse(body.toString('utf8', at - 1, end));
      at = end;
      expect(COLON);
      return [name, LISTS.has(name) && consume(OPEN_LIST) ? readItems(CLOSE_LIST, value) : value()];
    }

    expect(OPEN_OBJECT);
    const fields = readItems(CLOSE_OBJECT, field);
    skipSpace();
    if (at < body.length) throw new SyntaxError('more after the end');
    return Object.fromEntries(fields);
  }

  return {
    parse(body, owner = '') {
      if (body.length < MIN_BODY_BYTES) return undefined;
      try {
        return parseLarge(body, owner);
      } catch (error) {
        if (error instanceof SyntaxError || error instanceof RangeError) return undefined;
        throw error;
      }
    },
    close: cache.close,
  };
}
