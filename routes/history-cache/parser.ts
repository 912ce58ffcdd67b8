// The history cache's parser. Agents resend their whole history at every step, so a large body is split into its
// top-level values and list items, and each part that an earlier body had, byte for byte, is reused.

import { type JsonObject, MAX_VALUES } from '../../src/lib/json.ts';
import { repeatInSlices } from '../../src/lib/slices.ts';
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  OPEN_LIST,
  OPEN_OBJECT,
  type ParsedPart,
  parsePart,
  QUOTE,
  scanValue,
  skipSpace,
} from './parse-part.ts';
import { createPartCache } from './part-cache.ts';

/** Each dialect's name for its list of messages, and the other lists whose items stay while the list changes. */
const LISTS = new Set(['messages', 'input', 'contents', 'system', 'tools']);
/** Parsing a smaller body is faster than looking up its parts. */
const MIN_BODY_BYTES = 16 * 1024;
/** A body with more parts or fields than this is not a conversation, and is parsed without the cache. */
const MAX_PARTS = 120_000;
const MAX_FIELDS = 1000;

/** Gives undefined for a body that is small, past a limit or invalid. The usual parser then handles it. */
export type HistoryParser = (body: Buffer, owner?: string) => Promise<JsonObject | undefined>;

export function createHistoryParser(): { parse: HistoryParser; close(): void } {
  const cache = createPartCache();

  async function parseLarge(body: Buffer, owner: string): Promise<JsonObject> {
    const read = cache.createReader(body, owner);
    let at = 0;
    let parts = 0;
    let values = 0;

    function consume(byte: number | undefined): boolean {
      at = skipSpace(body, at);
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
      return parsePart(body, start, extent);
    }

    function readValue(): unknown {
      at = skipSpace(body, at);
      const part = read(at, parse);
      at += part.bytes.length;
      values += part.values + 1;
      if (++parts > MAX_PARTS || values > MAX_VALUES) throw new RangeError('too many values');
      return part.value;
    }

    async function readList(): Promise<unknown[]> {
      const items: unknown[] = [];
      if (consume(CLOSE_LIST)) return items;
      await repeatInSlices(() => {
        items.push(readValue());
        return consume(COMMA);
      });
      expect(CLOSE_LIST);
      return items;
    }

    function readName(): string {
      expect(QUOTE);
      const start = at - 1;
      at = start + scanValue(body, start).length;
      const name: string = JSON.parse(body.toString('utf8', start, at));
      expect(COLON);
      return name;
    }

    expect(OPEN_OBJECT);
    const fields: [string, unknown][] = [];
    do {
      if (fields.length === MAX_FIELDS) throw new RangeError('too many fields');
      const name = readName();
      fields.push([name, LISTS.has(name) && consume(OPEN_LIST) ? await readList() : readValue()]);
    } while (consume(COMMA));
    expect(CLOSE_OBJECT);
    if (skipSpace(body, at) < body.length) throw new SyntaxError('more after the end');
    return Object.fromEntries(fields);
  }

  return {
    async parse(body, owner = '') {
      if (body.length < MIN_BODY_BYTES) return undefined;
      try {
        return await parseLarge(body, owner);
      } catch (error) {
        if (error instanceof SyntaxError || error instanceof RangeError) return undefined;
        throw error;
      }
    },
    close: cache.close,
  };
}
