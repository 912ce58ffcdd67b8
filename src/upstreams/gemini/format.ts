import { DEFAULT_CACHE_TTL_MS } from '../../core/cache-lifetime.ts';
import { listLoadedTools } from '../../core/deferred-tools.ts';
import { type HubRequest, joinTextBlocks, type Message } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { DecodedRequest, Prompt } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import { forcedToolInstructions, restrictionInstructions, restrictionNotes } from '../shared/instructions.ts';
import { createTranslatedLimits } from '../shared/limits.ts';
import { droppedNotes, listLostFields } from '../shared/parameters.ts';
import { repairToolHistory } from '../shared/tool-history.ts';
import { isClientTool, withLegalToolNames } from '../shared/tools.ts';
import { joinSystemText, mergeTurns } from '../shared/turns.ts';
import type { CallOptions, UpstreamRequest, WireFormat } from '../upstream.ts';
import { toContents } from './contents.ts';
import { toGenerationConfig, toToolFields } from './parameters.ts';
import { createGeminiReader } from './reader.ts';
import { hasReadableShape } from './wire.ts';

const MAX_TOOLS = 512;
const MAX_TOOL_NAME = 128;
const VALID_CALL_ID = /^[\w-]{1,64}$/;

function emulationInstructions(request: DecodedRequest, model: Model): string[] {
  return [...forcedToolInstructions(request, model), ...restrictionInstructions(request)];
}

/** Adds the lines that are missing. The hub form has them unless this model is an unplanned fallback. */
function withInstructions(messages: Message[], lines: string[]): Message[] {
  const newest = () => joinTextBlocks(mergeTurns(messages).at(-1)?.blocks);
  const missing = lines.filter((line) => !newest().includes(line)).join('\n');
  return missing ? [...messages, { role: 'user', content: missing }] : messages;
}

function buildBody(prompt: Prompt, options: CallOptions) {
  const { hub } = prompt;
  const { model } = options;
  const lost = listLostFields(hub, ['top_k', 'stop_sequences']);
  const notes = [...droppedNotes([...prompt.dropped, ...lost]), ...restrictionNotes(prompt)];
  if (hub.tools?.some((tool) => !isClientTool(tool))) notes.push('hosted tools dropped');

  const tools = listLoadedTools(hub)?.filter(isClientTool);
  const { request, originalNames } = withLegalToolNames({ ...hub, tools }, MAX_TOOL_NAME, { letterFirst: true });
  const messages = repairToolHistory(request.messages, (id) => VALID_CALL_ID.test(id));
  if (messages !== request.messages) notes.push('tool history repaired');
  const system = joinSystemText(request);
  const body: JsonObject = {
    systemInstruction: system ? { parts: [{ text: system }] } : undefined,
    ...toToolFields(request, options, notes),
    contents: toContents(withInstructions(messages, emulationInstructions(prompt, model)), model.provider),
    generationConfig: toGenerationConfig(request, prompt, options, notes),
  };
  return { body, notes, originalNames };
}

/** A model may have nothing to add to a tool's result or to a prefill, and a stop sequence may be its first words. */
function mayBeEmpty({ messages, stop_sequences }: HubRequest): boolean {
  const last = mergeTurns(messages).at(-1);
  const followsTool = last?.blocks.some(({ type }) => type === 'tool_result');
  return Boolean(followsTool || last?.role === 'assistant' || stop_sequences?.length);
}

function buildRequest(prompt: Prompt, options: CallOptions): UpstreamRequest {
  const { body, notes, originalNames } = buildBody(prompt, options);
  const reader = createGeminiReader(options, {
    history: prompt.hub.messages,
    originalNames,
    needsTextLast: prompt.native === 'anthropic',
    mayBeEmpty: mayBeEmpty(prompt.hub),
  });
  return { body, notes, reader, stream: true };
}

export const geminiFormat: WireFormat = {
  name: 'gemini',
  headers: {},
  // No client is relayed to, so none gets the provider's headers.
  passedHeaders: /^$/,
  limits: createTranslatedLimits(() => ({ maxTools: MAX_TOOLS, imageUrls: false })),
  buildRequest,
  buildTokenCountRequest: (prompt, options) => ({
    body: { generateContentRequest: { model: `models/${options.model.sentId}`, ...buildBody(prompt, options).body } },
  }),
  tokenCountField: 'totalTokens',
  outputLimit: ({ hub }, model) => Math.min(hub.max_tokens ?? model.maxOutput, model.maxOutput),
  // An overflow is about the prompt alone.
  sentOutputLimit: () => undefined,
  emulationInstructions,
  // Google states no lifetime for its implicit cache.
  cacheTtlMs: () => DEFAULT_CACHE_TTL_MS,
  hasReadableShape,
  compactionTrigger: /input token count/,
  finalRefusals: [],
};
