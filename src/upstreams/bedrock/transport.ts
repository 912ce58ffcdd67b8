// Bedrock's InvokeModel API, on the `bedrock-runtime` endpoint.
import type { HubRequest } from '../../core/hub.ts';
import { getCloud, type Model } from '../../core/model.ts';
import type { OriginalReply } from '../../lib/errors.ts';
import { toBodyVersion } from '../cloud/body.ts';
import { rewriteError } from '../cloud/errors.ts';
import { encodeAtOnce } from '../transport/encode-body.ts';
import { joinEndpointUrl } from '../transport/endpoints.ts';
import type { ModelOperation, Transport, UpstreamPayload } from '../upstream.ts';
import { describeRenewal, loadAws } from './credentials.ts';
import { createEventStreamDecoder } from './event-stream.ts';

/** AWS answers 403 both for credentials that it does not accept and for a missing permission. */
const BAD_CREDENTIALS =
  /security token|token (?:has|is) expired|signature|api key|authentication (?:failed|token)|credential should be scoped/i;
const UNKNOWN_MODEL = /^(?:the provided model identifier is invalid|invocation of model id \S+ with on-demand)/i;

function buildPath(operation: ModelOperation): string {
  const { sentId } = operation.model;
  if (operation.kind === 'generate') {
    return `/model/${encodeURIComponent(sentId)}/${operation.stream ? 'invoke-with-response-stream' : 'invoke'}`;
  }
  // Tokens are counted by the model itself, and not by an inference profile.
  return `/model/${encodeURIComponent(sentId.replace(/^[a-z-]+\.(?=anthropic\.)/, ''))}/count-tokens`;
}

function adaptPayload({ headers = {}, body }: UpstreamPayload, { kind, model }: ModelOperation): UpstreamPayload {
  const { 'anthropic-version': version, 'anthropic-beta': betas, ...others } = headers;
  const invoked = {
    ...body,
    model: undefined,
    stream: undefined,
    anthropic_version: toBodyVersion(version, model, 'bedrock-2023-05-31'),
    anthropic_beta: betas?.split(/\s*,\s*/),
  };
  if (kind === 'generate') return { headers: others, body: invoked };
  // What is counted must be a valid request, whose output limit is above its thinking budget.
  const max_tokens = ((body as HubRequest).thinking?.budget_tokens ?? 0) + 1;
  const counted = encodeAtOnce({ ...invoked, max_tokens }).toString('base64');
  return { headers: others, body: { input: { invokeModel: { body: counted } } } };
}

function readError(reply: OriginalReply, { provider, id, sentId }: Model): OriginalReply {
  const { region } = getCloud(provider);
  return rewriteError(reply, (message) => {
    if (reply.status === 401 || (reply.status === 403 && BAD_CREDENTIALS.test(message.slice(0, 100)))) {
      return { status: 401, fix: describeRenewal(provider) };
    }
    if (reply.status === 403) {
      const actions = 'bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream';
      return { fix: `The account needs access to ${sentId} in ${region}, and the credentials need ${actions}.` };
    }
    if (reply.status === 404 || UNKNOWN_MODEL.test(message)) {
      const fields = `providers.${provider.name}.region and .geography, or models.${id}.sentId`;
      return { status: 404, fix: `Bedrock does not serve ${sentId} to this account in ${region}. Check ${fields}.` };
    }
    // The model itself failed, so another try may succeed.
    return reply.status === 424 ? { status: 502 } : {};
  });
}

export const bedrockTransport: Transport = {
  buildUrl: ({ baseUrl }, operation: ModelOperation) => joinEndpointUrl(baseUrl, buildPath(operation)),
  adaptPayload,
  createDecoder: async () => createEventStreamDecoder((await loadAws()).decodeMessage),
  readError,
  tokenCountField: 'inputTokens',
};
