// Moonshot rejects a whole request if one tool's schema is outside its subset of JSON Schema. There, each schema has
// exactly one of `type`, `anyOf` and `$ref`, and a reference leads into `$defs`. What is sent takes every value that
// the client's schema takes.
import { isObject, type JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { mapSubschemas, resolveRef } from '../shared/json-schema.ts';

const ALL_TYPES = ['string', 'number', 'boolean', 'object', 'array', 'null'];
const TYPE_KEYWORDS = Object.entries({
  object: ['properties', 'required', 'additionalProperties', 'patternProperties'],
  array: ['items', 'prefixItems', 'minItems', 'maxItems'],
  string: ['pattern', 'format', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
});
/** These only narrow a schema, and their own schemas seldom state a type. */
const CONDITIONS = ['not', 'if', 'then', 'else', 'dependentSchemas', 'dependencies', 'propertyNames'];
/**
 * Merging copies schemas, and nested unions multiply the copies. Past this many, a branch is not merged with its
 * parent.
 */
const MAX_SCHEMAS = 5000;
const MAX_MERGE_DEPTH = 8;

function toJsonType(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return isObject(value) ? 'object' : typeof value === 'object' ? 'number' : typeof value;
}

/** A schema that has no `type`, with the types that its other keywords imply. */
function withType(schema: JsonObject): JsonObject {
  const values = 'const' in schema ? [schema.const] : schema.enum;
  const { description, const: _const, ...rest } = schema;
  const branches = Array.isArray(values)
    ? [...new Set(values.map(toJsonType))].map((type) => ({
        type,
        enum: values.filter((value) => toJsonType(value) === type),
      }))
    : TYPE_KEYWORDS.filter(([, keywords]) => keywords.some((keyword) => keyword in schema)).map(([type]) => ({ type }));
  if (branches.length === 1) return { description, ...rest, ...branches[0] };
  return { description, anyOf: branches.length > 0 ? branches : ALL_TYPES.map((type) => ({ type })) };
}

/** One schema for two that both apply. Where they differ, the second wins. */
function merge(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...first, ...second };
  if (isObject(first.properties) && isObject(second.properties)) {
    const earlier = first.properties;
    const later = Object.entries(second.properties).map(([name, property]) => {
      const known = earlier[name];
      return [name, isObject(known) && isObject(property) ? merge(known, property) : property];
    });
    merged.properties = { ...earlier, ...Object.fromEntries(later) };
  }
  if (Array.isArray(first.required) && Array.isArray(second.required)) {
    merged.required = [...new Set([...first.required, ...second.required])];
  }
  return merged;
}

/** Takes a schema with a plain object at its root. */
export const toTypedSchema = memoize((root: JsonObject): JsonObject => {
  /** The name in `$defs` of each schema that something refers to. */
  const targets = new Map<JsonObject, string>();
  const names = new Set<string>();
  let schemas = 0;

  function referTo(target: JsonObject, ref: unknown): string {
    const step = String(ref).split('/').at(-1) ?? '';
    const name = targets.get(target) ?? (/^\w+$/.test(step) && !names.has(step) ? step : `schema-${targets.size}`);
    targets.set(target, name);
    names.add(name);
    return `#/$defs/${name}`;
  }

  /** `depth` counts the references that were replaced by their target on the way here. */
  function convert(schema: JsonObject, depth: number): JsonObject {
    const { $ref, allOf, anyOf, oneOf, $defs: _defs, definitions: _definitions, description, ...own } = schema;
    const mayCopy = ++schemas < MAX_SCHEMAS && depth < MAX_MERGE_DEPTH;
    const target = resolveRef(schema, root);
    if (target) {
      const addsStructure = allOf || anyOf || oneOf || own.properties;
      if (!addsStructure || !mayCopy) return { description, $ref: referTo(target, $ref) };
      const { $ref: _ref, ...siblings } = schema;
      return convert(merge(target, siblings), depth + 1);
    }
    if (Array.isArray(allOf) && mayCopy) {
      const parts = allOf.filter(isObject).map((part) => (allOf.length > 1 && resolveRef(part, root)) || part);
      const { allOf: _allOf, $ref: _ref, ...siblings } = schema;
      return convert([...parts, siblings].reduce(merge), depth + Number(allOf.length > 1));
    }
    const union = anyOf ?? oneOf;
    if (Array.isArray(union) && union.length > 0) {
      const branches = union.map((branch) => merge(mayCopy ? own : {}, isObject(branch) ? branch : {}));
      return { description, anyOf: branches.map((branch) => convert(branch, depth)) };
    }
    return convertPlain({ ...own, description }, depth);
  }

  function convertPlain(schema: JsonObject, depth: number): JsonObject {
    for (const keyword of CONDITIONS) delete schema[keyword];
    // A tuple becomes a list of any of its members.
    const { prefixItems, items, properties } = schema;
    const members = [prefixItems, items].flat().filter(isObject);
    if (prefixItems || Array.isArray(items))
      Object.assign(schema, { prefixItems: undefined, items: { anyOf: members } });
    if (isObject(properties)) {
      const allowed = Object.entries(properties).filter(([, property]) => property !== false);
      schema.properties = Object.fromEntries(
        allowed.map(([name, property]) => [name, property === true ? {} : property]),
      );
    }
    const converted = mapSubschemas(schema, (inner) => convert(inner, depth));
    return converted.type ? converted : withType(converted);
  }

  const converted = convert(root, 0);
  const $defs: [string, JsonObject][] = [];
  // Converting one target may add others, which the loop then reaches too.
  for (const [target, name] of targets) $defs.push([name, convert(target, 0)]);
  return $defs.length > 0 ? { ...converted, $defs: Object.fromEntries($defs) } : converted;
});
