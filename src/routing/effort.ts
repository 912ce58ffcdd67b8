// The effort that a request gets on a model.
import type { Config } from '../core/config.ts';
import { EFFORTS, type Effort, type Model, minEffort } from '../core/model.ts';
import { isStrictPin } from './pin.ts';
import type { PlanContext } from './types.ts';

function isAbove(effort: Effort, other: Effort): boolean {
  return minEffort(effort, other) !== effort;
}

function raise(effort: Effort | undefined, least: Effort | undefined): Effort | undefined {
  return effort && least && isAbove(effort, least) ? effort : (least ?? effort);
}

/** Some agents send `high` by default, so a fixed `high` would give hard work no more than a typo gets. */
export function findHigherEffort({ routing }: Config, clientEffort: Effort = 'medium'): Effort {
  const next = EFFORTS[EFFORTS.indexOf(minEffort(clientEffort, routing.maxEffort)) + 1] ?? 'max';
  return isAbove(next, 'high') ? next : 'high';
}

function isPersonsChoice({ input, decision }: PlanContext): boolean {
  return Boolean(input.isEffortChosen || decision.effortInWords);
}

/** A person's choice outranks the rule's, and the rule's outranks the agent's default. */
function findAskedEffort({ input, decision }: PlanContext): Effort | undefined {
  const keepsClientEffort = input.isEffortChosen || isStrictPin(decision.pin);
  return keepsClientEffort ? input.effort : (decision.route.effort ?? input.effort);
}

function findWantedEffort(context: PlanContext): Effort | undefined {
  const { config, input, decision } = context;
  const { maxEffort, maxChosenEffort } = config.routing;
  const isChosen = input.isEffortChosen || decision.route.effort !== undefined;
  const limit = isStrictPin(decision.pin) ? 'max' : isChosen ? maxChosenEffort : maxEffort;
  // No model's default effort is above high, so the limit has to be sent only if it is lower than that.
  const asked = findAskedEffort(context) ?? (isAbove('high', limit) ? limit : undefined);
  const inWords = decision.effortInWords && minEffort(decision.effortInWords, maxChosenEffort);
  return raise(asked && minEffort(asked, limit), inWords);
}

/** Without `perMessage`, the effort is set for the whole request, and a change of it invalidates the prompt cache. */
export function chooseEffort(
  context: PlanContext,
  model: Model,
  perMessage = model.effortMessages,
): Effort | undefined {
  const { config, input, decision } = context;
  const wanted = findWantedEffort(context);
  const cache = input.past.warm[model.id];
  if (perMessage || !cache || isPersonsChoice(context) || isStrictPin(decision.pin)) return wanted;
  if (cache.effort && isAbove(cache.effort, config.routing.maxEffort)) return wanted;
  // A rule's effort is worth the cache only when it is higher, and the conversation comes back from another model.
  const ruleAsksForMore = decision.route.effort && wanted && (!cache.effort || isAbove(wanted, cache.effort));
  const comesBack = input.past.route?.answered?.model !== model.id;
  return ruleAsksForMore && comesBack ? wanted : cache.effort;
}

/** Why the effort is not simply the rule's or the client's. */
export function explainEffort(context: PlanContext, model: Model): string | undefined {
  const { input, decision } = context;
  const asked = raise(findAskedEffort(context), decision.effortInWords);
  if (!asked) return undefined;
  const wanted = findWantedEffort(context);
  if (chooseEffort(context, model) !== wanted) {
    return 'effort is left unchanged, because a change would invalidate the prompt cache';
  }
  if (asked !== wanted) return 'effort is capped by routing.maxEffort';
  if (decision.effortInWords) return 'the message asks for more thought';
  return input.isEffortChosen ? 'the client has changed its effort in this conversation' : undefined;
}
