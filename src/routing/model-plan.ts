// The second half of a routing decision: the limits that turn the rule's tier into the model that is called first.

import { type Model, TIERS, type Tier } from '../core/model.ts';
import type { RoutingHistory } from '../core/route.ts';
import { RequestError } from '../lib/errors.ts';
import { tierNotAllowedError } from './allowed-tiers.ts';
import { chooseEffort, explainEffort } from './effort.ts';
import { explainUnsuitable, isCapable, isPermitted, isSuitable } from './eligibility.ts';
import { findFallback, NEAREST_TIERS } from './fallback-order.ts';
import { isWorthSwitching } from './switch-cost.ts';
import type { ModelPlan, PlanContext } from './types.ts';

interface ModelChoice {
  model: Model;
  /** Set if this is not the model that was asked for. */
  reason?: string;
}

/** Above this, what has come since the last answer is a mass of material to read, and not a matter to decide. */
const MAX_NEW_TOKENS_ON_FABLE = 50_000;

/** In order. Each sees the model chosen so far, and returns another if that one should not be used. */
const LIMITS = [limitFable, stayOnCachedModel, avoidEarlierRefusal];

/** `reasons` has one entry for each limit that changed the model or the effort. */
export function planModels(context: PlanContext): { plan: ModelPlan; reasons: string[] } {
  checkPin(context);
  const { model: primary, reasons } = choosePrimary(context);
  const plan: ModelPlan = {
    primary,
    findFallback: (model, reason, tried) => findFallback(context, model, reason, tried),
    chooseEffort: (model, options) => chooseEffort(context, model, options?.perMessage),
  };
  return { plan, reasons: [...reasons, explainEffort(context, primary)].filter((reason) => reason !== undefined) };
}

function choosePrimary(context: PlanContext): { model: Model; reasons: (string | undefined)[] } {
  const kept = keepFallbackOfPin(context);
  if (kept) return { model: kept.model, reasons: [kept.reason] };

  const { pin, workingTier, tier = workingTier } = context.decision;
  let choice: ModelChoice = pin ? { model: pin.model } : findNearestModel(context, tier);
  const reasons = [choice.reason];
  for (const limit of LIMITS) {
    const changed = limit(context, choice.model);
    if (!changed) continue;
    choice = changed;
    reasons.push(changed.reason);
  }
  return { model: choice.model, reasons };
}

/** A pinned model that cannot be used is an error, where a routed request would go to another tier. */
function checkPin(context: PlanContext): void {
  const { pin } = context.decision;
  const { allowedTiers } = context.input;
  if (!pin) return;
  if (allowedTiers && !isPermitted(context, pin.model)) {
    const what = pin.tier ? `the ${pin.tier} tier` : 'the model that it named';
    throw tierNotAllowedError(allowedTiers, what, pin.byPerson ? `Leave out tier:${pin.tier}` : 'Ask for "auto"');
  }
  if (!isCapable(context, pin.model)) throw cannotServeError(context, pin.model);
}

function cannotServeError({ input, decision }: PlanContext, model: Model | undefined): RequestError {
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
  const { answered } = past.route;
  if (!answered?.tier || answered.model === pin.model.id) return undefined;
  const model = context.config.catalogue.tiers[answered.tier];
  if (!isCapable(context, model)) return undefined;
  return { model, reason: `this turn fell back to ${model.id} earlier, and stays on it` };
}

/** The tier's own model if it is suitable, or else the nearest that is. Failing that, the nearest that is capable. */
function findNearestModel(context: PlanContext, tier: Tier): ModelChoice {
  const { tiers } = context.config.catalogue;
  const candidates = [tier, ...NEAREST_TIERS[tier]].map((name) => tiers[name]);
  const model = candidates.find((one) => isSuitable(context, one)) ?? candidates.find((one) => isCapable(context, one));
  if (!model) {
    const permitted = candidates.find((one) => isPermitted(context, one));
    throw cannotServeError(context, permitted);
  }
  if (model === tiers[tier]) return { model };
  return { model, reason: `the ${tier} tier ${explainUnsuitable(context, tiers[tier])}` };
}

function limitFable(context: PlanContext, model: Model): ModelChoice | undefined {
  const objection = model.tier === 'fable' && findObjectionToFable(context, model);
  if (!objection) return undefined;
  const { opus, sonnet } = context.config.catalogue.tiers;
  const other = [opus, sonnet].find((one) => isSuitable(context, one));
  return (
    other && { model: other, reason: `${other === opus ? 'Opus' : 'Sonnet'} is used instead of Fable: ${objection}` }
  );
}

function findObjectionToFable({ config, input, decision }: PlanContext, fable: Model): string | undefined {
  const { turn, past, parentRoute, requirements } = input;
  const { pin } = decision;
  if (pin) {
    const isInherited = turn.subagent && !pin.byPerson && (!parentRoute || parentRoute.pin === pin.name);
    return isInherited ? 'a subagent does not inherit a pin on Fable' : undefined;
  }
  if (decision.route.intent === 'security') return 'Fable often refuses security work';
  if (turn.subagent) return 'subagents do not run on Fable';
  const { tokens, newTokens } = requirements.size;
  const ways = '(open the message with tier:fable to use it anyway, or send it a summary with `tiergate review`)';
  if (newTokens > MAX_NEW_TOKENS_ON_FABLE) return `the request brings about ${newTokens} new tokens to read ${ways}`;
  const uncachedTokens = countUncachedTokens(fable, past, tokens);
  if (uncachedTokens <= config.routing.fableColdTokens) return undefined;
  return `Fable would read about ${uncachedTokens} tokens that are not in its cache ${ways}`;
}

/** An estimate from bytes can be far off either way, so the part that a provider has counted is scaled to its count. */
function countUncachedTokens(model: Model, { warm, promptCount }: RoutingHistory, tokens: number): number {
  const cached = warm[model.id]?.tokens ?? 0;
  if (!promptCount) return tokens - cached;
  const { estimated, counted } = promptCount;
  const known = Math.max(0, Math.min(tokens, estimated) - cached);
  return Math.round(tokens - cached - known + (known * counted) / estimated);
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
  const current = context.config.catalogue.tiers[answered.tier];
  const isMoveDown = TIERS.indexOf(lower.tier) > TIERS.indexOf(answered.tier);
  const isCached = current?.id === answered.model && past.warm[answered.model] !== undefined;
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
  if (isAskedForNow || !past.refused.includes(model.id)) return undefined;
  const fallback = findFallback(context, model, 'refusal');
  return fallback && { model: fallback, reason: `${model.id} refused a turn that is still in the history` };
}
