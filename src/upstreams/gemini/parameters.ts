// The hub's tools and parameters in Gemini's terms.
import type { HubRequest, Tool } from '../../core/hub.ts';
import type { Prompt } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { mapSubschemas, toObjectSchema } from '../shared/json-schema.ts';
import { droppedNotes, nearestEffort } from '../shared/parameters.ts';
import { forcesCall } from '../shared/tools.ts';
import type { CallOptions } from '../upstream.ts';

const MAX_STOPS = 5;
const MAX_TEMPERATURE = 2;
const SAMPLING = ['temperature', 'top_p', 'top_k'] as const;

/** Gemini ignores `const`, and allows nothing beside a `$ref`. Each has an equal form that it does follow. */
function toGeminiSchema(given: JsonObject): JsonObject {
  const schema = mapSubschemas(given, toGeminiSchema);
  const { const: only, ...unfixed } = schema;
  const listed: JsonObject = ['string', 'number'].includes(typeof only) ? { ...unfixed, enum: [only] } : schema;
  const { $ref, ...others } = listed;
  const isCrowded = $ref !== undefined && Object.keys(others).some((keyword) => !keyword.startsWith('$'));
  return isCrowded && !others.anyOf ? { ...others, anyOf: [{ $ref }] } : listed;
}

const toDeclaration = memoize(({ name, description, input_schema }: Tool) => ({
  name,
  description,
  parametersJsonSchema: toGeminiSchema(toObjectSchema(input_schema)),
}));

function chooseCallingMode(request: HubRequest, { model }: CallOptions, notes: string[]): JsonObject | undefined {
  const { tools = [], tool_choice: choice } = request;
  if (choice?.type === 'none') return { mode: 'NONE' };
  if (choice?.disable_parallel_tool_use) notes.push(...droppedNotes(['disable_parallel_tool_use']));
  if (forcesCall(request)) {
    if (model.forcedToolChoice) return { mode: 'ANY', allowedFunctionNames: choice?.name && [choice.name] };
    notes.push('forced tool_choice turned into an instruction');
  }
  return tools.some(({ strict }) => strict) ? { mode: 'VALIDATED' } : undefined;
}

export function toToolFields(request: HubRequest, options: CallOptions, notes: string[]): JsonObject {
  if (!request.tools?.length) return {};
  const functionCallingConfig = chooseCallingMode(request, options, notes);
  return {
    tools: [{ functionDeclarations: request.tools.map((tool) => toDeclaration(tool)) }],
    toolConfig: functionCallingConfig && { functionCallingConfig },
  };
}

/** No model stops thinking altogether. `MINIMAL` is the nearest to that, and only some models take it. */
function toThinkingConfig({ thinking, output_config }: HubRequest, { model, effort }: CallOptions, notes: string[]) {
  if (thinking?.type === 'disabled') {
    if (model.thinking.includes('disabled')) return { thinkingLevel: 'MINIMAL' };
    notes.push('thinking could not be switched off');
  }
  const sent = nearestEffort(effort, model);
  const asked = output_config?.effort;
  if (asked && sent !== asked) notes.push(sent ? `effort ${asked} changed to ${sent}` : 'effort dropped');
  // A summary is visible, and a reply cannot fall back once it has shown one, so only a client that wants it gets it.
  const display = thinking?.display ?? (thinking?.type === 'enabled' ? 'summarized' : 'omitted');
  return { thinkingLevel: sent?.toUpperCase(), includeThoughts: display === 'summarized' || undefined };
}

function toSampling(request: HubRequest, { model }: CallOptions, notes: string[]): JsonObject {
  if (!model.sampling) {
    notes.push(...droppedNotes(SAMPLING.filter((field) => request[field] !== undefined)));
    return {};
  }
  const { temperature, top_p: topP, top_k: topK } = request;
  return { temperature: temperature && Math.min(temperature, MAX_TEMPERATURE), topP, topK };
}

/** Gemini rejects JSON mode beside a forced call, whose reply has no text anyway. */
function toOutputFormat(request: HubRequest, { wantsJson }: Prompt, { model }: CallOptions): JsonObject {
  const schema = request.output_config?.format?.schema;
  if ((!schema && !wantsJson) || (model.forcedToolChoice && forcesCall(request))) return {};
  return { responseMimeType: 'application/json', responseJsonSchema: schema && toGeminiSchema(schema) };
}

export function toGenerationConfig(
  request: HubRequest,
  prompt: Prompt,
  options: CallOptions,
  notes: string[],
): JsonObject {
  const stops = request.stop_sequences?.filter(Boolean) ?? [];
  if (stops.length > MAX_STOPS) notes.push(`stop sequences after the first ${MAX_STOPS} dropped`);
  return {
    // Thoughts count against it. Gemini rejects a limit of 0, with which a Messages client only warms the cache.
    maxOutputTokens: Math.max(options.maxOutput, 1),
    stopSequences: stops.length > 0 ? stops.slice(0, MAX_STOPS) : undefined,
    ...toSampling(request, options, notes),
    ...toOutputFormat(request, prompt, options),
    thinkingConfig: toThinkingConfig(request, options, notes),
  };
}
