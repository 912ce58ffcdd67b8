import { DEFAULT_CACHE_TTL_MS, LONG_CACHE_MS } from '../../core/cache-lifetime.ts';
import { getHeader, type HubRequest, type RequestHeaders } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { restrictionNotes } from '../shared/instructions.ts';
import { droppedNotes } from '../shared/parameters.ts';
import { findSearchNameConflict, withLegalToolNames } from '../shared/tools.ts';
import type { CallOptions, UpstreamPayload, UpstreamRequest, WireFormat } from '../upstream.ts';
import { listRequestMarkers, usesLongCache, withCacheMarkers, withValidMarkers } from './cache.ts';
import { withCloudBetas, withCloudFeatures } from './cloud-features.ts';
import { acceptsEffortMessages, withEffortBeta, withEffortMessages } from './effort-messages.ts';
import { withinImageLimits } from './image-limits.ts';
import { emulationInstructions } from './instructions.ts';
import { messagesLimits } from './limits.ts';
import { orderMessages } from './message-order.ts';
import { cleanMessages, isBlank } from './messages.ts';
import { withLegalParameterNames, withOriginalParameterNames } from './parameter-names.ts';
import { adaptParameters } from './parameters.ts';
import { createMessagesReader } from './reader.ts';
import { buildRefresh, findRefreshableMs } from './refresh.ts';
import { hasReadableShape } from './reply-shape.ts';

const MAX_TOOL_NAME = 128;
/** Where the client sets no limit. It has to cover thinking as well as the answer. */
const DEFAULT_OUTPUT = 64_000;

/** A Messages client's own version and beta flags go upstream. */
function pickClientHeaders(clientHeaders: RequestHeaders): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of Object.keys(clientHeaders)) {
    const value = name.startsWith('anthropic-') && getHeader(clientHeaders, name);
    if (value) headers[name] = value;
  }
  return headers;
}

function cleanSystemPrompt({ system }: HubRequest): HubRequest['system'] {
  const kept = typeof system === 'string' ? system.trim() && system : system?.filter((block) => !isBlank(block));
  return kept?.length ? kept : undefined;
}

function buildRequest(prompt: Prompt, options: CallOptions): UpstreamRequest {
  const { model } = options;
  const native = prompt.native === 'anthropic';
  const notes = [...droppedNotes(prompt.dropped), ...restrictionNotes(prompt)];
  if (findSearchNameConflict(prompt.hub)) notes.push('a function renamed: the hosted search has its name');
  const parameters = withLegalParameterNames(withCloudFeatures(prompt.hub, model, notes));
  if (parameters.byTool.size > 0) notes.push(`parameters renamed in ${parameters.byTool.size} of the tools`);
  const { request, originalNames } = withLegalToolNames(parameters.request, MAX_TOOL_NAME);
  const messages = withinImageLimits(cleanMessages(request.messages, model, prompt.hoistEffort, notes), model, notes);
  const marked = withCacheMarkers(
    { ...request, system: cleanSystemPrompt(request), messages },
    prompt,
    options.cachedUpTo,
  );
  const ordered = { ...marked, messages: orderMessages(withEffortMessages(marked, options), prompt, model, notes) };
  const body = adaptParameters(withValidMarkers(ordered, notes), prompt, options, notes);
  return {
    headers: withCloudBetas(withEffortBeta(native ? pickClientHeaders(prompt.headers) : {}, options), model),
    body,
    stream: body.stream === true,
    notes,
    reader: withOriginalParameterNames(createMessagesReader(options, originalNames, native), parameters.byTool),
  };
}

function prepareMessages({ hub, hoistEffort }: Prompt, model: Model): void {
  const { request } = withLegalToolNames(hub, MAX_TOOL_NAME);
  const messages = withinImageLimits(cleanMessages(request.messages, model, hoistEffort, []), model, []);
  listRequestMarkers(hub);
  listRequestMarkers({ ...request, messages });
}

/** The count endpoint rejects fields that are not part of the prompt. */
function buildTokenCountRequest(prompt: Prompt, options: CallOptions): UpstreamPayload {
  const { headers, body } = buildRequest(prompt, options);
  return {
    headers,
    body: { ...body, max_tokens: undefined, stream: undefined, metadata: undefined, stop_sequences: undefined },
  };
}

export const messagesFormat: WireFormat = {
  name: 'messages',
  headers: { 'anthropic-version': '2023-06-01' },
  passedHeaders: /^(anthropic-|request-id$)/,
  limits: messagesLimits,
  buildRequest,
  prepareMessages,
  buildTokenCountRequest,
  outputLimit: (prompt, model) => Math.min(prompt.hub.max_tokens ?? DEFAULT_OUTPUT, model.maxOutput),
  sentOutputLimit: (_prompt, { maxOutput }) => maxOutput,
  emulationInstructions,
  acceptsEffortMessages,
  cacheTtlMs: ({ hub }) => (usesLongCache(hub) ? LONG_CACHE_MS : DEFAULT_CACHE_TTL_MS),
  refresh: { findLifetimeMs: findRefreshableMs, buildRequest: buildRefresh },
  tokenCountField: 'input_tokens',
  hasReadableShape,
  compactionTrigger: /prompt is too long/,
  finalRefusals: ['reasoning_extraction', 'general_harms'],
};
