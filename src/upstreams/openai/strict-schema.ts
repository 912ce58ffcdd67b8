// Strict mode takes only a subset of JSON Schema, and answers 400 to the rest.
import { isObject, type JsonObject } from '../../lib/json.ts';

const KEYWORDS = new Set([
  ...['type', 'title', 'description', 'enum', 'const', 'anyOf', '$ref', '$defs', '$schema'],
  ...['properties', 'required', 'additionalProperties', 'items', 'minItems', 'maxItems'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
]);

function isStrict(schema: unknown): boolean {
  if (!isObject(schema) || !Object.keys(schema).every((keyword) => KEYWORDS.has(keyword))) return false;
  if (schema.$ref) return Object.keys(schema).length === 1;
  const { properties, required, items, anyOf, $defs } = schema;
  const types = [schema.type ?? []].flat();
  if (types.length === 0 && !anyOf) return false;
  if (types.includes('object')) {
    if (!isObject(properties) || schema.additionalProperties !== false) return false;
    const listed = new Set(Array.isArray(required) ? required : []);
    const names = Object.keys(properties);
    if (names.length !== listed.size || !names.every((name) => listed.has(name))) return false;
  }
  if (types.includes('array') && !isStrict(items)) return false;
  return [properties, anyOf, $defs].every((inner) => Object.values(inner ?? {}).every(isStrict));
}

/** The value for a `strict` field. */
export function strictIfPossible(schema: JsonObject, wanted: boolean | undefined): true | undefined {
  return (wanted && schema.type === 'object' && !schema.anyOf && isStrict(schema)) || undefined;
}
