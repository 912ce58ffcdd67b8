import { type Block, type HubRequest, isToolChange, type Message, type Tool, toBlocks } from '../../core/hub.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { digest } from '../../lib/hash.ts';
import { isObject, type JsonObject, mapChanged } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';

const MAX_UNION_DEPTH = 8;

/** A tool that the client declares and runs, as opposed to one that the provider defines. */
export function isClientTool(tool: Tool): boolean {
  return (tool.type ?? 'custom') === 'custom';
}

export const TOOL_CHANGE_REASON = 'cannot change tools in mid-conversation';

/** Whether a system message in the history adds or removes a tool. */
export function changesTools({ messages }: HubRequest): boolean {
  return messages.some(({ role, content }) => role === 'system' && toBlocks(content).some(isToolChange));
}

/** The name of the hosted search, if one of the client's tools has it too. Only the client's can be given another. */
export function findSearchNameConflict({ tools = [] }: HubRequest): string | undefined {
  const name = tools.find(({ type }) => type?.startsWith('web_search'))?.name;
  return name && tools.some((tool) => isClientTool(tool) && tool.name === name) ? name : undefined;
}

function isLegalName(name: string, maxLength: number, taken?: string): boolean {
  return name !== taken && name.length <= maxLength && /^[\w-]+$/.test(name);
}

const hasLegalNames = memoize(
  ({ role, content }: Message, maxLength: number, taken?: string) =>
    role !== 'assistant' ||
    toBlocks(content).every((block) => block.type !== 'tool_use' || isLegalName(block.name, maxLength, taken)),
);

/**
 * Gives tools names that the upstream allows, alike in the list, the choice and the history, and keeps the first of
 * two tools with one name. `originals` leads back from each new name.
 */
export function withLegalToolNames(
  request: HubRequest,
  maxLength: number,
): { request: HubRequest; originals: Map<string, string> } {
  const originals = new Map<string, string>();
  const taken = findSearchNameConflict(request);

  function rename<T extends { name?: string }>(named: T): T {
    const { name } = named;
    if (typeof name !== 'string' || isLegalName(name, maxLength, taken)) return named;
    const legal = `${name.slice(0, maxLength - 9).replace(/[^\w-]/g, '_')}_${digest(name).slice(0, 8)}`;
    originals.set(legal, name);
    return { ...named, name: legal };
  }

  const messages = mapChanged(request.messages, (message) => {
    if (typeof message.content === 'string' || hasLegalNames(message, maxLength, taken)) return message;
    const content = mapChanged(message.content, (block): Block => (block.type === 'tool_use' ? rename(block) : block));
    return content === message.content ? message : { ...message, content };
  });
  const seen = new Set<string>();
  const tools = request.tools
    ?.map((tool) => (tool.name === taken && !isClientTool(tool) ? tool : rename(tool)))
    .filter((tool) => !tool.name || (!seen.has(tool.name) && seen.add(tool.name)));
  const tool_choice = request.tool_choice && rename(request.tool_choice);
  return { request: { ...request, messages, tools, tool_choice }, originals };
}

/** Whether the choice forces a call that some tool on offer can answer. */
export function forcesCall({ tools = [], tool_choice: choice }: HubRequest): boolean {
  if (choice?.type === 'tool') return tools.some(({ name }) => name === choice.name);
  return choice?.type === 'any' && tools.length > 0;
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
  const entriesOf = (branch: JsonObject) => Object.entries(isObject(branch.properties) ? branch.properties : {});
  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, property] of alternatives.flatMap(entriesOf)) {
    variants.set(name, (variants.get(name) ?? new Map()).set(writeJson(property), property));
  }
  const unions = [...variants].map(([name, forms]) => {
    const distinct = [...forms.values()];
    return [name, distinct.length === 1 ? distinct[0] : { anyOf: distinct }];
  });
  // A branch often names a property again only to narrow it, so what is said of it everywhere is merged.
  const common = new Map<string, unknown>();
  for (const [name, property] of always.flatMap(entriesOf)) {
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
