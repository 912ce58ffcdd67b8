// Which model comes next when one cannot answer.
import { type Model, namesModel, TIERS, type Tier } from '../core/model.ts';
import { isSuitable } from './eligibility.ts';
import { findObjectionToFable } from './fable-limits.ts';
import { isStrictPin } from './pin.ts';
import { listClassModels, listOtherHosts, listOwnModels } from './tier-models.ts';
import type { FallbackReason, PlanContext } from './types.ts';

/** The other tiers, best substitute first. Fable comes late, because it is kept for plans and reviews. */
export const NEAREST_TIERS: Record<Tier, Tier[]> = {
  fable: ['opus', 'sonnet', 'cheap'],
  opus: ['sonnet', 'fable', 'cheap'],
  sonnet: ['opus', 'fable', 'cheap'],
  cheap: ['sonnet', 'opus', 'fable'],
};

/** A refusal is the model's, so it holds on every host. */
export function hasRefused(refused: string[], model: Model): boolean {
  return refused.some((name) => namesModel(name, model));
}

export function findFallback(
  context: PlanContext,
  model: Model,
  reason: FallbackReason,
  tried: string[] = [],
): Model | undefined {
  const isCandidate = (one: Model) => one.id !== model.id && !tried.includes(one.id) && isSuitable(context, one);
  const { refused } = context.input.past;
  const avoided = reason === 'refusal' ? [...refused, model.baseId] : refused;
  const isFailure = reason === 'error' || reason === 'unavailable';
  const findInTiers = () =>
    listFallbackTiers(context, model, reason)
      .flatMap((tier) => listClassModels(context, tier))
      .find(
        (one) => isCandidate(one) && !hasRefused(avoided, one) && (reason !== 'context' || one.context > model.context),
      );
  return (isFailure && listReplacements(context, model).find(isCandidate)) || findInTiers();
}

/** What comes before another tier when a host fails: the same model elsewhere, and then the rest of its tier's list. */
function listReplacements(context: PlanContext, model: Model): Model[] {
  const { input, decision } = context;
  const needsSameModel = input.fallbackDisabled || (decision.pin !== undefined && !decision.pin.tier);
  const listed = model.tier && !needsSameModel ? listOwnModels(context, model.tier) : [];
  const models = [...listOtherHosts(context, model), ...listed.filter((one) => !hasRefused(input.past.refused, one))];
  // Another host has nothing cached, so the history may be too long for Fable to read there.
  return models.filter((one) => one.tier !== 'fable' || !findObjectionToFable(context, one));
}

function listFallbackTiers(context: PlanContext, { tier }: Model, reason: FallbackReason): Tier[] {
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
    case 'context':
      return isStrictPin(pin) ? [] : [tier, ...nearestBelowFable];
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
