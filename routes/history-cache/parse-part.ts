// Parses one part of a body: a message, a tool, or the value of another top-level field.
import { isUtf8 } from 'node:buffer';
import { parseJson } from '../../src/lib/exact-json.ts';
import { LONG_NUMBER, MAX_DEPTH, MAX_VALUES } from '../../src/lib/json.ts';
import { type EncodedString, readPlaceholder, toPlaceholder } from '../../src/lib/json-pieces.ts';

/** A shorter string is written again faster than its bytes are looked up. */
const MIN_STRING_BYTES = 512;
const MAX_STRINGS = 32;

export const [QUOTE, BACKSLASH, COMMA, COLON] = Buffer.from('"\\,:');
export const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('{}[]');
const [LETTER_U, SLASH] = Buffer.from('u/');

/** Offsets are from the part's start. */
export interface PartExtent {
  length: number;
  /** Counted as the limit on a body counts them: by commas and opening brackets. */
  values: number;
  /** The long string values that have only the escapes which `JSON.stringify` would write. */
  literals: [start: number, end: number][];
}

export interface ParsedPart {
  value: unknown;
  /** A separate copy, so that it keeps neither the body nor a page of Node's buffer pool alive. */
  bytes: Buffer;
  values: number;
  strings: EncodedString[];
}

export function skipSpace(body: Buffer, from: number): number {
  let at = from;
  while (body[at] === 0x20 || body[at] === 0x0a || body[at] === 0x0d || body[at] === 0x09) at++;
  return at;
}

/**
 * Finds the end of the value at `start`, and counts its values as `measureJson` does. It checks only the limits, not
 * the syntax.
 */
export function scanValue(body: Buffer, start: number): PartExtent {
  const literals: PartExtent['literals'] = [];
  const size = body.length;
  let depth = 0;
  let values = 0;
  let digits = 0;
  let at = start;
  for (; at < size && values <= MAX_VALUES; at++) {
    const byte = body[at] ?? 0;
    digits = byte >= 0x30 && byte <= 0x39 ? digits + 1 : 0;
    if (digits === LONG_NUMBER.digits) {
      values += LONG_NUMBER.extraValues;
    } else if (byte === QUOTE) {
      const opening = at;
      let isCanonical = true;
      for (at++; at < size && body[at] !== QUOTE; at++) {
        if (body[at] !== BACKSLASH) continue;
        at++;
        if (body[at] === LETTER_U || body[at] === SLASH) isCanonical = false;
      }
      if (depth === 0) return { length: at + 1 - start, values, literals };
      const isKept = isCanonical && at - opening >= MIN_STRING_BYTES && literals.length < MAX_STRINGS;
      if (isKept && body[skipSpace(body, at + 1)] !== COLON) literals.push([opening - start, at + 1 - start]);
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      values++;
      if (++depth > MAX_DEPTH - 2) throw new RangeError('too deep');
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
      if (depth === 0) break;
      if (--depth === 0) return { length: at + 1 - start, values, literals };
    } else if (byte === COMMA) {
      if (depth === 0) break;
      values++;
    }
  }
  return { length: at - start, values, literals };
}

/** Takes a freshly parsed value, and changes it in place. */
function fillPlaceholders(value: unknown, strings: EncodedString[]): unknown {
  if (typeof value === 'string') return strings[readPlaceholder(value) ?? strings.length]?.text ?? value;
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const key of Object.keys(fields)) fields[key] = fillPlaceholders(fields[key], strings);
  return fields;
}

/** The long strings are parsed apart from the rest, which is how each is known to belong to its bytes. */
export function parsePart(body: Buffer, start: number, { length, values, literals }: PartExtent): ParsedPart {
  if (start + length > body.length) throw new SyntaxError('a string has no end');
  const bytes = Buffer.allocUnsafeSlow(length);
  body.copy(bytes, 0, start, start + length);
  if (literals.length === 0 || !isUtf8(bytes))
    return { value: parseJson(bytes.toString()), bytes, values, strings: [] };

  const strings: EncodedString[] = [];
  let rest = '';
  let copied = 0;
  for (const [from, to] of literals) {
    rest += `${bytes.toString('utf8', copied, from)}"${toPlaceholder(strings.length)}"`;
    const literal = bytes.toString('utf8', from, to);
    strings.push({ text: JSON.parse(literal), bytes: bytes.subarray(from, to), length: literal.length });
    copied = to;
  }
  const value = fillPlaceholders(parseJson(rest + bytes.toString('utf8', copied)), strings);
  return { value, bytes, values, strings };
}
