import { getDefaultCacheMs } from '../../core/cache-lifetime.ts';
import { type ChatRequest, wantsUsageChunk } from '../../core/chat.ts';
import { listLoadedTools } from '../../core/deferred-tools.ts';
import type { HubRequest } from '../../core/hub.ts';
import { getChatQuirks, type Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { restrictionNotes } from '../shared/instructions.ts';
import { toObjectSchema } from '../shared/json-schema.ts';
import { createTranslatedLimits } from '../shared/limits.ts';
import { droppedNotes, listLostFields } from '../shared/parameters.ts';
import { repairToolHistory } from '../shared/tool-history.ts';
import { isClientTool, withLegalToolNames } from '../shared/tools.ts';
import type { CallOptions, UpstreamRequest, WireFormat } from '../upstream.ts';
import { checkContext } from './context.ts';
import { emulationInstructions } from './instructions.ts';
import { toChatMessages } from './messages.ts';
import { countChoices, sentOutputLimit, setOutputLimit } from './output-limit.ts';
import { patchMessages } from './patch.ts';
import { applyQuirks } from './quirks.ts';
import { createChatReader } from './reader.ts';
import { hasReadableShape } from './reply-shape.ts';
import { strictIfPossible } from './strict-schema.ts';
import { hasValidMessages, hasValidTools } from './validity.ts';

function toChatTools({ tools = [], tool_choice: choice }: HubRequest): JsonObject {
  const functions = tools.filter(isClientTool).map(({ name, description, input_schema, strict }) => {
    const parameters = toObjectSchema(input_schema);
    return {
      type: 'function',
      function: { name, description, parameters, strict: strictIfPossible(parameters, strict) },
    };
  });
  if (functions.length === 0) return {};
  const named = functions.some((tool) => tool.function.name === choice?.name);
  const mode = choice && { any: 'required', none: 'none', auto: 'auto', tool: 'auto' }[choice.type];
  return {
    tools: functions,
    tool_choice: named ? { type: 'function', function: { name: choice?.name } } : mode,
    parallel_tool_calls: choice?.disable_parallel_tool_use ? false : undefined,
  };
}

function translateFields(request: HubRequest, prompt: Prompt, notes: string[]): JsonObject {
  const lost = listLostFields(request, ['stop_sequences']);
  notes.push(...droppedNotes([...prompt.dropped, ...lost]));
  if (prompt.hub.tools?.some((tool) => !isClientTool(tool))) notes.push('hosted tools dropped');
  const loosened = request.tools?.filter(
    (tool) => tool.strict && !strictIfPossible(toObjectSchema(tool.input_schema), true),
  );
  if (loosened?.length) notes.push(`strict dropped from ${loosened.length} of the tools`);
  const schema = request.output_config?.format?.schema;
  const schemaless = prompt.wantsJson ? { type: 'json_object' } : undefined;
  return {
    ...toChatTools(request),
    temperature: request.temperature,
    top_p: request.top_p,
    stop: request.stop_sequences?.length ? request.stop_sequences : undefined,
    response_format: schema
      ? { type: 'json_schema', json_schema: { name: 'answer', schema, strict: strictIfPossible(schema, true) } }
      : schemaless,
  };
}

/**
 * A Chat client's own body is kept wherever it is valid, so that fields which the hub form lacks survive. Anything
 * else is written from the hub form. `originalNames` maps the tools that were renamed to the client's names.
 */
function buildBody(
  prompt: Prompt,
  model: Model,
  notes: string[],
): { body: ChatRequest; originalNames: Map<string, string> } {
  const { hub, chat } = prompt;
  const { maxToolName, maxCallId } = getChatQuirks(model);
  const tools = listLoadedTools(hub)?.filter(isClientTool);
  const { request, originalNames } = withLegalToolNames({ ...hub, tools }, maxToolName);
  const messages = repairToolHistory(request.messages, (id) => id !== '' && id.length <= maxCallId);
  const wasRepaired = messages !== request.messages;
  const areToolsValid = originalNames.size === 0 && hasValidTools(hub);

  if (chat) {
    const mustKeepBody = prompt.verbatim || prompt.untranslatable !== undefined;
    if (mustKeepBody || (areToolsValid && !wasRepaired && hasValidMessages(chat.body, request))) {
      return { body: { ...chat.body, messages: patchMessages(prompt, chat, model) }, originalNames: new Map() };
    }
  }
  if (wasRepaired) notes.push('tool history repaired');
  const fields = chat
    ? { ...chat.body, ...(!areToolsValid && toChatTools(request)) }
    : translateFields(request, prompt, notes);
  return { body: { ...fields, messages: toChatMessages({ ...request, messages }, model) }, originalNames };
}

function buildRequest(prompt: Prompt, options: CallOptions): UpstreamRequest {
  checkContext(prompt, options);
  const { chat } = prompt;
  const notes: string[] = [];
  const { body, originalNames } = buildBody(prompt, options.model, notes);
  body.model = options.model.sentId;
  if (!chat || prompt.stream) {
    body.stream = true;
    body.stream_options = { ...(isObject(body.stream_options) && body.stream_options), include_usage: true };
  }
  const field = getChatQuirks(options.model).maxTokensField;
  const otherField = field === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
  const defaultLimit = setOutputLimit(body, prompt, options, notes, { field, otherField });
  if (!prompt.verbatim || !chat) {
    applyQuirks(body, prompt, options, notes);
    notes.push(...restrictionNotes(prompt));
  }

  return {
    body,
    stream: body.stream === true,
    notes,
    defaultLimit,
    reader: createChatReader(options, {
      history: prompt.hub.messages,
      originalNames,
      relay: Boolean(chat) && originalNames.size === 0,
      usageChunk: Boolean(chat && wantsUsageChunk(chat.body)),
    }),
  };
}

function outputLimit(prompt: Prompt, model: Model): number {
  const asked = prompt.hub.max_tokens ?? model.maxOutput;
  return (prompt.verbatim ? asked : Math.min(asked, model.maxOutput)) * countChoices(prompt);
}

export const chatFormat: WireFormat = {
  name: 'chat',
  headers: {},
  passedHeaders: /^(x-request-id$|x-ratelimit-)/,
  limits: createTranslatedLimits(getChatQuirks),
  buildRequest,
  outputLimit,
  sentOutputLimit,
  emulationInstructions,
  cacheTtlMs: (_prompt, { baseId }) => getDefaultCacheMs(baseId),
  hasReadableShape,
  compactionTrigger: /maximum context length|context_length_exceeded/,
  finalRefusals: [],
};
