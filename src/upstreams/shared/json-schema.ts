import { unescape as unescapeUrl } from 'node:querystring';
import { isObject, type JsonObject } from '../../lib/json.ts';

/** Keywords whose value maps names to schemas. */
const NAMED = new Set(['properties', 'patternProperties', 'dependentSchemas', 'dependencies', '$defs', 'definitions']);
/** Keywords whose value is a schema, or a list of them. */
const NESTED = new Set([
  ...['items', 'prefixItems', 'additionalItems', 'contains', 'additionalProperties', 'propertyNames'],
  ...['anyOf', 'oneOf', 'allOf', 'not', 'if', 'then', 'else', 'unevaluatedItems', 'unevaluatedProperties'],
]);

/** A copy of a JSON Schema, with `change` applied to each schema directly inside it. Data such as a default is kept. */
export function mapSubschemas(schema: JsonObject, change: (inner: JsonObject) => JsonObject): JsonObject {
  const visit = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(visit) : isObject(value) ? change(value) : value;
  return mapValues(schema, (value, keyword) => {
    if (NAMED.has(keyword) && isObject(value)) return mapValues(value, visit);
    return NESTED.has(keyword) ? visit(value) : value;
  });
}

/** Calls `visit` with a schema and with every schema inside it. References are not followed. */
export function visitSchemas(schema: unknown, visit: (schema: JsonObject) => void): void {
  if (Array.isArray(schema)) for (const item of schema) visitSchemas(item, visit);
  if (!isObject(schema)) return;
  visit(schema);
  for (const keyword in schema) {
    const value = schema[keyword];
    if (typeof value !== 'object') continue;
    if (NESTED.has(keyword)) visitSchemas(value, visit);
    else if (NAMED.has(keyword) && isObject(value)) visitSchemas(Object.values(value), visit);
  }
}

export function mapValues(object: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** The name that one step of a local `$ref` stands for. A step is escaped as in a JSON Pointer, and then as in a URL. */
export function decodeRefStep(step: string): string {
  return unescapeUrl(step).replaceAll('~1', '/').replaceAll('~0', '~');
}
