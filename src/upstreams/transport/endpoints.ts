// The URLs of each API that is served directly by its provider.
import type { Provider } from '../../core/model.ts';
import type { UpstreamOperation } from '../upstream.ts';

/**
 * Joins a base URL to an endpoint without repeating the path that they share. `version` is added if the base has no
 * path.
 */
export function joinEndpointUrl(baseUrl: string, endpoint: string, version = ''): string {
  const url = new URL(baseUrl);
  const base = url.pathname.split('/').filter(Boolean);
  const wanted = endpoint.split('/').filter(Boolean);
  if (base.length === 0 && version) base.push(version);
  let shared = Math.min(base.length, wanted.length);
  while (shared > 0 && base.slice(-shared).join('/') !== wanted.slice(0, shared).join('/')) shared--;
  url.pathname = [...base, ...wanted.slice(shared)].join('/');
  return url.href;
}

export function buildMessagesUrl({ baseUrl }: Provider, { kind }: UpstreamOperation): string {
  if (kind === 'generate') return joinEndpointUrl(baseUrl, '/v1/messages');
  if (kind === 'countTokens') return joinEndpointUrl(baseUrl, '/v1/messages/count_tokens');
  const url = new URL(joinEndpointUrl(baseUrl.replace(/\/messages(?=$|\?)/, ''), '/v1/models'));
  url.searchParams.set('limit', '1000');
  return url.href;
}

export function buildChatUrl({ baseUrl }: Provider, { kind }: UpstreamOperation): string {
  if (kind !== 'listModels') return joinEndpointUrl(baseUrl, '/chat/completions', 'v1');
  return joinEndpointUrl(baseUrl.replace(/\/chat(\/completions)?(?=$|\?)/, ''), '/models', 'v1');
}

export function buildResponsesUrl({ baseUrl }: Provider, { kind }: UpstreamOperation): string {
  const base = baseUrl.replace(/\/responses(?=$|\?)/, '');
  return joinEndpointUrl(base, kind === 'listModels' ? '/models' : '/responses', 'v1');
}

/** The model and the choice to stream are in the URL. */
export function buildGeminiUrl({ baseUrl }: Provider, operation: UpstreamOperation): string {
  const url = new URL(joinEndpointUrl(baseUrl, '/models', 'v1beta'));
  if (operation.kind === 'listModels') url.searchParams.set('pageSize', '1000');
  else {
    const method = operation.kind === 'generate' ? 'streamGenerateContent' : 'countTokens';
    url.pathname += `/${encodeURIComponent(operation.model.sentId)}:${method}`;
    if (operation.kind === 'generate') url.searchParams.set('alt', 'sse');
  }
  return url.href;
}
