// Whether the settings let the judge see a person's words. By default, no words go to a new party.
import type { Model } from '../../core/model.ts';
import { isModelAllowed } from '../allowed-tiers.ts';
import { isUsable } from '../pin.ts';
import { findWorkingTier } from '../rules.ts';
import type { Router, RoutingDecision, RoutingInput } from '../types.ts';

/** The judge's model if it is on, and in either case why, in words for the user. */
interface JudgeStatus {
  model?: Model;
  reason: string;
}

/** Preview mode counts every model as usable, so the status is the one that the keys would give. */
function getJudgeStatus(router: Router): JudgeStatus {
  const { config } = router;
  const { tiers } = config.catalogue;
  if (config.routing.judge === false) return { reason: 'routing.judge is false' };
  if (!isUsable(config, tiers.cheap)) return { reason: 'the cheap tier is not set up' };
  const working = findWorkingTier(router.rules);
  if (!config.routing.judge && tiers[working]?.provider.name !== tiers.cheap.provider.name) {
    return { reason: `the cheap and ${working} tiers have different providers; routing.judge: true turns it on` };
  }
  return { model: tiers.cheap, reason: `${tiers.cheap.id} is asked about a message when that could change its route` };
}

/** One line that says whether the judge is on, and why. */
export function describeJudge(router: Router): string {
  const { model, reason } = getJudgeStatus(router);
  if (model && !model.provider.usable) return 'off: no model is called in preview mode';
  return `${model ? 'on' : 'off'}: ${reason}`;
}

/** Whether the judge may see this request's words. `local` is where the request goes without a verdict. */
export function mayAskJudge(router: Router, input: RoutingInput, local: RoutingDecision): boolean {
  const { model } = getJudgeStatus(router);
  if (!model || !isModelAllowed(router.config, input.allowedTiers, 'cheap')) return false;
  return router.config.routing.judge === true || local.plan.primary.provider.name === model.provider.name;
}
