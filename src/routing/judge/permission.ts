// Whether the settings let the judge see a person's words. By default, no words go to a new party.
import type { Model, Tier } from '../../core/model.ts';
import { isModelAllowed } from '../allowed-tiers.ts';
import { isUsable } from '../pin.ts';
import { findWorkingTier } from '../rules.ts';
import type { Router, RoutingDecision, RoutingInput } from '../types.ts';

/** The models that may judge, of which there are none if it is off, and in either case why, in words for the user. */
interface JudgeStatus {
  models: Model[];
  reason: string;
}

/** Unless the settings turn the judge on, only those whose provider could be sent the words anyway. */
function keepKnownParties({ config }: Router, models: Model[], recipients: Model[]): Model[] {
  if (config.routing.judge) return models;
  return models.filter((model) => recipients.some(({ provider }) => provider.name === model.provider.name));
}

function listUsable({ config }: Router, tier: Tier | undefined): Model[] {
  return (tier && config.catalogue.tierLists[tier]?.filter((model) => isUsable(config, model))) ?? [];
}

/** Preview mode counts every model as usable, so the status is the one that the keys would give. */
function getJudgeStatus(router: Router): JudgeStatus {
  if (router.config.routing.judge === false) return { models: [], reason: 'routing.judge is false' };
  const cheap = listUsable(router, 'cheap');
  if (cheap.length === 0) return { models: [], reason: 'the cheap tier is not set up' };
  const working = findWorkingTier(router.rules);
  const models = keepKnownParties(router, cheap, listUsable(router, working));
  const reason = models[0]
    ? `${models[0].id} is asked about a message when that could change its route`
    : `the cheap and ${working} tiers have different providers; routing.judge: true turns it on`;
  return { models, reason };
}

/** One line that says whether the judge is on, and why. */
export function describeJudge(router: Router): string {
  const { models, reason } = getJudgeStatus(router);
  const [model] = models;
  if (model && !model.provider.usable) return 'off: no model is called in preview mode';
  return `${model ? 'on' : 'off'}: ${reason}`;
}

/** The models that may judge this request's words. `local` is where the request goes without a verdict. */
export function listPermittedJudges(router: Router, input: RoutingInput, local: RoutingDecision): Model[] {
  if (!isModelAllowed(router.config, input.allowedTiers, 'cheap')) return [];
  const { primary } = local.plan;
  const hosts = listUsable(router, primary.tier).filter(({ baseId }) => baseId === primary.baseId);
  return keepKnownParties(router, getJudgeStatus(router).models, [primary, ...hosts]);
}
