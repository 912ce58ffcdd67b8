// Vertex's `rawPredict` API.
import { getCloud, type Model, type Provider } from '../../core/model.ts';
import type { OriginalReply } from '../../lib/errors.ts';
import { toBodyVersion } from '../cloud/body.ts';
import { nameKeySource, rewriteError } from '../cloud/errors.ts';
import { joinEndpointUrl } from '../transport/endpoints.ts';
import { createSseDecoder } from '../transport/sse.ts';
import type { ModelOperation, Transport, UpstreamPayload } from '../upstream.ts';
import { GOOGLE_LOGIN } from './credentials.ts';

function buildUrl(provider: Provider, operation: ModelOperation): string {
  const { project, region } = getCloud(provider);
  const isCount = operation.kind === 'countTokens';
  const id = isCount ? 'count-tokens' : encodeURIComponent(operation.model.sentId).replaceAll('%40', '@');
  const method = !isCount && operation.stream ? 'streamRawPredict' : 'rawPredict';
  const path = `/projects/${project}/locations/${region}/publishers/anthropic/models/${id}:${method}`;
  return joinEndpointUrl(provider.baseUrl, path, 'v1');
}

function adaptPayload({ headers = {}, body }: UpstreamPayload, { kind, model }: ModelOperation): UpstreamPayload {
  const { 'anthropic-version': version, ...others } = headers;
  const anthropic_version = toBodyVersion(version, model, 'vertex-2023-10-16');
  // The count's URL does not name the model.
  return {
    headers: others,
    body: { ...body, model: kind === 'generate' ? undefined : body?.model, anthropic_version },
  };
}

function readError(reply: OriginalReply, { provider, sentId }: Model): OriginalReply {
  const { project, region } = getCloud(provider);
  const key = nameKeySource(provider);
  const fixes: Record<number, string> = {
    401: key ? `Make ${key} give a valid Google access token.` : GOOGLE_LOGIN,
    403: `The project ${project} needs the Vertex AI API turned on, and the credentials need roles/aiplatform.user.`,
    404: `Enable ${sentId} in the Model Garden of ${project}, and check providers.${provider.name}.region, which is ${region}. The newest models need global, us or eu.`,
  };
  return rewriteError(reply, () => ({ fix: fixes[reply.status] }));
}

export const vertexTransport: Transport = { buildUrl, adaptPayload, createDecoder: createSseDecoder, readError };
