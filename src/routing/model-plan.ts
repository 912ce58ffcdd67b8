// The limits on a decision: which model really takes the request, at what effort, and who stands in for it.

import type { Config } from '../core/config.ts';
import { type Effort, type Model, minEffort, TIERS, type Tier } from '../core/model.ts';
import { RequestError } from '../lib/errors.ts';
import { isModelAllowed, tierNotAllowedError } from './allowed-tiers.ts';
import type { RoutingDecision, RoutingInput } from './apply-rules.ts';
import { isUsable } from './pin.ts';
import { isWorthSwitching } from './switch-cost.ts';

/** Where to look when a tier's model cannot take the request. Fable comes late: it is spent only on judgment. */
const NEAREST_TIERS: Record<Tier, Tier[]> = {
  fable: ['opus', 'sonnet', 'cheap'],
  opus: ['sonnet', 'fable', 'cheap'],
  sonnet: ['opus', 'fable', 'cheap'],
  cheap: ['sonnet', 'opus', 'fable'],
};

/** Why a model needs another to take over. */
export type FallbackReason = 'refusal' | 'error' | 'budget' | 'context' | 'unavailable';

export interface ModelPlan {
  first: Model;
  /** Who takes over from a model. Nobody in `tried` does. */
  after(model: Model, why: FallbackReason, tried: string[]): Model | undefined;
  effortOn(model: Model): Effort | undefined;
}

