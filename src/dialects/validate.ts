// Validators for the fields that we read. They throw at the first invalid one and copy nothing, since histories can be
// megabytes long.
import { RequestError } from '../lib/errors.ts';
import { ExactNumber } from '../lib/exact-json.ts';
import { isObject, type JsonObject } from '../lib/json.ts';

/** The most items in any one list of a request, which is also the most messages that Claude takes. */
export const MAX_ITEMS = 100_000;

export function invalidFieldError(path: string, expected: string, value: unknown): RequestError {
  const found = value === undefined ? 'is missing' : `is ${describeValue(value)}`;
  return new RequestError(400, `\`${path}\` ${found}. It must be ${expected}.`, { code: 'invalid_request' });
}

function describeValue(value: unknown): string {
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
  if (typeof value === 'string') return 'a string that is not allowed there';
  return isObject(value) ? 'an object' : String(value);
}

export function object(value: unknown, path: string): JsonObject {
  if (!isObject(value)) throw invalidFieldError(path, 'an object', value);
  return value;
}

export function string(value: unknown, path: string): string {
  if (typeof value !== 'string') throw invalidFieldError(path, 'a string', value);
  return value;
}

export function boolean(value: unknown, path: string): boolean {
  if (typeof value !== 'boolean') throw invalidFieldError(path, 'true or false', value);
  return value;
}

export function number(value: unknown, path: string): number {
  const nearest = value instanceof ExactNumber ? Number(value) : value;
  if (typeof nearest !== 'number' || !Number.isFinite(nearest)) throw invalidFieldError(path, 'a number', value);
  return nearest;
}

export function count(value: unknown, path: string): number {
  if (!Number.isSafeInteger(value) || (value as number) < 0)
    throw invalidFieldError(path, 'a whole number, 0 or more', value);
  return value as number;
}

export function oneOf<const T extends string>(value: unknown, path: string, allowed: readonly T[]): T {
  if (!allowed.includes(value as T)) throw invalidFieldError(path, `one of ${allowed.join(', ')}`, value);
  return value as T;
}

export function list(value: unknown, path: string, expected = 'a list'): unknown[] {
  if (!Array.isArray(value)) throw invalidFieldError(path, expected, value);
  if (value.length > MAX_ITEMS) {
    throw new RequestError(400, `\`${path}\` has ${value.length} items, over the limit of ${MAX_ITEMS}. Send fewer.`);
  }
  return value;
}

export function strings(value: unknown, path: string): string[] {
  return list(value, path).map((item, index) => string(item, `${path}.${index}`));
}

/** Checks one item of a long list. Its path is built only if it is invalid. */
export function objectAt(path: string, item: unknown, index: number): JsonObject {
  return isObject(item) ? item : object(item, `${path}.${index}`);
}

/** Reads each object of a list. */
export function each<T>(value: unknown, path: string, read: (item: JsonObject, path: string) => T): T[] {
  return list(value, path).map((item, index) => read(object(item, `${path}.${index}`), `${path}.${index}`));
}

/** Reads a field that may be missing or null. */
export function optional<T>(value: unknown, path: string, read: (value: unknown, path: string) => T): T | undefined {
  return value === undefined || value === null ? undefined : read(value, path);
}

export function nonEmpty(value: unknown, path: string): unknown[] {
  const expected = 'a list of at least one message';
  const items = list(value, path, expected);
  if (items.length === 0) throw invalidFieldError(path, expected, value);
  return items;
}

/** The fields that are set, and that translation does not know. */
export function listUntranslatedFields(body: JsonObject, translated: ReadonlySet<string>): string[] {
  return Object.keys(body).filter((field) => !translated.has(field) && body[field] !== null);
}
