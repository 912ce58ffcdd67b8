import { type HubRequest, headerOf, type RequestHeaders } from '../../core/hub.ts';
import type { Provider } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { restrictionNotes } from '../restrictions.ts';
import { takenBySearch, withLegalToolNames } from '../tools.ts';
import { droppedNotes, endpointUrl, type Fitted, type Settings, type Upstream, USUAL_CACHE_MS } from '../upstream.ts';
import { usesLongCache, withCacheMarkers, withValidMarkers } from './cache.ts';
import { withinImageLimits } from './image-limits.ts';
import { standIns } from './instructions.ts';
import { cleanMessages, isBlank } from './messages.ts';
import { orderMessages } from './order.ts';
import { restoringParameterNames, withLegalParameterNames } from './parameter-names.ts';
import { fitParameters } from './parameters.ts';
import { anthropicReader } from './reader.ts';

const MAX_TOOL_NAME = 128;
/** Where the client sets no limit. It has to cover thinking as well as the answer. */
const DEFAULT_OUTPUT = 64_000;

function headersFor(provider: Provider, passed: RequestHeaders): Record<string, string> {
  const headers: Record<string, string> = { 'anthropic-version': '2023-06-01' };
  for (const name of Object.keys(passed)) {
    const value = name.startsWith('anthropic-') && headerOf(passed, name);
    if (value) headers[name] = value;
  }
  if (provider.apiKey) headers['x-api-key'] = provider.apiKey;
  return headers;
}

function systemOf({ system }: HubRequest): HubRequest['system'] {
  const kept = typeof system === 'string' ? system.trim() && system : system?.filter((block) => !isBlank(block));
  return kept?.length ? kept : undefined;
}

function fit(prompt: Prompt, settings: Settings): Fitted & { body: HubRequest } {
  const { model } = settings;
  const native = prompt.native === 'anthropic';
  const notes = [...droppedNotes(prompt.dropped), ...restrictionNotes(prompt)];
  if (takenBySearch(prompt.hub)) notes.push('a function renamed: the hosted search has its name');
  const parameters = withLegalParameterNames(prompt.hub);
  if (parameters.byTool.size > 0) notes.push(`parameters renamed in ${parameters.byTool.size} of the tools`);
  const { request, originals } = withLegalToolNames(parameters.request, MAX_TOOL_NAME);
  const messages = withinImageLimits(cleanMessages(request.messages, model, prompt.hoistEffort, notes), model, notes);
  const marked = withCacheMarkers({ ...request, system: systemOf(request), messages }, prompt, settings.cachedUpTo);
  const ordered = { ...marked, messages: orderMessages(marked, prompt, model, notes) };
  return {
    url: endpointUrl(model.provider.baseUrl, '/v1/messages'),
    headers: headersFor(model.provider, native ? prompt.headers : {}),
    body: fitParameters(withValidMarkers(ordered, notes), prompt, settings, notes),
    notes,
    reader: restoringParameterNames(anthropicReader(settings, originals, native), parameters.byTool),
  };
}

/** Counting takes the prompt's fields and no others. */
function fitTokenCount(prompt: Prompt, settings: Settings): Pick<Fitted, 'url' | 'headers' | 'body'> {
  const { headers, body } = fit(prompt, settings);
  return {
    url: endpointUrl(settings.model.provider.baseUrl, '/v1/messages/count_tokens'),
    headers,
    body: { ...body, max_tokens: undefined, stream: undefined, metadata: undefined, stop_sequences: undefined },
  };
}

function listModels(provider: Provider): Pick<Fitted, 'url' | 'headers'> {
  const url = new URL(endpointUrl(provider.baseUrl.replace(/\/messages(?=$|\?)/, ''), '/v1/models'));
  url.searchParams.set('limit', '1000');
  return { url: url.href, headers: headersFor(provider, {}) };
}

export const anthropic: Upstream = {
  outputLimit: (prompt, model) => Math.min(prompt.hub.max_tokens ?? DEFAULT_OUTPUT, model.maxOutput),
  fit,
  fitTokenCount,
  listModels,
  standIns,
  cacheMs: ({ hub }) => (usesLongCache(hub) ? 60 * 60_000 : USUAL_CACHE_MS),
  finalRefusals: ['reasoning_extraction', 'general_harms'],
  passedHeaders: /^(anthropic-|request-id$)/,
};
