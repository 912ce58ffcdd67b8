import { getHeader, type HubRequest, type RequestHeaders } from '../../core/hub.ts';
import type { Provider } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { restrictionNotes } from '../shared/instructions.ts';
import { findSearchNameConflict, withLegalToolNames } from '../shared/tools.ts';
import {
  type CallOptions,
  DEFAULT_CACHE_TTL_MS,
  droppedNotes,
  joinEndpointUrl,
  type Upstream,
  type UpstreamRequest,
} from '../upstream.ts';
import { usesLongCache, withCacheMarkers, withValidMarkers } from './cache.ts';
import { withinImageLimits } from './image-limits.ts';
import { emulationInstructions } from './instructions.ts';
import { orderMessages } from './message-order.ts';
import { cleanMessages, isBlank } from './messages.ts';
import { withLegalParameterNames, withOriginalParameterNames } from './parameter-names.ts';
import { adaptParameters } from './parameters.ts';
import { createMessagesReader } from './reader.ts';

const MAX_TOOL_NAME = 128;
/** Where the client sets no limit. It has to cover thinking as well as the answer. */
const DEFAULT_OUTPUT = 64_000;

function buildHeaders(provider: Provider, passed: RequestHeaders): Record<string, string> {
  const headers: Record<string, string> = { 'anthropic-version': '2023-06-01' };
  for (const name of Object.keys(passed)) {
    const value = name.startsWith('anthropic-') && getHeader(passed, name);
    if (value) headers[name] = value;
  }
  if (provider.apiKey) headers['x-api-key'] = provider.apiKey;
  return headers;
}

function cleanSystemPrompt({ system }: HubRequest): HubRequest['system'] {
  const kept = typeof system === 'string' ? system.trim() && system : system?.filter((block) => !isBlank(block));
  return kept?.length ? kept : undefined;
}

function buildRequest(prompt: Prompt, settings: CallOptions): UpstreamRequest & { body: HubRequest } {
  const { model } = settings;
  const native = prompt.native === 'anthropic';
  const notes = [...droppedNotes(prompt.dropped), ...restrictionNotes(prompt)];
  if (findSearchNameConflict(prompt.hub)) notes.push('a function renamed: the hosted search has its name');
  const parameters = withLegalParameterNames(prompt.hub);
  if (parameters.byTool.size > 0) notes.push(`parameters renamed in ${parameters.byTool.size} of the tools`);
  const { request, originals } = withLegalToolNames(parameters.request, MAX_TOOL_NAME);
  const messages = withinImageLimits(cleanMessages(request.messages, model, prompt.hoistEffort, notes), model, notes);
  const marked = withCacheMarkers(
    { ...request, system: cleanSystemPrompt(request), messages },
    prompt,
    settings.cachedUpTo,
  );
  const ordered = { ...marked, messages: orderMessages(marked, prompt, model, notes) };
  return {
    url: joinEndpointUrl(model.provider.baseUrl, '/v1/messages'),
    headers: buildHeaders(model.provider, native ? prompt.headers : {}),
    body: adaptParameters(withValidMarkers(ordered, notes), prompt, settings, notes),
    notes,
    reader: withOriginalParameterNames(createMessagesReader(settings, originals, native), parameters.byTool),
  };
}

/** Counting takes the prompt's fields and no others. */
function buildTokenCountRequest(
  prompt: Prompt,
  settings: CallOptions,
): Pick<UpstreamRequest, 'url' | 'headers' | 'body'> {
  const { headers, body } = buildRequest(prompt, settings);
  return {
    url: joinEndpointUrl(settings.model.provider.baseUrl, '/v1/messages/count_tokens'),
    headers,
    body: { ...body, max_tokens: undefined, stream: undefined, metadata: undefined, stop_sequences: undefined },
  };
}

function listModels(provider: Provider): Pick<UpstreamRequest, 'url' | 'headers'> {
  const url = new URL(joinEndpointUrl(provider.baseUrl.replace(/\/messages(?=$|\?)/, ''), '/v1/models'));
  url.searchParams.set('limit', '1000');
  return { url: url.href, headers: buildHeaders(provider, {}) };
}

export const anthropic: Upstream = {
  outputLimit: (prompt, model) => Math.min(prompt.hub.max_tokens ?? DEFAULT_OUTPUT, model.maxOutput),
  fit: buildRequest,
  fitTokenCount: buildTokenCountRequest,
  listModels,
  standIns: emulationInstructions,
  cacheMs: ({ hub }) => (usesLongCache(hub) ? 60 * 60_000 : DEFAULT_CACHE_TTL_MS),
  finalRefusals: ['reasoning_extraction', 'general_harms'],
  passedHeaders: /^(anthropic-|request-id$)/,
};
