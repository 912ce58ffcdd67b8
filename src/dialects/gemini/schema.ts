import { parseJson } from '../../lib/exact-json.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

const MAPS = ['properties', '$defs', 'definitions'];
const NESTED = ['items', 'anyOf', 'oneOf', 'allOf', 'prefixItems', 'additionalProperties'];
const COUNTS = /^(min|max)(Items|Length|Properties)$/;
const SNAKE_CASE = /^(any|min|max|additional|property)_(of|items|length|properties|ordering)$/;

function toKeyword(key: string): string {
  return SNAKE_CASE.test(key) ? key.replace(/_(.)/, (_, letter) => letter.toUpperCase()) : key;
}

/** Gemini's OpenAPI dialect as JSON Schema, which passes through unchanged: clients mix the two in either field. */
export function toJsonSchema(schema: JsonObject): JsonObject {
  const convert = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(convert) : isObject(value) ? toJsonSchema(value) : value;
  const spelled = Object.fromEntries(Object.entries(schema).map(([key, value]) => [toKeyword(key), value]));
  const { nullable, propertyOrdering: _order, ...keywords } = spelled;

  const converted: JsonObject = Object.fromEntries(
    Object.entries(keywords).map(([key, value]) => {
      if (key === 'type' && typeof value === 'string') {
        return [key, value === 'TYPE_UNSPECIFIED' ? undefined : value.toLowerCase()];
      }
      if (MAPS.includes(key) && isObject(value)) {
        return [key, Object.fromEntries(Object.entries(value).map(([name, child]) => [name, convert(child)]))];
      }
      // It writes 64-bit integers as strings.
      if (COUNTS.test(key) && typeof value === 'string')
        return [key, /^[1-9]\d*$/.test(value) ? parseJson(value) : Number(value)];
      return [key, NESTED.includes(key) ? convert(value) : value];
    }),
  );
  if (nullable !== true) return converted;
  if (typeof converted.type === 'string' && !converted.enum) return { ...converted, type: [converted.type, 'null'] };
  return { anyOf: [converted, { type: 'null' }] };
}
