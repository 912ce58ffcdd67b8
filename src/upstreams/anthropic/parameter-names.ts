// Claude rejects a whole request if one tool has a parameter such as `filter[status]` or `$top`. Such a name is
// replaced in the schema and in the history, and put back in the reply. A replacement depends on the name alone, so the
// prompt is the same at every step.

import { getAddedTool } from '../../core/deferred-tools.ts';
import type { Block, HubEvent, HubRequest, Message, Tool } from '../../core/hub.ts';
import type { StreamFrame } from '../../core/reply.ts';
import { parseJson, writeJson } from '../../lib/exact-json.ts';
import { digest } from '../../lib/hash.ts';
import { isObject, type JsonObject, mapChanged, parseObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { decodeRefStep, mapSubschemas, visitSchemas } from '../shared/json-schema.ts';
import type { ReplyReader } from '../upstream.ts';

const LEGAL_NAME = /^[\w.-]{1,64}$/;
/** Keywords whose keys are parameter names. */
const NAME_KEYED = ['properties', 'dependentSchemas', 'dependentRequired', 'dependencies'];
/** Keywords whose values are example data, which may use parameter names. */
const EXAMPLES = ['default', 'const', 'enum', 'examples'];

/** Maps the client's names to legal ones, or the reverse. */
type Renames = Map<string, string>;

/** Renames the keys at any depth. A replacement ends in a hash, so no other key is taken for one on the way back. */
function renameKeys<T>(value: T, renames: Renames): T {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, renames)) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, inner]) => [renames.get(key) ?? key, renameKeys(inner, renames)]);
  return Object.fromEntries(entries);
}

function renameInSchema(original: JsonObject, renames: Renames): JsonObject {
  const schema = mapSubschemas(original, (inner) => renameInSchema(inner, renames));
  const rename = (name: string) => renames.get(name) ?? name;
  for (const keyword of NAME_KEYED) {
    const byName = schema[keyword];
    if (!isObject(byName)) continue;
    const entries = Object.entries(byName).map(([name, value]) => {
      if (Array.isArray(value)) return [rename(name), value.map(rename)];
      if (!renames.has(name) || !isObject(value)) return [rename(name), value];
      // The model is told the original name, because the tool's description may mention it, and a non-Latin name is
      // lost entirely in its replacement.
      const description = `Stands for ${JSON.stringify(name)}. ${value.description ?? ''}`.trim();
      return [rename(name), { ...value, description }];
    });
    schema[keyword] = Object.fromEntries(entries);
  }
  for (const keyword of EXAMPLES) if (keyword in schema) schema[keyword] = renameKeys(schema[keyword], renames);
  if (Array.isArray(schema.required)) schema.required = schema.required.map(rename);
  if (typeof schema.$ref === 'string') {
    schema.$ref = schema.$ref.replace(/(?<=\/properties\/)[^/]*/g, (step) => renames.get(decodeRefStep(step)) ?? step);
  }
  return schema;
}

/** Undefined for a tool whose names are all legal. */
const renameParameters = memoize(
  (tool: Tool & { input_examples?: unknown }): { tool: typeof tool; renames: Renames } | undefined => {
    const renames: Renames = new Map();
    visitSchemas(tool.input_schema, ({ properties }) => {
      for (const name of isObject(properties) ? Object.keys(properties) : []) {
        if (LEGAL_NAME.test(name)) continue;
        renames.set(name, `${name.slice(0, 55).replace(/[^\w.-]/g, '_')}_${digest(name).slice(0, 8)}`);
      }
    });
    if (!tool.input_schema || renames.size === 0) return undefined;
    const input_schema = renameInSchema(tool.input_schema, renames);
    return { tool: { ...tool, input_schema, input_examples: renameKeys(tool.input_examples, renames) }, renames };
  },
);

/** The request with legal parameter names, and the replacements by the name of their tool. */
export function withLegalParameterNames(request: HubRequest): { request: HubRequest; byTool: Map<string, Renames> } {
  const byTool = new Map<string, Renames>();

  function renameInTool(tool: Tool): Tool {
    const renamed = renameParameters(tool);
    if (renamed) byTool.set(tool.name, new Map([...(byTool.get(tool.name) ?? []), ...renamed.renames]));
    return renamed?.tool ?? tool;
  }

  function renameInBlock(block: Block): Block {
    if (block.type === 'tool_use') {
      const renames = byTool.get(block.name);
      return renames ? { ...block, input: renameKeys(block.input, renames) } : block;
    }
    const added = getAddedTool(block);
    const definition = added?.definition && renameInTool(added.definition);
    return definition === added?.definition ? block : Object.assign({}, block, { tool: { ...added, definition } });
  }

  const tools = request.tools && mapChanged(request.tools, renameInTool);
  const messages = mapChanged(request.messages, (message): Message => {
    if (typeof message.content === 'string' || (byTool.size === 0 && message.role !== 'system')) return message;
    const content = mapChanged(message.content, renameInBlock);
    return content === message.content ? message : { ...message, content };
  });
  return { request: byTool.size > 0 ? { ...request, tools, messages } : request, byTool };
}

/** A reader whose tool calls have the client's parameter names. A call that needs renaming is held until it is whole. */
export function withOriginalParameterNames(reader: ReplyReader, byTool: Map<string, Renames>): ReplyReader {
  if (byTool.size === 0) return reader;
  let call: { opening: StreamFrame; originalNames: Renames; json: string } | undefined;

  function restore(frame: StreamFrame): StreamFrame[] {
    const [event] = frame.events;
    if (event?.type === 'content_block_start' && event.content_block.type === 'tool_use') {
      const block = event.content_block;
      const renames = byTool.get(block.name);
      if (!renames) return [frame];
      const originalNames = new Map([...renames].map(([original, legal]) => [legal, original]));
      const content_block = { ...block, input: renameKeys(block.input, originalNames) };
      call = { opening: { events: [{ ...event, content_block }] }, originalNames, json: '' };
      return [];
    }
    if (call && event?.type === 'content_block_delta' && event.delta.type === 'input_json_delta') {
      call.json += event.delta.partial_json;
      return [];
    }
    if (!call || event?.type !== 'content_block_stop') return [frame];
    const input = parseObject(call.json, parseJson);
    const partial_json = input ? writeJson(renameKeys(input, call.originalNames)) : call.json;
    const delta: HubEvent = {
      ...event,
      type: 'content_block_delta',
      delta: { type: 'input_json_delta', partial_json },
    };
    const { opening } = call;
    call = undefined;
    return [opening, { events: [delta] }, frame];
  }

  return {
    ...reader,
    read: (data) => reader.read(data).flatMap(restore),
    readWhole: (body) => reader.readWhole(body).flatMap(restore),
    releasePartialCall: () => reader.releasePartialCall().flatMap(restore),
    finish() {
      const ending = reader.finish();
      return { ...ending, content: ending.content.flatMap(restore) };
    },
  };
}
