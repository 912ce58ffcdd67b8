// Combines an upstream's three parts into an HTTP request.
import type { Model, Provider } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import type { JsonObject } from '../lib/json.ts';
import { withFields } from '../lib/objects.ts';
import { credentialsError } from './cloud/errors.ts';
import { getUpstream, UPSTREAMS } from './registry.ts';
import { renewStoredKey, withStoredKey } from './stored-key.ts';
import type { Connections } from './transport/connections.ts';
import { type EncodedBody, encodeBody, joinBody } from './transport/encode-body.ts';
import type { CallOptions, CredentialContext, HttpRequest, UpstreamOperation, UpstreamPayload } from './upstream.ts';

/** Credentials add these too, and an error that names the project or the time must stay readable. */
const PUBLIC_HEADER = /^x-(goog-user-project|amz-date)$/;

export interface AuthorisedRequest extends HttpRequest {
  /** What the credentials added, which must be removed from any reply that quotes it. */
  secrets: string[];
  apiKey?: string;
  /** The body, in the form in which to keep it. */
  encoded?: EncodedBody;
}

export async function prepareRequest(
  operation: UpstreamOperation,
  payload: UpstreamPayload,
  context: CredentialContext,
): Promise<AuthorisedRequest> {
  const provider = await withStoredKey(context.provider);
  const { format, transport, credentials } = UPSTREAMS[provider.api];
  if (provider.cloud?.missingSetting) throw credentialsError(provider.cloud.missingSetting);
  const merged = {
    headers: { 'content-type': 'application/json', ...format.headers, ...payload.headers, ...provider.headers },
    body: payload.body,
  };
  const { headers = {}, body } = ('model' in operation && transport.adaptPayload?.(merged, operation)) || merged;
  const encoded = body && (await encodeBody(body));
  const request: HttpRequest = {
    method: body ? 'POST' : 'GET',
    url: transport.buildUrl(provider, operation),
    headers,
    body: encoded && joinBody(encoded),
  };
  const authorisation = await credentials(request, { ...context, provider });
  const secrets = Object.entries(authorisation).flatMap(([name, value]) =>
    PUBLIC_HEADER.test(name) ? [] : value.replace(/^bearer\s+/i, ''),
  );
  return {
    secrets,
    apiKey: provider.apiKey,
    encoded,
    ...request,
    headers: withFields(request.headers, authorisation),
  };
}

/** Has the credentials of a rejected request read again. Returns whether the next request may have others. */
export async function renewCredentials(provider: Provider, rejected: AuthorisedRequest): Promise<boolean> {
  if (provider.keySource) return renewStoredKey(provider.keySource, rejected.apiKey);
  return UPSTREAMS[provider.api].forgetCredentials?.(provider) ?? false;
}

export function prepareModelList(connections: Connections, provider: Provider): Promise<HttpRequest> {
  return prepareRequest({ kind: 'listModels' }, {}, { provider, connections });
}

/** Undefined if the reply holds no count. */
export function readTokenCount(model: Model, reply: JsonObject = {}): number | undefined {
  const { transport, format } = getUpstream(model);
  const tokens = reply[transport.tokenCountField ?? format.tokenCountField ?? ''];
  return typeof tokens === 'number' ? tokens : undefined;
}

/** Undefined if the model's API cannot count tokens. */
export async function prepareTokenCount(
  connections: Connections,
  prompt: Prompt,
  options: CallOptions,
): Promise<AuthorisedRequest | undefined> {
  const { model } = options;
  const payload = getUpstream(model).format.buildTokenCountRequest?.(prompt, options);
  return payload && prepareRequest({ kind: 'countTokens', model }, payload, { provider: model.provider, connections });
}
