// Finds the rule that a request falls under, among the extra rules and then the profile's.
import { findGeneralSkill, findSkill, type SkillLibrary } from '../../compiler/skills.ts';
import { isTier, TIERS } from '../core/model.ts';
import type { Route } from '../core/route.ts';
import type { RoutingRule, RuleCondition } from '../core/rule.ts';
import { DEFAULT_RULE, listConditions, matchesCondition, matchesRule, type RuleFacts } from './rules.ts';
import type { Router } from './types.ts';

export interface RuleMatch {
  rule: RoutingRule;
  route: Route;
}

/** For the steps of a turn whose tier an extra rule chose. A handover would undo that choice. */
const STAY: RoutingRule = { name: 'tool-loop', tier: 'last-answered' };

export function findMatch({ rules, extraRules, skills }: Router, facts: RuleFacts, previous?: Route): RuleMatch {
  function findAmong(candidates: RoutingRule[], matches: typeof matchesRule): RuleMatch | undefined {
    for (const rule of candidates) {
      const route = matches(rule, facts) && buildRoute(rule, facts, previous, skills);
      if (route) return { rule, route };
    }
    return undefined;
  }

  const isOnExtra = facts.kind === 'step' && extraRules.some(({ name }) => name === previous?.rule);
  // An extra rule that chose Fable asked for a decision, which is handed over even if Opus stood in.
  const isDecision = isOnExtra && previous?.tier === 'fable';
  const stays = isOnExtra && !isDecision && !facts.missed && !facts.planAccepted;
  const usual = findAmong([...(stays ? [STAY] : rules), DEFAULT_RULE], (rule) =>
    matchesRule(rule, isDecision ? { ...facts, previousTier: 'fable' } : facts),
  );
  if (!usual) throw new Error('The default rule matches every request.');
  const extra = findAmong(extraRules, matchesExtraRule);
  if (!extra) return usual;
  // The profile knows what kind of work this is, as in plan mode or a follow-up. An extra rule says where it goes.
  const { intent, skill } = extra.rule.skill ? extra.route : usual.route;
  return { rule: extra.rule, route: { ...extra.route, intent, skill } };
}

/** An extra rule corrects the tier at the start of a turn. It takes other requests only if it asks about them. */
function matchesExtraRule(rule: RoutingRule, facts: RuleFacts): boolean {
  const { escalatedTier } = facts;
  const undoesEscalation =
    escalatedTier !== undefined && !(isTier(rule.tier) && TIERS.indexOf(rule.tier) < TIERS.indexOf(escalatedTier));
  const undoesHandover = facts.planAccepted && rule.tier === 'fable';
  // The words that asked for a plan are still the latest when the agent reports that it was accepted.
  const current = facts.planAccepted ? { ...facts, intent: 'execute' as const } : facts;
  return listConditions(rule).some(
    (condition) =>
      coversKind(condition, facts) &&
      (!undoesEscalation || condition.missed || condition.escalated) &&
      (!undoesHandover || condition.planAccepted) &&
      matchesCondition(condition, current),
  );
}

function coversKind({ kind, edited, missed }: RuleCondition, facts: RuleFacts): boolean {
  if (kind || facts.kind === 'human') return true;
  // A step with no previous rule is the first that is seen of its conversation.
  return facts.kind === 'step' && Boolean(edited || missed || facts.planAccepted || !facts.previousRule);
}

/** Undefined if the rule refers to a past that the conversation does not have. */
function buildRoute(
  rule: RoutingRule,
  facts: RuleFacts,
  previous: Route | undefined,
  skills: SkillLibrary,
): Route | undefined {
  const named = rule.skill === undefined ? undefined : findSkill(skills, rule.skill);
  const intent = named?.intent ?? facts.intent ?? 'execute';
  const skill = named ?? (facts.intent && findGeneralSkill(skills, facts.intent));
  const effort = rule.effort === 'higher' ? facts.higherEffort : rule.effort;
  const fresh: Route = { rule: rule.name, intent, skill: skill?.id, effort };

  let route: Route | undefined;
  if (isTier(rule.tier)) route = { tier: rule.tier, ...fresh };
  else if (previous && (rule.tier !== 'escalated' || facts.escalated)) {
    const kept = { ...previous, pin: undefined, answered: undefined, effort: effort ?? previous.effort };
    route = named ? { ...kept, intent, skill: named.id } : kept;
  }
  const isTooLow = rule.atLeast && (!route?.tier || TIERS.indexOf(route.tier) > TIERS.indexOf(rule.atLeast));
  return isTooLow ? { ...fresh, skill: route?.skill ?? fresh.skill, tier: rule.atLeast } : route;
}
