// Routing's entry points.
import { loadSkills } from '../../compiler/skills.ts';
import type { Config } from '../core/config.ts';
import type { HubRequest } from '../core/hub.ts';
import type { RouteExplanation } from '../core/public-api.ts';
import { measureRequest } from '../core/request-size.ts';
import { EMPTY_ROUTING_HISTORY } from '../core/route.ts';
import { applyRules } from './apply-rules.ts';
import { loadExtraRules, loadRules } from './load-rules.ts';
import { planModels } from './model-plan.ts';
import { readRequirements } from './requirements.ts';
import type { Router, RoutingDecision, RoutingInput } from './types.ts';

export function loadRouter(config: Config): Router {
  const skills = loadSkills(config.contracts.dirs);
  const rules = loadRules(config.routing.rules, skills, config.userHome);
  return { config, skills, rules, extraRules: loadExtraRules(config, rules, skills) };
}

/**
 * Decides the model, the effort and the skill for one turn. It is a pure function: it needs no server, store, clock or
 * network, and changes none of its arguments. It throws a RequestError if no model may take the request.
 */
export function decideRoute(router: Router, input: RoutingInput): RoutingDecision {
  const decision = applyRules(router, input);
  const { plan, reasons } = planModels({ config: router.config, input, decision });
  return Object.assign(decision, { plan, reasons: [...decision.reasons, ...reasons] });
}

export function explainDecision({ classification, skill, rule, reasons, plan }: RoutingDecision): RouteExplanation {
  return {
    intent: classification.intent,
    skill: skill?.id ?? null,
    tier: plan.primary.tier ?? null,
    model: plan.primary.id,
    effort: plan.chooseEffort(plan.primary) ?? null,
    rule,
    confidence: classification.confidence,
    reasons,
    gates: skill?.gates ?? [],
    nextSkills: skill?.next ?? [],
  };
}

type FirstMessageOptions = Pick<RoutingInput, 'verdict' | 'allowedTiers'> & { workspace?: string };

/** Routing's input for `text` as the first message of a conversation. */
export function toFirstMessage(text: string, { workspace, ...given }: FirstMessageOptions = {}): RoutingInput {
  const hub: HubRequest = { model: 'auto', messages: [{ role: 'user', content: text }] };
  return {
    turn: { kind: 'human', words: text.trim(), workspace, planMode: false, planApproved: false, edited: false },
    past: EMPTY_ROUTING_HISTORY,
    requirements: readRequirements({ hub, stream: false, dropped: [] }, measureRequest(hub)),
    model: hub.model,
    ...given,
  };
}

/** Where `text` would go as the first message of a conversation. */
export function explainRoute(router: Router, text: string, options?: FirstMessageOptions): RouteExplanation {
  return explainDecision(decideRoute(router, toFirstMessage(text, options)));
}
