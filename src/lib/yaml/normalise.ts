// Converts what a person wrote to the schema's spelling: keys and choices in any letter case, quoted numbers, yes and
// no.
import { z } from 'zod';
import { isObject } from '../json.ts';
import { precomputed } from '../precomputed.ts';
import { foldName, suggest } from '../suggest.ts';

export type KeyPath = readonly PropertyKey[];
export type FailAtKey = (path: KeyPath, problem: string) => never;
type JsonSchemaNode = z.core.JSONSchema.JSONSchema;

function parseBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : undefined;
}

export function parseNumber(text: string): number | undefined {
  return /^-?(\d+(\.\d+)?|\.\d+)$/.test(text) ? Number(text) : undefined;
}

/** The shapes that a value may take, with unions opened up. */
function flattenUnions(shapes: unknown[]): JsonSchemaNode[] {
  return (shapes.filter(isObject) as JsonSchemaNode[]).flatMap((shape) => {
    const options = shape.anyOf ?? shape.oneOf;
    return options ? flattenUnions(options) : [shape];
  });
}

function listChoices(shapes: JsonSchemaNode[]): string[] {
  return shapes.flatMap((shape) => shape.enum ?? [shape.const]).filter((choice) => typeof choice === 'string');
}

function allowsType(shapes: JsonSchemaNode[], ...types: string[]): boolean {
  return shapes.some((shape) => [shape.type].flat().some((type) => type === undefined || types.includes(type)));
}

function normaliseText(text: string, shapes: JsonSchemaNode[]): unknown {
  const choices = listChoices(shapes);
  if (choices.includes(text)) return text;
  const choice = choices.find((known) => foldName(known) === foldName(text));
  if (choice !== undefined || allowsType(shapes, 'string')) return choice ?? text;
  if (allowsType(shapes, 'boolean')) return parseBoolean(text) ?? text;
  return allowsType(shapes, 'number', 'integer') ? (parseNumber(text) ?? text) : text;
}

function failOnKey(written: string, known: string[], path: KeyPath, fail: FailAtKey): never {
  // What follows the colon is a value, and may be a secret.
  const [key = '', value] = written.split(/[:=]/);
  if (value !== undefined) fail([...path, key], 'write a colon and a space between a key and its value.');
  return fail([...path, written], `unknown key. ${suggest(written, known)}`);
}

function normaliseMap(map: object, shapes: JsonSchemaNode[], path: KeyPath, fail: FailAtKey): unknown {
  const fixedKeys = (shape: JsonSchemaNode) => [
    ...Object.keys(shape.properties ?? {}),
    ...listChoices(flattenUnions([shape.propertyNames])),
  ];
  const known = [...new Set(shapes.flatMap(fixedKeys))];
  const closed = shapes.every((shape) =>
    shape.propertyNames ? fixedKeys(shape).length > 0 : shape.additionalProperties === false,
  );
  const entries = new Map<string, unknown>();
  for (const [written, value] of Object.entries(map)) {
    const fixed = known.find((name) => foldName(name) === foldName(written));
    if (fixed === undefined && closed) failOnKey(written, known, path, fail);
    // A setting left blank is left out. A name left blank, such as a provider's, has no settings of its own.
    if (fixed !== undefined && value === undefined) continue;
    const key = fixed ?? written;
    if (entries.has(key)) fail([...path, written], 'this key is given twice. Keep one.');
    const inner = flattenUnions(shapes.map((shape) => shape.properties?.[key] ?? shape.additionalProperties));
    entries.set(key, normaliseValue(value === undefined ? {} : value, inner, [...path, key], fail));
  }
  return Object.fromEntries(entries);
}

function normaliseValue(value: unknown, shapes: JsonSchemaNode[], path: KeyPath, fail: FailAtKey): unknown {
  if (typeof value === 'string') return normaliseText(value, shapes);
  const lists = shapes.filter((shape) => shape.type === 'array');
  if (Array.isArray(value) && lists.length > 0) {
    const items = flattenUnions(lists.map((shape) => shape.items));
    return value.map((item, index) => normaliseValue(item, items, [...path, index], fail));
  }
  const maps = shapes.filter((shape) => shape.type === 'object');
  return isObject(value) && maps.length > 0 ? normaliseMap(value, maps, path, fail) : value;
}

/** Describing a schema takes longer than reading a file with it, and every skill has the same one. */
const described = new WeakMap<z.ZodType, JsonSchemaNode[]>();

/** A schema that has a description is known by it, so that the build can describe it ahead of time. */
export function describeSchema(schema: z.ZodType): JsonSchemaNode[] {
  const describe = () => flattenUnions([z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })]);
  const name = schema.description;
  const shapes = described.get(schema) ?? (name ? precomputed(`shapes of ${name}`, describe) : describe());
  described.set(schema, shapes);
  return shapes;
}

export function normaliseToSchema(value: unknown, schema: z.ZodType, fail: FailAtKey): unknown {
  return normaliseValue(value, describeSchema(schema), [], fail);
}
