// Adapts a Chat body to the quirks of the provider that it is sent to. The quirks are data, in policies/models.json.
import type { ChatMessage, ChatRequest } from '../../core/chat.ts';
import { type ChatQuirks, getChatQuirks, type Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { droppedNotes, nearestEffort } from '../shared/parameters.ts';
import type { CallOptions } from '../upstream.ts';
import { adaptCacheMarkers } from './cache-markers.ts';
import { toGrammarSchema } from './grammar-schema.ts';
import { emulationInstructions, withInstructions } from './instructions.ts';
import { toTypedSchema } from './typed-schema.ts';

const SAMPLING = ['temperature', 'top_p', 'top_k', 'frequency_penalty', 'presence_penalty'];

export function drop(body: JsonObject, fields: string[], notes: string[]): void {
  notes.push(...droppedNotes(fields.filter((field) => body[field] !== undefined && body[field] !== null)));
  for (const field of fields) body[field] = undefined;
}

/** Merges nested objects, and mutates neither argument. */
export function deepMerge(base: JsonObject, added: JsonObject): JsonObject {
  const entries = Object.entries(added).map(([field, value]) => {
    const present = base[field];
    return [field, isObject(present) && isObject(value) ? deepMerge(present, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

function isForced({ tool_choice: choice }: ChatRequest): boolean {
  if (isObject(choice) && isObject(choice.allowed_tools)) return choice.allowed_tools.mode === 'required';
  return choice === 'required' || isObject(choice);
}

function adaptTools(body: ChatRequest, model: Model, unwanted: string[], notes: string[]): void {
  // If the provider rejects `tool_choice`, "none" is achieved by sending no tools.
  if (body.tool_choice === 'none' && unwanted.includes('tool_choice')) drop(body, ['tools'], notes);
  const tools: JsonObject[] = Array.isArray(body.tools) ? body.tools : [];
  if (tools.length === 0) {
    Object.assign(body, { tools: undefined, tool_choice: undefined, parallel_tool_calls: undefined });
    return;
  }
  if (!model.forcedToolChoice && isForced(body)) {
    body.tool_choice = 'auto';
    notes.push('forced tool_choice turned into an instruction');
  }
  if (getChatQuirks(model).strictTools) return;
  const strict = tools.filter((tool) => isObject(tool.function) && tool.function.strict);
  if (strict.length > 0) notes.push(`strict dropped from ${strict.length} of the tools`);
  body.tools = tools.map((tool) => (tool.function ? deepMerge(tool, { function: { strict: undefined } }) : tool));
}

function adaptSchemas(body: ChatRequest, { typedSchemas, grammarSchemas }: Model): void {
  const convert = grammarSchemas ? toGrammarSchema : typedSchemas && toTypedSchema;
  if (!convert || !Array.isArray(body.tools)) return;
  body.tools = body.tools.map((tool: JsonObject) => {
    const declared = tool.function;
    if (!isObject(declared) || !isObject(declared.parameters)) return tool;
    return { ...tool, function: { ...declared, parameters: convert(declared.parameters) } };
  });
}

function adaptSampling(body: ChatRequest, model: Model, notes: string[]): void {
  const { maxTemperature, maxStops } = getChatQuirks(model);
  if (!model.sampling) drop(body, SAMPLING, notes);
  if (Number(body.temperature) > maxTemperature) {
    body.temperature = maxTemperature;
    notes.push(`temperature lowered to ${maxTemperature}`);
  }
  if (Array.isArray(body.stop) && body.stop.length > maxStops) {
    body.stop = body.stop.slice(0, maxStops);
    notes.push(`stop sequences after the first ${maxStops} dropped`);
  }
}

function adaptFormat(body: ChatRequest, { hub, wantsJson }: Prompt, { jsonMode }: ChatQuirks, notes: string[]): void {
  const schema = hub.output_config?.format?.schema;
  if (jsonMode === 'schema' || (!schema && !wantsJson)) return;
  // JSON mode makes an object, whatever the schema asks for.
  const asObject = jsonMode === 'object' && (schema?.type ?? 'object') === 'object';
  body.response_format = asObject ? { type: 'json_object' } : undefined;
  if (schema || !asObject) notes.push(`${schema ? 'output schema' : 'JSON mode'} turned into an instruction`);
}

/** Why thinking must be off, if it must. */
function findThinkingConflict(body: ChatRequest, { thinkingForbids }: ChatQuirks): string | undefined {
  if (thinkingForbids.includes('tools') && body.tools) return 'tools';
  return thinkingForbids.includes('forcedToolChoice') && isForced(body) ? 'a forced tool_choice' : undefined;
}

function shouldDisableThinking(body: ChatRequest, { hub }: Prompt, model: Model, notes: string[]): boolean {
  const askedOff = hub.thinking?.type === 'disabled';
  const neededOff = findThinkingConflict(body, getChatQuirks(model));
  if (!(askedOff || neededOff) || !model.thinking.includes('disabled')) return false;
  if (!askedOff) notes.push(`thinking switched off for ${neededOff}`);
  return true;
}

function adaptEffort(body: ChatRequest, { hub }: Prompt, { model, effort }: CallOptions, notes: string[]): void {
  const quirks = getChatQuirks(model);
  body.reasoning_effort = undefined;
  const asked = hub.output_config?.effort;
  const sent = nearestEffort(effort, model);
  if (hub.thinking?.type === 'disabled' && model.efforts.length > 0) notes.push('thinking could not be switched off');
  if (asked && sent !== asked) notes.push(sent ? `effort ${asked} changed to ${sent}` : 'effort dropped');
  if (quirks.effortField === 'reasoning_effort') body.reasoning_effort = sent;
  // A client's own `reasoning` may have a token budget or a switch, and an effort beside either is an error.
  else if (sent && (!isObject(body.reasoning) || body.reasoning.effort)) {
    Object.assign(body, deepMerge(body, { reasoning: { effort: sent } }));
  }
}

/** Once a provider has sent `reasoning_content`, it may demand the field on the turns that other models made too. */
function withBlanksFilled({ messages, tools }: ChatRequest, { echoReasoning, blankText }: ChatQuirks): ChatMessage[] {
  const echo = (echoReasoning && tools !== undefined) || messages.some((message) => message.reasoning_content);
  return messages.map((message) => {
    if (message.role !== 'assistant') return message;
    const blank = !message.content?.length && !message.tool_calls?.length && !('function_call' in message);
    return {
      ...message,
      ...(blank && { content: blankText }),
      ...(echo && { reasoning_content: message.reasoning_content || blankText }),
    };
  });
}

export function applyQuirks(body: ChatRequest, prompt: Prompt, options: CallOptions, notes: string[]): void {
  const { model } = options;
  const quirks = getChatQuirks(model);
  const unwanted = [...quirks.dropFields, ...(model.dropFields ?? [])];
  adaptTools(body, model, unwanted, notes);
  adaptSchemas(body, model);
  adaptSampling(body, model, notes);
  adaptFormat(body, prompt, quirks, notes);
  const thinkingOff = shouldDisableThinking(body, prompt, model, notes);
  if (!thinkingOff) adaptEffort(body, prompt, options, notes);
  body.messages = withInstructions(withBlanksFilled(body, quirks), emulationInstructions(prompt, model));
  adaptCacheMarkers(body, prompt, model);
  if (!body.stream) body.stream_options = undefined;
  drop(body, unwanted, notes);
  Object.assign(body, deepMerge(body, deepMerge(quirks.extraBody, model.extraBody ?? {})));
  if (thinkingOff) Object.assign(body, deepMerge({ ...body, reasoning_effort: undefined }, quirks.thinkingOff));
}
