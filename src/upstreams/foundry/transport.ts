// Foundry has Anthropic's own URLs and stream, behind a gateway with errors of its own.
import type { Model } from '../../core/model.ts';
import type { OriginalReply } from '../../lib/errors.ts';
import { nameKeySource, rewriteError } from '../cloud/errors.ts';
import { buildMessagesUrl } from '../transport/endpoints.ts';
import { createSseDecoder } from '../transport/sse.ts';
import type { Transport } from '../upstream.ts';

function readError(reply: OriginalReply, { provider, id, sentId }: Model): OriginalReply {
  const key = nameKeySource(provider) ?? `providers.${provider.name}.apiKeyEnv`;
  const fixes: Record<number, string> = {
    401: `Make ${key} give a key of this resource, or a current Entra token for https://ai.azure.com.`,
    403: 'Give the identity a role that may call models on this resource, and check its network rules.',
    404: `Deploy the model in Foundry under the name ${sentId}, or give your deployment's name in models.${id}.sentId.`,
  };
  return rewriteError(reply, () => ({ fix: fixes[reply.status] }));
}

export const foundryTransport: Transport = { buildUrl: buildMessagesUrl, createDecoder: createSseDecoder, readError };
