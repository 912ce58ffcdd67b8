// The refreshes with which the proxy would have kept one thread's caches warm.
import { priceUsage } from '../budget/price.ts';
import { isClaude } from '../config/claude-ids.ts';
import { DEFAULT_CACHE_TTL_MS } from '../core/cache-lifetime.ts';
import type { Config } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { chooseRole, isWorthRefreshing, LEAD_MS, type ModelRole } from '../gateway/keep-warm/saving.ts';
import type { ModelledCache, PromptShape, ThreadCaches } from '../reports/cache-model.ts';

/** A request whose cache the proxy would keep warm. */
interface RefreshedRequest {
  model: Model;
  usage: Usage;
  answeredAt: number;
  laterRole: ModelRole;
  onRefresh(cost: Nanos): void;
}

export interface RefreshedCaches extends ThreadCaches<ModelledCache & { kept?: RefreshedRequest }> {
  lastModel?: string;
  awaitsTools?: boolean;
}

/** The proxy refreshes only Claude's five-minute caches. */
export function keepWarm({ byModel }: RefreshedCaches, kept: RefreshedRequest, { lifetimeMs }: PromptShape): void {
  const cache = byModel[kept.model.id];
  if (cache && isClaude(kept.model.baseId) && kept.model.priceKnown && lifetimeMs === DEFAULT_CACHE_TTL_MS)
    cache.kept = kept;
}

export function stopKeepingWarm({ byModel }: RefreshedCaches): void {
  for (const cache of Object.values(byModel)) cache.kept = undefined;
}

/** Makes the refreshes that are due before `until`. */
export function refreshCaches(config: Config, caches: RefreshedCaches, until: number): void {
  for (const cache of Object.values(caches.byModel)) {
    for (let at = cache.until - LEAD_MS; cache.kept && at < until; at = cache.until - LEAD_MS) {
      const { model, usage, answeredAt, laterRole, onRefresh } = cache.kept;
      const role = at < answeredAt ? 'awaiting-tools' : chooseRole(caches, model, laterRole);
      if (isWorthRefreshing(config, { model, usage, role, idleMs: Math.max(0, at - answeredAt) })) {
        const read = { ...NO_USAGE, input: usage.input, cacheRead: sumPromptTokens(usage) - usage.input };
        onRefresh(priceUsage(model, read));
        cache.until = at + DEFAULT_CACHE_TTL_MS;
      } else {
        cache.kept = undefined;
      }
    }
  }
}
