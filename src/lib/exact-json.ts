// JSON whose numbers keep their digits. `JSON.parse` rounds a 64-bit id to a double, and a tool would then act on
// another record. Node 20 can neither show a reviver the source text nor write raw JSON, so such a number passes
// through the built-in parser and writer as a marked string.
import { randomUUID } from 'node:crypto';

/** Random and never sent, so that no text from outside can pass for a number. */
let marker: string | undefined;
/** Set while `writeJson` runs. */
let writing: { marked: boolean } | undefined;

function markDigits(digits: string): string {
  marker ??= randomUUID();
  return marker + digits;
}

/** A number that a double would change. Everything but `writeJson` and `String` sees the nearest double. */
export class ExactNumber {
  readonly digits: string;

  constructor(digits: string) {
    this.digits = digits;
  }

  valueOf(): number {
    return Number(this.digits);
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): string | number {
    if (!writing) return this.valueOf();
    writing.marked = true;
    return markDigits(this.digits);
  }
}

const QUOTE = 0x22;
const MINUS = 0x2d;
const NUMBER = /[\d.eE+-]+/y;
/** A double holds any number of up to 15 digits whose exponent has at most two. */
const LONG_NUMBER = /[\d.]{16}|[eE][+-]?\d{3}/;

/** The index of the quote that ends the string which opens at `opening`. */
export function findClosingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Valid JSON with a marked string for each number that a double would change. Undefined if it has none. */
function markNumbers(text: string): string | undefined {
  let result = '';
  let copied = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = findClosingQuote(text, at);
    if (code !== MINUS && (code < 0x30 || code > 0x39)) continue;
    NUMBER.lastIndex = at;
    const [digits = ''] = NUMBER.exec(text) ?? [];
    if (LONG_NUMBER.test(digits) && String(Number(digits)) !== digits) {
      result += `${text.slice(copied, at)}"${markDigits(digits)}"`;
      copied = at + digits.length;
    }
    at += digits.length - 1;
  }
  return copied > 0 ? result + text.slice(copied) : undefined;
}

/** Takes a freshly parsed value, and changes it in place. A reviver would be slower. */
function reviveNumbers(value: unknown, prefix: string): unknown {
  if (typeof value === 'string') return value.startsWith(prefix) ? new ExactNumber(value.slice(prefix.length)) : value;
  if (Array.isArray(value)) return value.map((item) => reviveNumbers(item, prefix));
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const key of Object.keys(fields)) fields[key] = reviveNumbers(fields[key], prefix);
  return fields;
}

/** `JSON.parse`, with an ExactNumber for each number that it would change. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const rewritten = markNumbers(text);
  return rewritten ? reviveNumbers(JSON.parse(rewritten), markDigits('')) : value;
}

/** `JSON.stringify`, with the digits of each ExactNumber. Use it for whatever came from a client or a model. */
export function writeJson(value: unknown, replacer?: (name: string, field: unknown) => unknown): string {
  const state = { marked: false };
  writing = state;
  try {
    const text = JSON.stringify(value, replacer);
    return state.marked ? text.replace(new RegExp(`"${marker}([^"]+)"`, 'g'), '$1') : text;
  } finally {
    writing = undefined;
  }
}
