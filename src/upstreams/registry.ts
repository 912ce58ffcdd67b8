import type { Model, UpstreamApi } from '../core/model.ts';
import type { UpstreamLimits } from '../routing/requirements.ts';
import { messagesFormat } from './anthropic/format.ts';
import { apiKeyCredentials } from './credentials.ts';
import { geminiFormat } from './gemini/format.ts';
import { chatFormat } from './openai/format.ts';
import { responsesFormat } from './responses/format.ts';
import { buildChatUrl, buildGeminiUrl, buildMessagesUrl, buildResponsesUrl } from './transport/endpoints.ts';
import { createSseDecoder } from './transport/sse.ts';
import type { Upstream } from './upstream.ts';

/** The upstream for each value of a provider's `api` setting. */
export const UPSTREAMS: Record<UpstreamApi, Upstream> = {
  anthropic: {
    format: messagesFormat,
    transport: { buildUrl: buildMessagesUrl, createDecoder: createSseDecoder },
    credentials: apiKeyCredentials,
  },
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
