// The second half of a routing decision: the limits that turn the rule's tier into the model that is called first.

import { type Model, TIERS, type Tier } from '../core/model.ts';
import type { Substitution } from '../core/route.ts';
import { RequestError } from '../lib/errors.ts';
import { tierNotAllowedError } from './allowed-tiers.ts';
import { chooseEffort, explainEffort } from './effort.ts';
import { explainUnsuitable, isCapable, isPermitted, isSuitable } from './eligibility.ts';
import { findObjectionToFable } from './fable-limits.ts';
import { findFallback, hasRefused, NEAREST_TIERS } from './fallback-order.ts';
import type { Pin } from './pin.ts';
import { isWorthSwitching } from './switch-cost.ts';
import { listClassModels, listOtherHosts, listOwnModels, sortByCache } from './tier-models.ts';
import type { EligibilityContext, ModelPlan, PlanContext } from './types.ts';

interface ModelChoice {
  model: Model;
  /** Set if this is not the model that was asked for. */
  reason?: string;
  substitution?: Substitution;
}

/** In order. Each sees the model chosen so far, and returns another if that one should not be used. */
const LIMITS = [limitFable, stayOnCachedModel, avoidEarlierRefusal];

/** `reasons` has one entry for each limit that changed the model or the effort. */
export function planModels(context: PlanContext): { plan: ModelPlan; reasons: string[] } {
  const { model: primary, reasons, substitution } = choosePrimary(context);
  const plan: ModelPlan = {
    primary,
    substitution,
    findFallback: (model, reason, tried) => findFallback(context, model, reason, tried),
    listOtherHosts: (model) => listOtherHosts(context, model),
    chooseEffort: (model, options) => chooseEffort(context, model, options?.perMessage),
  };
  return { plan, reasons: [...reasons, explainEffort(context, primary)].filter((reason) => reason !== undefined) };
}

function choosePrimary(context: PlanContext): ModelChoice & { reasons: (string | undefined)[] } {
  const { pin, workingTier, tier = workingTier } = context.decision;
  const asked = pin ? choosePinnedHost(context, pin) : findNearestModel(context, tier);
  const kept = keepFallbackOfPin(context);
  if (kept) return { model: kept.model, reasons: [kept.reason] };

  let { model, substitution } = asked;
  const reasons = [asked.reason];
  for (const limit of LIMITS) {
    const changed = limit(context, model);
    if (!changed) continue;
    model = changed.model;
    substitution &&= { ...substitution, to: model.id };
    reasons.push(changed.reason);
  }
  return { model, reasons, substitution };
}

/** A pinned model that cannot be used is an error, where a routed request would go to another tier. */
function choosePinnedHost(context: PlanContext, pin: Pin): ModelChoice {
  const { allowedTiers, past } = context.input;
  if (allowedTiers && !isPermitted(context, pin.model)) {
    const what = pin.tier ? `the ${pin.tier} tier` : 'the model that it named';
    throw tierNotAllowedError(allowedTiers, what, pin.byPerson ? `Leave out tier:${pin.tier}` : 'Ask for "auto"');
  }
  const hosts = pin.tier ? listOwnModels(context, pin.tier) : [pin.model, ...listOtherHosts(context, pin.model)];
  // A client that begins to name a host wants to move there, wherever the cache is.
  const namesNewHost = pin.name.endsWith(`@${pin.model.provider.name}`) && past.route?.pin !== pin.name;
  const model = findBestModel(context, namesNewHost ? hosts : sortByCache(context, hosts));
  if (!model) throw cannotServeError(context, pin.model);
  return { model, reason: explainHost(context, pin.model, model) };
}

/** The first that is suitable. Failing that, the first that is capable. */
function findBestModel(context: EligibilityContext, models: Model[]): Model | undefined {
  return models.find((one) => isSuitable(context, one)) ?? models.find((one) => isCapable(context, one));
}

/** Why a request goes to a later model of a list than its first. */
function explainHost(context: EligibilityContext, first: Model, chosen: Model): string | undefined {
  if (chosen.id === first.id) return undefined;
  const objection = explainUnsuitable(context, first);
  return objection ? `${first.id} ${objection}` : `the request stays on ${chosen.id}, which has its cache`;
}

function cannotServeError({ input, decision }: EligibilityContext, model: Model | undefined): RequestError {
  const cause = model
    ? `${model.id} ${input.requirements.findUnsupported(model)}`
    : `no tier ${input.allowedTiers ? 'of this key ' : ''}is set up`;
  const fix = decision.pin ? 'name another model' : 'configure a tier with a model that can';
  return new RequestError(400, `This request cannot be served: ${cause}. Leave that out, or ${fix}.`);
}

