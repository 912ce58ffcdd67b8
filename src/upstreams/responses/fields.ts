// The fields of a request that is written from the hub form.
import type { HubRequest, Tool } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { strictIfPossible } from '../openai/strict-schema.ts';
import { restrictionNotes } from '../shared/instructions.ts';
import { toObjectSchema } from '../shared/json-schema.ts';
import { droppedNotes, listLostFields } from '../shared/parameters.ts';
import { isClientTool } from '../shared/tools.ts';
import { joinSystemText } from '../shared/turns.ts';

/** These mean the same in both of OpenAI's dialects, and have no place in the hub form. */
const SHARED_FIELDS = ['service_tier', 'prompt_cache_key', 'safety_identifier', 'user'];

/** Claude's search becomes OpenAI's, which can allow domains but not block any. */
export function isSupportedTool(tool: Tool, model: Model): boolean {
  if (isClientTool(tool)) return true;
  const blocksDomains = 'blocked_domains' in tool && Array.isArray(tool.blocked_domains) && tool.blocked_domains.length;
  return Boolean(model.responsesTools && tool.type?.startsWith('web_search') && !blocksDomains);
}

const toResponsesTool = memoize((tool: Tool): JsonObject => {
  if (!isClientTool(tool)) {
    const domains = 'allowed_domains' in tool && Array.isArray(tool.allowed_domains) ? tool.allowed_domains : [];
    return { type: 'web_search', filters: domains.length > 0 ? { allowed_domains: domains } : undefined };
  }
  const { name, description, input_schema, strict } = tool;
  const parameters = toObjectSchema(input_schema);
  // Without `strict: false`, OpenAI makes every optional property a required one.
  return { type: 'function', name, description, parameters, strict: strictIfPossible(parameters, strict) ?? false };
});

function toToolChoice({ tools = [], tool_choice: choice }: HubRequest): unknown {
  const named = choice?.type === 'tool' && tools.find(({ name }) => name === choice.name);
  if (!named) return choice && { any: 'required', none: 'none', auto: 'auto', tool: 'auto' }[choice.type];
  if (isClientTool(named)) return { type: 'function', name: named.name };
  return { type: 'allowed_tools', mode: 'required', tools: [{ type: 'web_search' }] };
}

function toTextFormat({ hub, wantsJson }: Prompt): JsonObject | undefined {
  const schema = hub.output_config?.format?.schema;
  if (!schema) return wantsJson ? { format: { type: 'json_object' } } : undefined;
  return { format: { type: 'json_schema', name: 'answer', schema, strict: strictIfPossible(schema, true) ?? false } };
}

/** `request` has only the tools that are sent, under the names that are sent. */
export function translateFields(request: HubRequest, prompt: Prompt, model: Model, notes: string[]): JsonObject {
  const clientBody = (prompt.chat ?? prompt.responses)?.body ?? {};
  const lost = listLostFields(request);
  const dropped = prompt.dropped.filter((field) => !SHARED_FIELDS.includes(field));
  notes.push(...droppedNotes([...dropped, ...lost]), ...restrictionNotes(prompt));
  if (prompt.hub.tools?.some((tool) => !isSupportedTool(tool, model))) notes.push('hosted tools dropped');
  const { tools = [], tool_choice: choice } = request;
  const loosened = tools.filter((tool) => tool.strict && !toResponsesTool(tool).strict);
  if (loosened.length > 0) notes.push(`strict dropped from ${loosened.length} of the tools`);
  return {
    ...Object.fromEntries(SHARED_FIELDS.map((field) => [field, (clientBody as JsonObject)[field]])),
    instructions: joinSystemText(request) || undefined,
    ...(tools.length > 0 && {
      tools: tools.map((tool) => toResponsesTool(tool)),
      tool_choice: toToolChoice(request),
      parallel_tool_calls: choice?.disable_parallel_tool_use ? false : undefined,
    }),
    temperature: request.temperature,
    top_p: request.top_p,
    text: toTextFormat(prompt),
  };
}
