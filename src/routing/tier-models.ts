// The models that could take a request in a tier's place or in a model's, best first.
import { listServingModels } from '../core/config.ts';
import type { Model, Tier } from '../core/model.ts';
import type { EligibilityContext } from './types.ts';

/**
 * Each host has its own prompt cache, so the one that holds most of the conversation comes first. With nothing cached,
 * a move costs nothing, and the order stays as it is.
 */
export function sortByCache({ input }: EligibilityContext, models: Model[]): Model[] {
  const countCached = ({ id }: Model) => input.past.warm[id]?.tokens ?? 0;
  return models.length > 1 ? models.toSorted((a, b) => countCached(b) - countCached(a)) : models;
}

/** The models that the settings list for a tier. */
export function listOwnModels(context: EligibilityContext, tier: Tier): Model[] {
  return sortByCache(context, context.config.catalogue.tierLists[tier] ?? []);
}

/** A client that is limited to some tiers is also limited to their providers. */
function listSubstitutes(context: EligibilityContext, tier: Tier): Model[] {
  const { substitutes, tierLists } = context.config.catalogue;
  const allowed = context.input.allowedTiers?.flatMap((name) => tierLists[name] ?? []);
  const isAllowed = (model: Model) => allowed?.some(({ provider }) => provider.name === model.provider.name) ?? true;
  return sortByCache(context, substitutes[tier]?.filter(isAllowed) ?? []);
}

/** A tier's own models, and then others of its class. */
export function listClassModels(context: EligibilityContext, tier: Tier): Model[] {
  return [...listOwnModels(context, tier), ...listSubstitutes(context, tier)];
}

/** The same model on the other hosts that the tiers have for it, those of its own tier first. */
export function listOtherHosts(context: EligibilityContext, model: Model): Model[] {
  const known = [
    ...(model.tier ? listClassModels(context, model.tier) : []),
    ...listServingModels(context.config.catalogue),
  ];
  const hosts = known.filter(({ id, baseId }) => baseId === model.baseId && id !== model.id);
  return hosts.filter((host) => host === hosts.find(({ id }) => id === host.id));
}
