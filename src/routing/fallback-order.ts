// Which model comes next when one cannot answer.
import { type Model, TIERS, type Tier } from '../core/model.ts';
import { isSuitable } from './eligibility.ts';
import { isStrictPin } from './pin.ts';
import type { FallbackReason, PlanContext } from './types.ts';

/** The other tiers, best substitute first. Fable comes late, because it is kept for plans and reviews. */
export const NEAREST_TIERS: Record<Tier, Tier[]> = {
  fable: ['opus', 'sonnet', 'cheap'],
  opus: ['sonnet', 'fable', 'cheap'],
  sonnet: ['opus', 'fable', 'cheap'],
  cheap: ['sonnet', 'opus', 'fable'],
};

export function findFallback(
  context: PlanContext,
  model: Model,
  reason: FallbackReason,
  tried: string[] = [],
): Model | undefined {
  const excluded = [model.id, ...tried, ...context.input.past.refused];
  return listFallbackTiers(context, model, reason)
    .map((tier) => context.config.catalogue.tiers[tier])
    .find((candidate) => isSuitable(context, candidate) && !excluded.includes(candidate.id));
}

function listFallbackTiers(context: PlanContext, { tier, context: size }: Model, reason: FallbackReason): Tier[] {
  if (!tier) return [];
  const { pin } = context.decision;
  const pinsExactModel = pin !== undefined && !pin.tier;
  const nearestBelowFable = NEAREST_TIERS[tier].filter((other) => other !== 'fable');
  switch (reason) {
    case 'refusal':
      return followFallbackMap(context, tier, 'refusal');
    case 'error':
      return pinsExactModel ? [] : followFallbackMap(context, tier, 'error');
    case 'unavailable': {
      // Where errors have no fallback, neither has this. Otherwise it may go past the end of the configured chain.
      const configured = pinsExactModel ? [] : followFallbackMap(context, tier, 'error');
      return configured.length > 0 ? [...configured, ...nearestBelowFable] : [];
    }
    case 'budget':
      return isStrictPin(pin) ? [] : TIERS.slice(TIERS.indexOf(tier) + 1);
    case 'context': {
      const { tiers } = context.config.catalogue;
      return isStrictPin(pin) ? [] : nearestBelowFable.filter((other) => (tiers[other]?.context ?? 0) > size);
    }
  }
}

/** The tiers that the `fallback` setting leads to from a tier, in order. The map may hold a cycle. */
function followFallbackMap({ config, input }: PlanContext, from: Tier, reason: 'refusal' | 'error'): Tier[] {
  if (input.fallbackDisabled) return [];
  const map = config.fallback[reason];
  const chain: Tier[] = [];
  for (let tier = map[from]; tier && !chain.includes(tier); tier = map[tier]) chain.push(tier);
  return chain;
}