/** Once a pinned turn has fallen back to another model, its later steps stay there. */
function keepFallbackOfPin(context: PlanContext): ModelChoice | undefined {
  const { turn, past, fallbackDisabled } = context.input;
  const { pin } = context.decision;
  if (!pin || fallbackDisabled || turn.kind === 'human' || past.route?.pin !== pin.name) return undefined;
  const model = findLastAnswered(context);
  if (!isCapable(context, model) || model.id === pin.model.id) return undefined;
  return { model, reason: `this turn fell back to ${model.id} earlier, and stays on it` };
}

/** Undefined if it no longer serves the tier that it answered for. */
function findLastAnswered(context: PlanContext): Model | undefined {
  const { tier, model } = context.input.past.route?.answered ?? {};
  return tier && listClassModels(context, tier).find(({ id }) => id === model);
}

/** One of the tier's own models, or else one of its class, or else one of the nearest tier. */
export function findNearestModel(context: EligibilityContext, tier: Tier): ModelChoice {
  const { tiers, tierLists } = context.config.catalogue;
  const candidates = [tier, ...NEAREST_TIERS[tier]].flatMap((name) => listClassModels(context, name));
  const model = findBestModel(context, candidates);
  if (!model) {
    const permitted = candidates.find((one) => isPermitted(context, one));
    throw cannotServeError(context, permitted);
  }
  const first = tiers[tier];
  if (first && tierLists[tier]?.includes(model)) return { model, reason: explainHost(context, first, model) };
  const cause = `${explainUnsuitable(context, first)}`;
  // A tier that is missing or forbidden gives way whatever the request holds, which the settings already show.
  const substitution = isPermitted(context, first) ? { tier, from: first.id, to: model.id, cause } : undefined;
  return { model, reason: `the ${tier} tier ${cause}`, substitution };
}

function limitFable(context: PlanContext, model: Model): ModelChoice | undefined {
  const objection = model.tier === 'fable' && findObjectionToFable(context, model);
  if (!objection) return undefined;
  const lower = [...listClassModels(context, 'opus'), ...listClassModels(context, 'sonnet')];
  const other = lower.find((one) => isSuitable(context, one));
  return (
    other && {
      model: other,
      reason: `${other.tier === 'opus' ? 'Opus' : 'Sonnet'} is used instead of Fable: ${objection}`,
    }
  );
}

/**
 * Keeps the model that answered last, if one turn on `lower` would lose more in cached tokens than it saves. A move to
 * the working tier or above is always made: the rest of the session earns it back, and the profile says who works.
 */
function stayOnCachedModel(context: PlanContext, lower: Model): ModelChoice | undefined {
  const { past, requirements } = context.input;
  const { pin, alwaysMoves, workingTier } = context.decision;
  const answered = past.route?.answered;
  if (pin || alwaysMoves || !answered?.tier || !lower.tier) return undefined;
  if (TIERS.indexOf(lower.tier) <= TIERS.indexOf(workingTier)) return undefined;
  const current = findLastAnswered(context);
  const isMoveDown = TIERS.indexOf(lower.tier) > TIERS.indexOf(answered.tier);
  const isCached = past.warm[answered.model] !== undefined;
  if (!isMoveDown || !isCached || !isSuitable(context, current)) return undefined;
  // A pin on Fable lasts for one turn, and the limits on Fable apply however much it has cached.
  if (answered.tier === 'fable' && (past.route?.pin || findObjectionToFable(context, current))) return undefined;
  if (isWorthSwitching(current, lower, past, requirements.size.tokens)) return undefined;
  return {
    model: current,
    reason: `the request stays on ${current.id}: moving to ${lower.id} would lose more in cache than it saves`,
  };
}

/** A model would refuse the same history again, so it is avoided unless the person has just asked for its tier. */
function avoidEarlierRefusal(context: PlanContext, model: Model): ModelChoice | undefined {
  const { turn, past } = context.input;
  const isAskedForNow = context.decision.pin?.byPerson && turn.kind === 'human';
  if (isAskedForNow || !hasRefused(past.refused, model)) return undefined;
  const fallback = findFallback(context, model, 'refusal');
  return fallback && { model: fallback, reason: `${model.id} refused a turn that is still in the history` };
}