/** Each limit that moves the request adds its reason to the decision. */
export function planModels(config: Config, situation: RoutingInput, decision: RoutingDecision): ModelPlan {
  const { needs, past, turn, allowed } = situation;
  const { pin, reasons } = decision;
  const { tiers } = config.catalogue;
  const isOpen = (model: Model | undefined): model is Model =>
    isUsable(config, model) &&
    isModelAllowed(config, allowed, model === pin?.model ? (pin.tier ?? model.id) : (model.tier ?? model.id));
  const canTake = (model: Model | undefined): model is Model => isOpen(model) && !needs.barred(model);
  const suits = (model: Model | undefined): model is Model => canTake(model) && !needs.unsuited(model);

  function whyNotFable(fable: Model): string | undefined {
    if (pin) {
      const inherited = turn.subagent && !pin.byPerson && (!situation.parent || situation.parent.pin === pin.name);
      return inherited ? 'a subagent does not inherit a pin on Fable' : undefined;
    }
    if (decision.route.intent === 'security') return 'Fable declines much security work';
    if (turn.subagent) return 'subagents do not run on Fable';
    const cold = needs.size.tokens - (past.warm[fable.id]?.tokens ?? 0);
    if (cold <= config.routing.fableColdTokens) return undefined;
    return (
      `Fable would read about ${cold} tokens that are not in its cache ` +
      '(open the message with tier:fable to insist, or brief it with `tiergate review`)'
    );
  }

  function nearestFit(tier: Tier): Model {
    const candidates = [tier, ...NEAREST_TIERS[tier]].map((name) => tiers[name]);
    const [wanted] = candidates;
    const found = candidates.find(suits) ?? candidates.find(canTake);
    if (!found) throw cannotTake(candidates.find(isOpen));
    if (found !== wanted) reasons.push(`the ${tier} tier ${whyNot(wanted)}`);
    return found;
  }

  function whyNot(model: Model | undefined): string | undefined {
    if (!isUsable(config, model)) return 'is not set up';
    return isOpen(model) ? (needs.barred(model) ?? needs.unsuited(model)) : 'is not allowed for this key';
  }

  function cannotTake(model: Model | undefined): RequestError {
    const why = model ? `${model.id} ${needs.barred(model)}` : `no tier ${allowed ? 'of this key ' : ''}is set up`;
    const fix = pin ? 'name another model' : 'configure a tier with a model that can';
    return new RequestError(400, `This request cannot be served: ${why}. Leave that out, or ${fix}.`);
  }

  /** The tiers that a fallback map leads to from a model, in order. */
  function chain(model: Model, why: 'refusal' | 'error'): Tier[] {
    const path: Tier[] = [];
    const map = situation.fallback ? config.fallback[why] : {};
    for (let at = model.tier && map[model.tier]; at && !path.includes(at); at = map[at]) path.push(at);
    return path;
  }

  function successors(model: Model, why: FallbackReason): Tier[] {
    if (why === 'refusal') return chain(model, why);
    if (why === 'error') return pin && !pin.tier ? [] : chain(model, why);
    if (why === 'unavailable') {
      const configured = successors(model, 'error');
      if (!model.tier || configured.length === 0) return [];
      return [...configured, ...NEAREST_TIERS[model.tier].filter((tier) => tier !== 'fable')];
    }
    if (pin || !model.tier) return [];
    if (why === 'budget') return TIERS.slice(TIERS.indexOf(model.tier) + 1);
    return NEAREST_TIERS[model.tier].filter((tier) => tier !== 'fable' && (tiers[tier]?.context ?? 0) > model.context);
  }

  const after: ModelPlan['after'] = (model, why, tried) => {
    const shunned = [model.id, ...tried, ...past.refused];
    const candidates = successors(model, why).map((tier) => tiers[tier]);
    return candidates.filter((candidate) => !shunned.includes(candidate?.id ?? '')).find(suits);
  };

  /** The model that has the conversation warm, if leaving it for this lower one would cost more than it saves. */
  function cheaperToStayOn(lower: Model): Model | undefined {
    const { tier, model: id = '' } = past.route?.answered ?? {};
    const current = tier && tiers[tier];
    if (pin || decision.alwaysMoves || !tier || !lower.tier || current?.id !== id || !past.warm[id]) return undefined;
    if (TIERS.indexOf(lower.tier) <= TIERS.indexOf(tier) || !suits(current)) return undefined;
    // A person's pin is for one turn, and Fable's limits hold however warm it is.
    if (tier === 'fable' && (past.route?.pin || whyNotFable(current))) return undefined;
    return isWorthSwitching(current, lower, past, needs.size.tokens) ? undefined : current;
  }

  function choose(): Model {
    if (pin && allowed && !isOpen(pin.model)) {
      const what = pin.tier ? `the ${pin.tier} tier` : 'the model that it named';
      throw tierNotAllowedError(allowed, what, pin.byPerson ? `Leave out tier:${pin.tier}` : 'Ask for "auto"');
    }
    if (pin && !canTake(pin.model)) throw cannotTake(pin.model);
    const { answered, pin: earlierPin } = past.route ?? {};
    const standIn = pin && turn.kind !== 'human' && earlierPin === pin.name && answered?.model !== pin.model.id;
    const stayingOn = standIn && answered?.tier && situation.fallback ? tiers[answered.tier] : undefined;
    if (canTake(stayingOn)) {
      reasons.push(`${stayingOn.id} took this turn over`);
      return stayingOn;
    }

    let model = pin?.model ?? nearestFit(decision.tier ?? 'sonnet');
    const vacated = model.tier === 'fable' && suits(tiers.opus) && whyNotFable(model);
    if (vacated && tiers.opus) {
      reasons.push(`Opus takes Fable's seat: ${vacated}`);
      model = tiers.opus;
    }
    const staying = cheaperToStayOn(model);
    if (staying) {
      reasons.push(`it stays on ${staying.id}: moving to ${model.id} would lose more in cache than it saves`);
      model = staying;
    }
    const insists = pin?.byPerson && turn.kind === 'human';
    const willing = past.refused.includes(model.id) && !insists ? after(model, 'refusal', []) : undefined;
    if (willing) reasons.push(`${model.id} refused a turn that is still in the history`);
    return willing ?? model;
  }

  function effortOn(model: Model): Effort | undefined {
    if (pin) return situation.effort;
    const { maxEffort } = config.routing;
    // No model's own default is above high, so only a lower cap has to be spelt out.
    const byDefault = minEffort(maxEffort, 'high') === 'high' ? undefined : maxEffort;
    const asked = decision.route.effort ?? situation.effort ?? byDefault;
    const wanted = asked && minEffort(asked, maxEffort);
    const warm = past.warm[model.id];
    if (!warm || warm.effort === wanted) return wanted;
    if (warm.effort && minEffort(warm.effort, maxEffort) !== warm.effort) return wanted;
    // A change throws the cached messages away. On coming back to a model, only a rule's call for more effort is worth that.
    const needsMore =
      decision.route.effort && wanted && (!warm.effort || minEffort(wanted, warm.effort) === warm.effort);
    return needsMore && past.route?.answered?.model !== model.id ? wanted : warm.effort;
  }

  const first = choose();
  const asked = decision.route.effort ?? situation.effort;
  if (asked && !pin && effortOn(first) !== asked) {
    const capped = effortOn(first) === config.routing.maxEffort && minEffort(asked, config.routing.maxEffort) !== asked;
    reasons.push(capped ? 'effort is capped by routing.maxEffort' : 'effort is kept as it was, to keep the cache');
  }
  return { first, after, effortOn };
}
