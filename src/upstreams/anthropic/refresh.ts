// Renews a prompt cache without an answer: with `max_tokens: 0`, Claude reads the prompt and bills only that.
import { isClaude } from '../../config/claude-ids.ts';
import { DEFAULT_CACHE_TTL_MS } from '../../core/cache-lifetime.ts';
import type { HubRequest } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { forcesCall } from '../shared/tools.ts';
import type { CallOptions, UpstreamPayload, UpstreamRequest } from '../upstream.ts';
import { findLastHistoryMarker } from './cache.ts';
import { createMessagesReader } from './reader.ts';

/** The API rejects `max_tokens: 0` with each of these, and leaving one out would make it a different prompt. */
function needsAnswer(body: HubRequest): boolean {
  return Boolean(
    body.thinking?.type === 'enabled' || body.output_config?.format || forcesCall(body) || body.compaction,
  );
}

export function findRefreshableMs(body: HubRequest, model: Model): number | undefined {
  // Another vendor's model may take a limit of 0 for no limit. A client that sends 0 keeps its own cache warm.
  if (!isClaude(model.baseId) || model.refreshes === false || needsAnswer(body) || body.max_tokens === 0)
    return undefined;
  const marker = findLastHistoryMarker(body);
  // After an hour, too few conversations go on for a refresh to pay.
  return marker && marker.ttl !== '1h' ? DEFAULT_CACHE_TTL_MS : undefined;
}

export function buildRefresh({ headers, body }: UpstreamPayload, options: CallOptions): UpstreamRequest {
  // None of these is part of the cache key. A refresh never falls back, and a credit is good for one request.
  const changes = { max_tokens: 0, stream: false, fallbacks: undefined, fallback_credit_token: undefined };
  const reader = createMessagesReader(options, new Map(), false);
  return { headers, body: { ...body, ...changes }, stream: false, notes: [], reader };
}
