import { loadSkills } from '../../compiler/skills.ts';
import type { RouteExplanation } from '../core/api.ts';
import type { Config } from '../core/config.ts';
import type { HubRequest } from '../core/hub.ts';
import { NO_PAST } from '../core/route.ts';
import { measure } from '../core/size.ts';
import { type Decision, dispatch, type Router, type Situation } from './dispatch.ts';
import { needsOf } from './needs.ts';
import { loadRules } from './rules.ts';
import { type Seats, seatsFor } from './seats.ts';

export function loadRouter(config: Config): Router {
  const skills = loadSkills(config.contracts.dirs);
  return { config, skills, rules: loadRules(config.routing.rules, skills) };
}

export function explain({ classification, skill, rule, reasons }: Decision, seats: Seats): RouteExplanation {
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
  given: Pick<Situation, 'verdict' | 'allowed'> = {},
): RouteExplanation {
  const hub: HubRequest = { model: 'auto', messages: [{ role: 'user', content: text }] };
  const situation: Situation = {
    turn: { kind: 'human', words: text.trim(), planMode: false, planApproved: false, edited: false },
    past: NO_PAST,
    needs: needsOf({ hub, stream: false, dropped: [] }, measure(hub)),
    model: hub.model,
    fallback: true,
    ...given,
  };
  const decision = dispatch(router, situation);
  return explain(decision, seatsFor(router.config, situation, decision));
}
