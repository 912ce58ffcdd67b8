// Whether a model may and can take a request. Each of the three tests includes the one before it.
import type { Model } from '../core/model.ts';
import { isModelAllowed } from './allowed-tiers.ts';
import { isUsable } from './pin.ts';
import type { EligibilityContext } from './types.ts';

/** The model is set up, and the client may use it. */
export function isPermitted({ config, input, decision }: EligibilityContext, model: Model | undefined): model is Model {
  if (!isUsable(config, model)) return false;
  const tier = model === decision.pin?.model ? decision.pin.tier : model.tier;
  return isModelAllowed(config, input.allowedTiers, tier ?? model.id);
}

/** The model supports everything that the request cannot do without. */
export function isCapable(context: EligibilityContext, model: Model | undefined): model is Model {
  return isPermitted(context, model) && !context.input.requirements.findUnsupported(model);
}

/** Nothing about the request makes another model the better choice. */
export function isSuitable(context: EligibilityContext, model: Model | undefined): model is Model {
  return isCapable(context, model) && !context.input.requirements.findDegraded(model);
}

/** Why a model is not suitable, as the end of a sentence about it. */
export function explainUnsuitable(context: EligibilityContext, model: Model | undefined): string | undefined {
  const { requirements } = context.input;
  if (!isUsable(context.config, model)) return 'is not set up';
  if (!isPermitted(context, model)) return 'is not allowed for this key';
  return requirements.findUnsupported(model) ?? requirements.findDegraded(model);
}
