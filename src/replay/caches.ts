// The prompt caches that one thread would have had, one for each model, and the refreshes that would have kept them.
import type { RecordedRequest } from '../agents/shared/transcripts.ts';
import { priceBill } from '../budget/price.ts';
import { isClaude } from '../config/claude-ids.ts';
import type { Config } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import type { PromptCacheState } from '../core/route.ts';
import { chooseRole, isWorthRefreshing, LEAD_MS, type ModelRole } from '../gateway/keep-warm/saving.ts';
import { DEFAULT_CACHE_TTL_MS } from '../upstreams/upstream.ts';
import { type PromptShape, toCachedUsage } from './recorded.ts';

/** A request whose cache the proxy would keep warm. */
interface RefreshedRequest {
  model: Model;
  usage: Usage;
  answeredAt: number;
  laterRole: ModelRole;
  onRefresh(cost: Nanos): void;
}

interface ReplayedCache extends PromptCacheState {
  /** The proxy's own text in it, which `tokens` leaves out. */
  addedTokens: number;
  kept?: RefreshedRequest;
}

export interface ThreadCaches {
  byModel: Record<string, ReplayedCache>;
  /** The start of the prompt that other threads have cached. */
  shared?: PromptCacheState;
  lastModel?: string;
  awaitsTools?: boolean;
}

/** Drops what has expired by the time of this request, and what no longer matches its prompt. */
export function advanceCaches(caches: ThreadCaches, request: RecordedRequest, shape: PromptShape): void {
  const { sentAt, purpose, followsCompaction } = request;
  if (shape.sharedTokens > 0 && !purpose)
    caches.shared = { tokens: shape.sharedTokens, until: sentAt + shape.lifetimeMs };
  for (const [id, cache] of Object.entries(caches.byModel)) {
    if (cache.until <= sentAt) delete caches.byModel[id];
    else if (!purpose) cache.tokens = Math.min(cache.tokens, shape.keptTokens);
    if (followsCompaction) Object.assign(cache, { addedTokens: 0, kept: undefined });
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
  { sentAt, purpose }: RecordedRequest,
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

/** The proxy refreshes only Claude's five-minute caches. */
export function keepWarm({ byModel }: ThreadCaches, kept: RefreshedRequest, { lifetimeMs }: PromptShape): void {
  const cache = byModel[kept.model.id];
  if (cache && isClaude(kept.model.baseId) && kept.model.priceKnown && lifetimeMs === DEFAULT_CACHE_TTL_MS)
    cache.kept = kept;
}

export function stopKeepingWarm({ byModel }: ThreadCaches): void {
  for (const cache of Object.values(byModel)) cache.kept = undefined;
}

/** Makes the refreshes that are due before `until`. */
export function refreshCaches(config: Config, caches: ThreadCaches, until: number): void {
  for (const cache of Object.values(caches.byModel)) {
    for (let at = cache.until - LEAD_MS; cache.kept && at < until; at = cache.until - LEAD_MS) {
      const { model, usage, answeredAt, laterRole, onRefresh } = cache.kept;
      const role = at < answeredAt ? 'awaiting-tools' : chooseRole(caches, model, laterRole);
      if (isWorthRefreshing(config, { model, usage, role, idleMs: Math.max(0, at - answeredAt) })) {
        const read = { ...NO_USAGE, input: usage.input, cacheRead: sumPromptTokens(usage) - usage.input };
        onRefresh(priceBill({ charges: [{ usage: read }], estimated: false }, model, config.catalogue).cost);
        cache.until = at + DEFAULT_CACHE_TTL_MS;
      } else {
        cache.kept = undefined;
      }
    }
  }
}
