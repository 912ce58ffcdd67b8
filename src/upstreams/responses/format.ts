import { getMaxToolCalls } from '../../budget/formats/responses.ts';
import { getDefaultCacheMs } from '../../core/cache-lifetime.ts';
import { listLoadedTools } from '../../core/deferred-tools.ts';
import { joinTextBlocks } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { DecodedRequest, Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { sentOutputLimit, setOutputLimit } from '../openai/output-limit.ts';
import { hasReadableMedia, hasValidTools } from '../openai/validity.ts';
import { forcedToolInstructions, JSON_OBJECT_INSTRUCTION, restrictionInstructions } from '../shared/instructions.ts';
import { createTranslatedLimits } from '../shared/limits.ts';
import { repairToolHistory } from '../shared/tool-history.ts';
import { isLegalName, withLegalToolNames } from '../shared/tools.ts';
import type { CallOptions, UpstreamRequest, WireFormat } from '../upstream.ts';
import { readRefusal } from './failures.ts';
import { isSupportedTool, translateFields } from './fields.ts';
import { toEffortItems, toItems, toTextMessage, withoutLoneReasoning } from './input.ts';
import { acceptsEffortMessages, adaptParameters } from './parameters.ts';
import { isWellFormed, patchFields, patchInput } from './patch.ts';
import { createResponsesReader } from './reader.ts';
import { hasReadableShape } from './reply-shape.ts';

const MAX_TOOL_NAME = 64;
const MAX_CALL_ID = 64;
const MIN_OUTPUT_TOKENS = 16;

interface Draft {
  fields: JsonObject;
  input: JsonObject[];
  /** Maps the tool names that were sent to the client's. Absent if the client's own tools were sent. */
  originalNames?: Map<string, string>;
}

function isValidCallId(id: string): boolean {
  return id !== '' && id.length <= MAX_CALL_ID;
}

/** A Responses client's own request is kept if the model takes its kinds of tool, and nothing in it needs repair. */
function draftFromClient(prompt: Prompt, options: CallOptions): Draft | undefined {
  const { hub, responses, untranslatable } = prompt;
  if (!responses) return undefined;
  const isValid = () =>
    responses.toolNames.every((name) => isLegalName(name, MAX_TOOL_NAME, false)) &&
    isWellFormed(responses) &&
    hasValidTools(hub) &&
    hasReadableMedia(hub) &&
    repairToolHistory(hub.messages, isValidCallId) === hub.messages;
  if (untranslatable === undefined && !(options.model.responsesTools && isValid())) return undefined;
  return { fields: patchFields(responses), input: patchInput(prompt, responses, options) };
}

function draftFromHub(prompt: Prompt, options: CallOptions, notes: string[]): Draft {
  const { model } = options;
  const tools = listLoadedTools(prompt.hub)?.filter((tool) => isSupportedTool(tool, model));
  const { request, originalNames } = withLegalToolNames({ ...prompt.hub, tools }, MAX_TOOL_NAME);
  // A repair moves messages, so the effort items are first put among them as empty system messages.
  const effortItems = new Map<object, JsonObject[]>();
  const placed = request.messages.flatMap((message, index) => {
    const items = toEffortItems(index, options);
    if (items.length === 0) return [message];
    const placeholder = { role: 'system' as const, content: '' };
    effortItems.set(placeholder, items);
    return [message, placeholder];
  });
  const messages = repairToolHistory(placed, isValidCallId);
  if (messages !== placed) notes.push('tool history repaired');
  const input = messages.flatMap((message) => effortItems.get(message) ?? toItems(message, model));
  return { fields: translateFields(request, prompt, model, notes), input, originalNames };
}

/** OpenAI rejects JSON mode unless the input contains the word "JSON". */
function emulationInstructions(request: DecodedRequest, model: Model): string[] {
  const lines = [...forcedToolInstructions(request, model), ...restrictionInstructions(request)];
  return request.wantsJson ? [...lines, JSON_OBJECT_INSTRUCTION] : lines;
}

/** The prompt has the instructions already, unless this model is an unplanned fallback. */
function toMissingInstructions(prompt: Prompt, model: Model): JsonObject[] {
  const lines = emulationInstructions(prompt, model);
  if (lines.length === 0) return [];
  const newest = joinTextBlocks(prompt.hub.messages.findLast(({ role }) => role === 'user')?.content);
  const missing = lines.filter((line) => !newest.includes(line)).join('\n');
  return missing ? [toTextMessage('user', missing)] : [];
}

function buildRequest(prompt: Prompt, options: CallOptions): UpstreamRequest {
  const { model } = options;
  const notes: string[] = [];
  const { fields, input, originalNames } = draftFromClient(prompt, options) ?? draftFromHub(prompt, options, notes);
  const body: JsonObject = { ...fields };
  adaptParameters(body, prompt, options, notes);
  Object.assign(body, {
    model: model.sentId,
    input: [...withoutLoneReasoning(input), ...toMissingInstructions(prompt, model)],
    max_tool_calls: getMaxToolCalls(prompt, model),
    store: false,
    stream: true,
  });
  const defaultLimit = setOutputLimit(body, prompt, options, notes, { field: 'max_output_tokens' });
  const reader = createResponsesReader(options, {
    getSentLimit: () => body.max_output_tokens,
    history: prompt.hub.messages,
    originalNames: originalNames ?? new Map(),
    isNative: prompt.responses !== undefined,
    reasons: isObject(body.reasoning) && body.reasoning.effort !== 'none',
  });
  return { body, stream: true, notes, defaultLimit, reader };
}

export const responsesFormat: WireFormat = {
  name: 'responses',
  headers: {},
  passedHeaders: /^(x-request-id$|x-ratelimit-)/,
  limits: createTranslatedLimits((model) => ({
    maxTools: Number.POSITIVE_INFINITY,
    imageUrls: true,
    supportsTool: (tool) => isSupportedTool(tool, model),
  })),
  buildRequest,
  outputLimit: ({ hub }, { maxOutput }) =>
    Math.max(Math.min(hub.max_tokens ?? maxOutput, maxOutput), MIN_OUTPUT_TOKENS),
  sentOutputLimit,
  emulationInstructions,
  acceptsEffortMessages,
  cacheTtlMs: (_prompt, { baseId }) => getDefaultCacheMs(baseId),
  hasReadableShape,
  compactionTrigger: /context_length_exceeded/,
  readRefusal: ({ message, detail }) => readRefusal({ message, code: detail.code }),
  finalRefusals: ['misalignment'],
};
