// What a thread's token counts show of its prompts, and what other models' caches would have held of them.
// `replay` and the baseline of `cost` both price with this.
import { isClaude } from '../config/claude-ids.ts';
import { DEFAULT_CACHE_TTL_MS, LONG_CACHE_MS } from '../core/cache-lifetime.ts';
import type { Model } from '../core/model.ts';
import { sumPromptTokens, type Usage } from '../core/record.ts';
import type { PromptCacheState } from '../core/route.ts';

/** As much of a request as a cache depends on. */
export interface CachedRequest {
  sentAt: number;
  /** Housekeeping may read the thread's cache, but no later request continues it. */
  purpose?: 'side' | 'compaction';
  followsCompaction?: boolean;
}

/** One request's prompt, in terms that hold for any model. */
export interface PromptShape {
  tokens: number;
  /** At its end, which the agent does not have cached. */
  uncachedTokens: number;
  /** At its start, as they were in the thread's request before. */
  keptTokens: number;
  /** At its start, which another thread has in the cache. */
  sharedTokens: number;
  /** What Claude's cache was seen to hold, and so would hold for any one Claude model. */
  seenTokens: number;
  lifetimeMs: number;
}

export interface ModelledCache extends PromptCacheState {
  /** The proxy's own text in it, which `tokens` leaves out. */
  addedTokens: number;
}

export interface ThreadCaches<Cache extends ModelledCache = ModelledCache> {
  byModel: Record<string, Cache>;
  /** The start of the prompt that other threads have cached. */
  shared?: PromptCacheState;
}

/** Other providers cache unasked, for their own lengths of time, and miss now and then for no reason. */
export function cachesLikeClaude(model: string, { cacheWrite5m, cacheWrite1h }: Usage): boolean {
  return isClaude(model) || cacheWrite5m + cacheWrite1h > 0;
}

/**
 * The returned function takes one thread's requests in order. `isWarm` says whether the model still had the request
 * before in its cache, for a caller that knows more than the times show. `expiredTokens` would have been read from a
 * cache with no expiry.
 */
export function createShapeReader() {
  let last: { model: string; sentAt: number; tokens: number; cachedTokens: number } | undefined;
  let lifetimeMs = DEFAULT_CACHE_TTL_MS;
  /** No more than this can be shared with other threads. */
  let openingTokens: number | undefined;

  return ({ sentAt, purpose, followsCompaction }: CachedRequest, model: string, usage: Usage, isWarm?: boolean) => {
    const { input, cacheRead, cacheWrite5m, cacheWrite1h } = usage;
    const tokens = sumPromptTokens(usage);
    const hasExpired = last !== undefined && sentAt - last.sentAt >= lifetimeMs;
    if (cacheWrite5m + cacheWrite1h > 0 && !purpose)
      lifetimeMs = cacheWrite1h > 0 ? LONG_CACHE_MS : DEFAULT_CACHE_TTL_MS;
    openingTokens ??= tokens;

    const isLikeClaude = cachesLikeClaude(model, usage);
    const uncachedTokens = isLikeClaude || purpose ? input : 0;
    const wasWarm = isWarm ?? (last?.model === model && !hasExpired);
    // Where the cache could have been read, what was read shows how much of the prompt the agent left as it was.
    const grown = last && !followsCompaction && tokens >= last.tokens && !(wasWarm && isLikeClaude) ? last : undefined;
    const keptTokens = Math.min(Math.max(grown?.cachedTokens ?? 0, cacheRead), tokens - uncachedTokens);
    const sharedTokens = wasWarm && !followsCompaction ? 0 : Math.min(cacheRead, openingTokens);
    const seenTokens = isLikeClaude ? cacheRead : 0;
    const expiredTokens = hasExpired && last?.model === model ? keptTokens - cacheRead : 0;
    if (!purpose) last = { model, sentAt, tokens, cachedTokens: tokens - uncachedTokens };
    const shape: PromptShape = { tokens, uncachedTokens, keptTokens, sharedTokens, seenTokens, lifetimeMs };
    return { shape, expiredTokens };
  };
}

/** The usage of a prompt of which `cacheRead` tokens are found in the cache, and the rest are written to it. */
export function toCachedUsage({ tokens, uncachedTokens, lifetimeMs }: PromptShape, cacheRead: number, output: number) {
  const written = tokens - uncachedTokens - cacheRead;
  const [cacheWrite5m, cacheWrite1h] = lifetimeMs === LONG_CACHE_MS ? [0, written] : [written, 0];
  return { input: uncachedTokens, output, cacheRead, cacheWrite5m, cacheWrite1h };
}

/** The usage if `tokens` more had been read from the cache. */
export function withMoreRead(usage: Usage, tokens: number): Usage {
  const changed = { ...usage, cacheRead: usage.cacheRead + tokens };
  let left = tokens;
  for (const kind of ['cacheWrite1h', 'cacheWrite5m', 'input'] as const) {
    const moved = Math.min(left, usage[kind]);
    changed[kind] -= moved;
    left -= moved;
  }
  return changed;
}

/** Drops what has expired by the time of this request, and what no longer matches its prompt. */
export function advanceCaches(caches: ThreadCaches, request: CachedRequest, shape: PromptShape): void {
  const { sentAt, purpose, followsCompaction } = request;
  if (shape.sharedTokens > 0 && !purpose)
    caches.shared = { tokens: shape.sharedTokens, until: sentAt + shape.lifetimeMs };
  for (const [id, cache] of Object.entries(caches.byModel)) {
    if (cache.until <= sentAt) delete caches.byModel[id];
    else if (!purpose) cache.tokens = Math.min(cache.tokens, shape.keptTokens);
    if (followsCompaction) cache.addedTokens = 0;
  }
}

interface CacheUse {
  model: Model;
  /** Whether other threads use this model too, and so have cached what they share with this one. */
  isUsualModel: boolean;
  /** What is known to be cached, whatever this thread did. */
  leastRead?: number;
  addedTokens?: number;
}

/** The request's usage on a model, which then has its prompt cached. */
export function useCache(
  { byModel, shared }: ThreadCaches,
  { sentAt, purpose }: CachedRequest,
  { shape, usage }: { shape: PromptShape; usage: Usage },
  { model, isUsualModel, leastRead = 0, addedTokens = 0 }: CacheUse,
): Usage {
  const cache = byModel[model.id];
  const own = Math.min(cache?.tokens ?? 0, shape.keptTokens);
  const others = isUsualModel && shared && shared.until > sentAt && !purpose ? shared.tokens : 0;
  const read = Math.min(Math.max(own, others, leastRead), shape.tokens - shape.uncachedTokens);
  const addedRead = own > 0 ? Math.min(cache?.addedTokens ?? 0, addedTokens) : 0;
  if (!purpose) byModel[model.id] = { tokens: shape.tokens, addedTokens, until: sentAt + shape.lifetimeMs };
  return toCachedUsage({ ...shape, tokens: shape.tokens + addedTokens }, read + addedRead, usage.output);
}
