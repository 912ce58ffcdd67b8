// A routing rule, as it is written. docs/reference/routing.md says what each key means.
import type { Effort, Tier } from './model.ts';
import type { AgentTurn, Difficulty, Intent } from './turn.ts';

/** The sets of rules that ship, from the dearest to the cheapest. */
export const PROFILES = ['best', 'balanced', 'thrifty'] as const;
export type Profile = (typeof PROFILES)[number];

type OneOrMore<T> = T | T[];

export interface RuleCondition {
  kind?: OneOrMore<AgentTurn['kind']>;
  intent?: OneOrMore<Intent>;
  difficulty?: OneOrMore<Difficulty>;
  text?: OneOrMore<string>;
  workspace?: OneOrMore<string>;
  confidenceAtLeast?: number;
  newTokensOver?: number;
  subagent?: boolean;
  planMode?: boolean;
  planAccepted?: boolean;
  edited?: boolean;
  statesDone?: boolean;
  needsSkill?: boolean;
  stillWrong?: boolean;
  missed?: boolean;
  escalated?: boolean;
  previousRule?: OneOrMore<string>;
  previousTier?: OneOrMore<Tier>;
}

export interface RoutingRule {
  name: string;
  when?: OneOrMore<RuleCondition>;
  tier: Tier | 'last-answered' | 'conversation' | 'escalated';
  atLeast?: Tier;
  /** `higher` is one step above the client's effort, and at least `high`. */
  effort?: Effort | 'higher';
  skill?: string;
  alwaysMoves?: boolean;
}
