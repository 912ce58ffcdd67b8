// Claude enforces a subset of JSON Schema for structured output and strict tools.

import { writeJson } from '../../lib/exact-json.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { resolveRef } from '../shared/json-schema.ts';

const KEPT = new Set(['type', 'description', 'title', 'const', 'default', 'required', '$ref']);
const IGNORED = new Set(['$schema', '$id', '$comment', 'additionalProperties']);
const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'uri', 'ipv4', 'ipv6', 'uuid'];

/** The limits that all the enforced schemas of one request share. */
export function createSchemaAllowance(): { tools: number; optional: number; unions: number } {
  return { tools: 20, optional: 24, unions: 16 };
}

/**
 * The schema within Claude's subset, with other constraints moved into descriptions. Undefined when no such schema
 * means the same (it is recursive, or an open map), or when it does not fit what is left of `allowance`.
 */
export function toEnforceableSchema(root: JsonObject, allowance = createSchemaAllowance()): JsonObject | undefined {
  const left = { ...allowance };
  let expressible = !isRecursive(root);

  function convert(node: unknown): JsonObject {
    if (!isObject(node)) {
      expressible = false;
      return {};
    }
    const converted: JsonObject = {};
    const described: string[] = [];
    for (const [key, value] of Object.entries(node)) {
      if (['properties', '$defs', 'definitions'].includes(key) && isObject(value)) {
        converted[key] = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, convert(child)]));
      } else if (['anyOf', 'oneOf'].includes(key) && Array.isArray(value)) converted.anyOf = value.map(convert);
      else if (key === 'items') converted.items = convert(value);
      else if (isSupported(key, value)) converted[key] = value;
      else if (!IGNORED.has(key)) described.push(`${key}: ${writeJson(value)}`);
    }
    if (described.length > 0) converted.description = `${node.description ?? ''} (${described.join(', ')})`.trim();
    if (node.allOf || (node.$ref && !resolveRef(node, root))) expressible = false;
    if (!['type', 'anyOf', '$ref', 'enum', 'const'].some((key) => key in converted)) expressible = false;
    if (converted.anyOf || Array.isArray(node.type)) left.unions--;
    if ([node.type].flat().includes('object')) closeObject(node, converted);
    return converted;
  }

  function closeObject(node: JsonObject, converted: JsonObject): void {
    if (node.additionalProperties || (!node.properties && node.additionalProperties !== false)) expressible = false;
    const required = new Set(Array.isArray(node.required) ? node.required : []);
    left.optional -= Object.keys(converted.properties ?? {}).filter((name) => !required.has(name)).length;
    converted.additionalProperties = false;
  }

  const schema = convert(root);
  if (!expressible || left.optional < 0 || left.unions < 0) return undefined;
  Object.assign(allowance, left);
  return schema;
}

function isSupported(key: string, value: unknown): boolean {
  if (key === 'enum') return Array.isArray(value) && value.every((item) => item === null || typeof item !== 'object');
  if (key === 'format') return FORMATS.includes(value as string);
  if (key === 'minItems') return value === 0 || value === 1;
  if (key === 'pattern') return typeof value === 'string' && !/\(\?<?[=!]|\\[1-9bBk]/.test(value);
  return KEPT.has(key);
}

function isRecursive(root: JsonObject): boolean {
  const finished = new Set<object>();
  const path = new Set<object>();
  function leadsBack(node: unknown): boolean {
    if (typeof node !== 'object' || node === null || finished.has(node)) return false;
    // A longer chain of references would overflow the stack, and Claude would not enforce it anyway.
    if (path.has(node) || path.size > 500) return true;
    path.add(node);
    const found = [...Object.values(node), isObject(node) && resolveRef(node, root)].some(leadsBack);
    path.delete(node);
    finished.add(node);
    return found;
  }
  return leadsBack(root);
}
