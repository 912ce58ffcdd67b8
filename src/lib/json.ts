import { ExactNumber, findClosingQuote } from './exact-json.ts';

export type JsonObject = Record<string, unknown>;

/** Far above what agents send, and far below what exhausts the stack when the value is walked or written. */
export const MAX_DEPTH = 200;
export const MAX_VALUES = 2_000_000;
/** Keeping the digits of a number this long takes as much time as ten other values do, so it counts as that many. */
export const LONG_NUMBER = { digits: 16, extraValues: 9 };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/**
 * The object that `text` holds, or undefined if it holds anything else, is not JSON or is past the limits. Give
 * `parseJson` as `parse` where the object will be sent on.
 */
export function parseObject(text: string, parse: (text: string) => unknown = JSON.parse): JsonObject | undefined {
  // A failed parse is slow, and an absent header or field often comes here as ''.
  if (text === '') return undefined;
  if (text.length > MAX_DEPTH && findExceededLimit(text)) return undefined;
  try {
    const value = parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Measures a JSON text without building its value, and stops once it is past MAX_VALUES. Every value but the outermost
 * follows a comma or an opening bracket, so those are what is counted.
 */
export function measureJson(text: string): { values: number; depth: number } {
  let open = 0;
  let depth = 0;
  let values = 0;
  let digits = 0;
  for (let at = 0; at < text.length && values <= MAX_VALUES; at++) {
    const char = text.charAt(at);
    digits = char >= '0' && char <= '9' ? digits + 1 : 0;
    if (digits === LONG_NUMBER.digits) values += LONG_NUMBER.extraValues;
    else if (char === '"') at = findClosingQuote(text, at);
    else if (char === ',') values++;
    else if (char === '}' || char === ']') open--;
    else if (char === '{' || char === '[') {
      values++;
      depth = Math.max(depth, ++open);
    }
  }
  return { values, depth };
}

/** Which limit a JSON text passes. */
export function findExceededLimit(text: string): 'depth' | 'values' | undefined {
  const { values, depth } = measureJson(text);
  if (values > MAX_VALUES) return 'values';
  return depth > MAX_DEPTH ? 'depth' : undefined;
}

/** JSON that a strict parser accepts: half a surrogate pair, as left by a tool that cut its output, becomes U+FFFD. */
export function toWellFormedJson(text: string): string {
  if (!text.includes('\\ud')) return text;
  return text.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (escaped) => (escaped === '\\\\' ? escaped : '\ufffd'));
}

/** `list.map(change)`, but the very same list when no item changed, so that callers can tell. */
export function mapChanged<T>(list: T[], change: (item: T, index: number) => T): T[] {
  const mapped = list.map(change);
  return mapped.some((item, index) => item !== list[index]) ? mapped : list;
}
