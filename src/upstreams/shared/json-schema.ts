import { unescape as unescapeUrl } from 'node:querystring';
import { writeJson } from '../../lib/exact-json.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

const MAX_UNION_DEPTH = 8;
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

/**
 * The name that one step of a local `$ref` stands for. A step is escaped as in a JSON Pointer, and then as in a URL.
 */
export function decodeRefStep(step: string): string {
  return unescapeUrl(step).replaceAll('~1', '/').replaceAll('~0', '~');
}

/** A tool's schema with a plain object at its root, which both kinds of upstream demand. */
export function toObjectSchema(schema: JsonObject | undefined): JsonObject {
  if (!schema) return { type: 'object', properties: {} };
  const flat = createFlattener(schema)(schema);
  return flat.type === 'object' ? flat : { properties: {}, ...flat, type: 'object' };
}

/** Makes a function that folds a schema's reference and unions, and those of their branches, into one object. */
function createFlattener(root: JsonObject): (schema: JsonObject) => JsonObject {
  const done = new Map<JsonObject, JsonObject>();

  return function flatten(schema, depth = 0): JsonObject {
    const { anyOf, oneOf, allOf, $ref, ...own } = schema;
    if ([anyOf, oneOf, allOf, $ref].every((keyword) => keyword === undefined)) return schema;
    const known = done.get(schema);
    if (known || depth > MAX_UNION_DEPTH) return known ?? own;
    // A branch that leads back here adds nothing.
    done.set(schema, own);

    const branches = (list: unknown) =>
      (Array.isArray(list) ? list : []).filter(isObject).map((branch) => flatten(branch, depth + 1));
    const [target] = branches([resolveRef(schema, root)]);
    const always = [target ?? {}, own, ...branches(allOf)];
    const choices = [branches(anyOf), branches(oneOf)];
    const required = [...new Set([...always.flatMap(listRequired), ...choices.flatMap(listRequiredByAll)])];
    const flat = {
      ...target,
      ...own,
      type: 'object',
      properties: mergeProperties(always, choices.flat()),
      required: required.length > 0 ? required : undefined,
    };
    done.set(schema, flat);
    return flat;
  };
}

function listRequired({ required }: JsonObject): unknown[] {
  return Array.isArray(required) ? required : [];
}

function listRequiredByAll(branches: JsonObject[]): unknown[] {
  const sets = branches.map((branch) => new Set(listRequired(branch)));
  return [...(sets[0] ?? [])].filter((name) => sets.every((set) => set.has(name)));
}

/** A property that the alternatives describe differently, such as a discriminator, becomes a union of its own. */
function mergeProperties(always: JsonObject[], alternatives: JsonObject[]): JsonObject {
  const listProperties = (branch: JsonObject) => Object.entries(isObject(branch.properties) ? branch.properties : {});
  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, property] of alternatives.flatMap(listProperties)) {
    variants.set(name, (variants.get(name) ?? new Map()).set(writeJson(property), property));
  }
  const unions = [...variants].map(([name, forms]) => {
    const distinct = [...forms.values()];
    return [name, distinct.length === 1 ? distinct[0] : { anyOf: distinct }];
  });
  // A branch often names a property again only to narrow it, so what is said of it everywhere is merged.
  const common = new Map<string, unknown>();
  for (const [name, property] of always.flatMap(listProperties)) {
    const earlier = common.get(name);
    common.set(name, isObject(earlier) && isObject(property) ? { ...earlier, ...property } : property);
  }
  return Object.fromEntries([...unions, ...common]);
}

/** What a local `$ref` points at. */
export function resolveRef({ $ref }: JsonObject, root: JsonObject): JsonObject | undefined {
  if (typeof $ref !== 'string' || !$ref.startsWith('#')) return undefined;
  const steps = $ref.split('/').slice(1);
  const target = steps.reduce<unknown>((node, step) => (isObject(node) ? node[step] : undefined), root);
  return isObject(target) ? target : undefined;
}
