import type { Model, UpstreamApi } from '../core/model.ts';
import type { UpstreamLimits } from '../routing/requirements.ts';
import { messagesFormat } from './anthropic/format.ts';
import { awsChain, bedrockCredentials, loadAws } from './bedrock/credentials.ts';
import { bedrockTransport } from './bedrock/transport.ts';
import { apiKeyCredentials } from './credentials.ts';
import { foundryCredentials } from './foundry/credentials.ts';
import { foundryTransport } from './foundry/transport.ts';
import { geminiFormat } from './gemini/format.ts';
import { chatFormat } from './openai/format.ts';
import { responsesFormat } from './responses/format.ts';
import { buildChatUrl, buildGeminiUrl, buildMessagesUrl, buildResponsesUrl } from './transport/endpoints.ts';
import { createSseDecoder } from './transport/sse.ts';
import type { Upstream } from './upstream.ts';
import { googleDefaults, loadGoogle, vertexCredentials } from './vertex/credentials.ts';
import { vertexTransport } from './vertex/transport.ts';

/** The upstream for each value of a provider's `api` setting. */
export const UPSTREAMS: Record<UpstreamApi, Upstream> = {
  anthropic: {
    format: messagesFormat,
    transport: { buildUrl: buildMessagesUrl, createDecoder: createSseDecoder },
    credentials: apiKeyCredentials,
  },
  bedrock: {
    format: messagesFormat,
    transport: bedrockTransport,
    credentials: bedrockCredentials,
    forgetCredentials: awsChain.forget,
    preload: loadAws,
  },
  vertex: {
    format: messagesFormat,
    transport: vertexTransport,
    credentials: vertexCredentials,
    forgetCredentials: googleDefaults.forget,
    preload: loadGoogle,
  },
  foundry: { format: messagesFormat, transport: foundryTransport, credentials: foundryCredentials },
  'openai-chat': {
    format: chatFormat,
    transport: { buildUrl: buildChatUrl, createDecoder: createSseDecoder },
    credentials: apiKeyCredentials,
  },
  'openai-responses': {
    format: responsesFormat,
    transport: { buildUrl: buildResponsesUrl, createDecoder: createSseDecoder },
    credentials: apiKeyCredentials,
  },
  gemini: {
    format: geminiFormat,
    transport: { buildUrl: buildGeminiUrl, createDecoder: createSseDecoder },
    credentials: apiKeyCredentials,
  },
};

export function getUpstream({ provider }: Model): Upstream {
  return UPSTREAMS[provider.api];
}

export function getUpstreamLimits(model: Model): UpstreamLimits {
  return getUpstream(model).format.limits;
}
