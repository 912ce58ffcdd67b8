import { loadSkills } from '../../compiler/skills.ts';
import type { Config } from '../core/config.ts';
import type { HubRequest } from '../core/hub.ts';
import type { RouteExplanation } from '../core/public-api.ts';
import { measureRequest } from '../core/request-size.ts';
import { EMPTY_ROUTING_HISTORY } from '../core/route.ts';
import { applyRules, type Router, type RoutingDecision, type RoutingInput } from './apply-rules.ts';
import { type ModelPlan, planModels } from './model-plan.ts';
import { readRequirements } from './requirements.ts';
import { loadRules } from './rules.ts';

export function loadRouter(config: Config): Router {
  const skills = loadSkills(config.contracts.dirs);
  return { config, skills, rules: loadRules(config.routing.rules, skills) };
}

export function explainDecision(
  { classification, skill, rule, reasons }: RoutingDecision,
  seats: ModelPlan,
): RouteExplanation {
  return {
    intent: classification.intent,
    skill: skill?.id ?? null,
    tier: seats.first.tier ?? null,
    model: seats.first.id,
    effort: seats.effortOn(seats.first) ?? null,
    rule,
    confidence: classification.confidence,
    reasons,
    gates: skill?.gates ?? [],
    nextSkills: skill?.next ?? [],
  };
}

/** Where `text` would go as the first message of a conversation. */
export function explainRoute(
  router: Router,
  text: string,
  given: Pick<RoutingInput, 'verdict' | 'allowed'> = {},
): RouteExplanation {
  const hub: HubRequest = { model: 'auto', messages: [{ role: 'user', content: text }] };
  const situation: RoutingInput = {
    turn: { kind: 'human', words: text.trim(), planMode: false, planApproved: false, edited: false },
    past: EMPTY_ROUTING_HISTORY,
    needs: readRequirements({ hub, stream: false, dropped: [] }, measureRequest(hub)),
    model: hub.model,
    fallback: true,
    ...given,
  };
  const decision = applyRules(router, situation);
  return explainDecision(decision, planModels(router.config, situation, decision));
}
