// The effort that a request gets on a model.
import { type Effort, type Model, minEffort } from '../core/model.ts';
import type { PlanContext } from './types.ts';

function isAbove(effort: Effort, other: Effort): boolean {
  return minEffort(effort, other) !== effort;
}

export function chooseEffort({ config, input, decision }: PlanContext, model: Model): Effort | undefined {
  if (decision.pin) return input.effort;
  const { maxEffort } = config.routing;
  // No model's default effort is above high, so the cap has to be sent only if it is lower than that.
  const asked = decision.route.effort ?? input.effort ?? (isAbove('high', maxEffort) ? maxEffort : undefined);
  const wanted = asked && minEffort(asked, maxEffort);

  const cache = input.past.warm[model.id];
  if (!cache || cache.effort === wanted || (cache.effort && isAbove(cache.effort, maxEffort))) return wanted;
  // A change of effort invalidates the model's prompt cache. That is worth it only when the conversation comes back
  // from another model and a rule asks for more effort.
  const ruleAsksForMore = decision.route.effort && wanted && (!cache.effort || isAbove(wanted, cache.effort));
  const comesBack = input.past.route?.answered?.model !== model.id;
  return ruleAsksForMore && comesBack ? wanted : cache.effort;
}

/** Why the effort is not the one that was asked for, if it is not. */
export function explainEffort(context: PlanContext, model: Model): string | undefined {
  const asked = context.decision.route.effort ?? context.input.effort;
  const chosen = chooseEffort(context, model);
  if (!asked || context.decision.pin || chosen === asked) return undefined;
  const { maxEffort } = context.config.routing;
  return chosen === maxEffort && isAbove(asked, maxEffort)
    ? 'effort is capped by routing.maxEffort'
    : 'effort is left unchanged, because a change would invalidate the prompt cache';
}
