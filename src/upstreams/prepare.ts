// Combines an upstream's three parts into an HTTP request.
import type { Model, Provider } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { isObject, type JsonObject } from '../lib/json.ts';
import { getUpstream, UPSTREAMS } from './registry.ts';
import { withStoredKey } from './stored-key.ts';
import { encodeBody } from './transport/encode-body.ts';
import type { CallOptions, CredentialContext, HttpRequest, UpstreamOperation, UpstreamPayload } from './upstream.ts';

export interface AuthorisedRequest extends HttpRequest {
  /** What the credentials added, which must be removed from any reply that quotes it. */
  secrets: string[];
  apiKey?: string;
}

export async function prepareRequest(
  operation: UpstreamOperation,
  { headers, body }: UpstreamPayload,
  context: CredentialContext,
): Promise<AuthorisedRequest> {
  const provider = await withStoredKey(context.provider);
  const { format, transport, credentials } = UPSTREAMS[provider.api];
  const request: HttpRequest = {
    method: body ? 'POST' : 'GET',
    url: transport.buildUrl(provider, operation),
    headers: { 'content-type': 'application/json', ...format.headers, ...headers, ...provider.headers },
    body: body && encodeBody(body),
  };
  const authorisation = await credentials(request, { ...context, provider });
  const secrets = Object.values(authorisation).map((value) => value.replace(/^bearer\s+/i, ''));
  return { secrets, apiKey: provider.apiKey, ...request, headers: Object.assign({}, request.headers, authorisation) };
}

export function prepareModelList(provider: Provider): Promise<HttpRequest> {
  return prepareRequest({ kind: 'listModels' }, {}, { provider });
}

/** Undefined if the reply is no list of models. */
export function readModelList({ api }: Provider, list: JsonObject = {}): string[] | undefined {
  const { readModelIds } = UPSTREAMS[api].format;
  if (readModelIds) return readModelIds(list);
  return Array.isArray(list.data) ? list.data.filter(isObject).map(({ id }) => String(id)) : undefined;
}

/** Undefined if the reply holds no count. */
export function readTokenCount(model: Model, reply: JsonObject = {}): number | undefined {
  const tokens = reply[getUpstream(model).format.tokenCountField ?? ''];
  return typeof tokens === 'number' ? tokens : undefined;
}

/** Undefined if the model's API cannot count tokens. */
export async function prepareTokenCount(prompt: Prompt, options: CallOptions): Promise<HttpRequest | undefined> {
  const { model } = options;
  const payload = getUpstream(model).format.buildTokenCountRequest?.(prompt, options);
  return payload && prepareRequest({ kind: 'countTokens', model }, payload, { provider: model.provider });
}
