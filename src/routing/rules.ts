// Whether a routing rule matches a request.
import { type Effort, isTier, type Tier } from '../core/model.ts';
import type { RoutingRule, RuleCondition } from '../core/rule.ts';
import type { AgentTurn, Difficulty, Intent } from '../core/turn.ts';
import { hasPhrase, isInWorkspace } from './patterns.ts';

/** For a rules file in which nothing matches. */
export const DEFAULT_RULE = { name: 'default', tier: 'sonnet' } as const satisfies RoutingRule;

/** What a rule can ask about a request. The names are those of a rules file's conditions. */
export interface RuleFacts {
  kind: AgentTurn['kind'];
  /** Absent when the classifier is unsure. */
  intent?: Intent;
  difficulty: Difficulty;
  /** What the person wrote. It is empty for a subagent's request and for housekeeping. */
  text: string;
  workspace?: string;
  confidence: number;
  newTokens: number;
  subagent: boolean;
  planMode: boolean;
  planAccepted: boolean;
  edited: boolean;
  statesDone: boolean;
  needsSkill: boolean;
  stillWrong: boolean;
  /** This request escalates the conversation by one tier. */
  missed: boolean;
  /** The conversation was escalated, now or earlier, and still is. */
  escalated: boolean;
  escalatedTier?: Tier;
  /** What a rule's `effort: higher` comes to. */
  higherEffort: Effort;
  previousRule?: string;
  previousTier?: Tier;
}

export function listConditions({ when = {} }: RoutingRule): RuleCondition[] {
  return Array.isArray(when) ? when : [when];
}

/** Every key of a condition must hold. Of a list of values, one is enough. */
export function matchesCondition(condition: RuleCondition, facts: RuleFacts): boolean {
  for (const fact in condition) {
    const wanted: unknown = condition[fact as keyof RuleCondition];
    if (wanted === undefined) continue;
    const matches = (value: unknown) => matchesFact(fact, value, facts);
    if (!(Array.isArray(wanted) ? wanted.some(matches) : matches(wanted))) return false;
  }
  return true;
}

function matchesFact(fact: string, wanted: unknown, facts: RuleFacts): boolean {
  switch (fact) {
    case 'confidenceAtLeast':
      return facts.confidence >= Number(wanted);
    case 'newTokensOver':
      return facts.newTokens > Number(wanted);
    case 'text':
      return hasPhrase(facts.text, String(wanted));
    case 'workspace':
      return facts.workspace !== undefined && isInWorkspace(facts.workspace, String(wanted));
    default:
      return wanted === facts[fact as keyof RuleFacts];
  }
}

/** Of a list of conditions, one is enough. */
export function matchesRule(rule: RoutingRule, facts: RuleFacts): boolean {
  return listConditions(rule).some((condition) => matchesCondition(condition, facts));
}

/** The tier that ordinary work gets: that of the first rule with no condition. */
export function findWorkingTier(rules: RoutingRule[]): Tier {
  const tier = rules.find((rule) => !rule.when && isTier(rule.tier))?.tier;
  return isTier(tier) ? tier : DEFAULT_RULE.tier;
}
