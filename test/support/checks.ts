import type { Json } from './simulator-types.ts';

export class Rejection extends Error {
  status: number;
  constructor(message: string, status = 400) {
    super(message);
    this.status = status;
  }
}

export function ensure(holds: unknown, message: string, status = 400): asserts holds {
  if (!holds) throw new Rejection(message, status);
}

export function kindOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Field names and their types, as in `{ content: 'string|array', name: 'string?' }`. A final `?` means optional. */
export type Shape = Record<string, string>;

interface Wording {
  unknown(path: string): string;
  missing(path: string): string;
  wrongType(path: string, expected: string): string;
}

/** Makes a check that an object has the fields of a shape and no others, which complains in one API's words. */
export function shapeCheck(wording: Wording) {
  return (value: Json, path: string, shape: Shape): void => {
    ensure(kindOf(value) === 'object', wording.wrongType(path || 'body', 'object'));
    const at = (field: string) => (path ? `${path}.${field}` : field);
    const unknown = Object.keys(value).find((field) => !Object.hasOwn(shape, field));
    if (unknown !== undefined) throw new Rejection(wording.unknown(at(unknown)));
    for (const field of Object.keys(shape)) {
      const type = shape[field] as string;
      if (value[field] === undefined) {
        if (!type.endsWith('?')) throw new Rejection(wording.missing(at(field)));
        continue;
      }
      if (type === kindOf(value[field])) continue;
      const kinds = type.replace('?', '').split('|');
      const fits = (kind: string) =>
        kind === 'any' || kind === kindOf(value[field]) || (kind === 'integer' && Number.isInteger(value[field]));
      ensure(kinds.some(fits), wording.wrongType(at(field), kinds.join(' or ')));
    }
  };
}

export function anyOf(fields: string[] = []): Shape {
  return Object.fromEntries(fields.map((field) => [field, 'any?']));
}

export function firstRepeat<T>(values: T[]): T | undefined {
  const seen = new Set<T>();
  return values.find((value) => seen.size === seen.add(value).size);
}

export function isBase64(data: string): boolean {
  return data.length > 0 && data.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(data.replace(/==?$/, ''));
}

/** A JSON Schema and all the schemas inside it. References are not followed. */
export function subschemas(schema: Json): Json[] {
  if (kindOf(schema) !== 'object') return [];
  const named = ['properties', '$defs', 'definitions'].flatMap((key) => Object.values(schema[key] ?? {}));
  const listed = ['items', 'prefixItems', 'anyOf', 'allOf', 'oneOf'].flatMap((key) => schema[key] ?? []);
  return [schema, ...[...named, ...listed].flatMap(subschemas)];
}

export function describesObject(schema: Json): boolean {
  return [schema.type].flat().includes('object');
}

export function optionalProperties(schema: Json): string[] {
  return Object.keys(schema.properties ?? {}).filter((name) => !schema.required?.includes(name));
}
