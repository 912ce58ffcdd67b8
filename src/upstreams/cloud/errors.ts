// A cloud's own errors, put into the form of Messages, which clients and the gateway know.

import { toErrorType } from '../../core/error-types.ts';
import type { Provider } from '../../core/model.ts';
import type { OriginalReply } from '../../lib/errors.ts';
import { isObject, type JsonObject, parseObject } from '../../lib/json.ts';
import { UpstreamError } from '../errors.ts';

export function toMessagesError(status: number, message: string): JsonObject {
  return { type: 'error', error: { type: toErrorType(status), message } };
}

/**
 * `explain` gives the status that the error stands for, and a sentence on its fix. An error that comes from Claude
 * itself, or a page from a firewall, stays as it is.
 */
export function rewriteError(
  reply: OriginalReply,
  explain: (message: string) => { status?: number; fix?: string },
): OriginalReply {
  // Vertex sends a stream's error as a list of one.
  const body = parseObject(reply.text.trim().replace(/^\[(.*)\]$/s, '$1'));
  const error = isObject(body?.error) ? body.error : body;
  const message = error?.message ?? error?.Message;
  if (typeof message !== 'string' || body?.type === 'error' || reply.status < 400) return reply;
  const { status = reply.status, fix } = explain(message);
  const text = JSON.stringify(toMessagesError(status, fix ? `${message.replace(/\.?\s*$/, '.')} ${fix}` : message));
  return { status, contentType: 'application/json', text };
}

/** Names where the provider's key comes from, for a sentence. Undefined if it has no key. */
export function nameKeySource({ apiKey, apiKeyEnv, keySource }: Provider): string | undefined {
  return keySource?.setting ?? (apiKey && apiKeyEnv);
}

export function credentialsError(message: string): UpstreamError {
  return new UpstreamError(401, message, 'there were no usable credentials', { code: 'upstream_credentials' });
}
