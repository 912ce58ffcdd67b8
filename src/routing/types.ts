// What routing is given and what it gives back. `decideRoute` in router.ts is the function between the two.
import type { Skill, SkillLibrary } from '../../compiler/skills.ts';
import type { Config } from '../core/config.ts';
import type { Effort, Model, Tier } from '../core/model.ts';
import type { RepeatedCall, Route, RoutingHistory, Substitution } from '../core/route.ts';
import type { RoutingRule } from '../core/rule.ts';
import type { AgentTurn, Classification } from '../core/turn.ts';
import type { FailingCheck } from './escalation.ts';
import type { Pin } from './pin.ts';
import type { Requirements } from './requirements.ts';

/** The settings, rules and skills that routing works from. They are the same for every request. */
export interface Router {
  config: Config;
  /** The profile's, or those of the user's file. */
  rules: RoutingRule[];
  /** Those in the settings, which go first. */
  extraRules: RoutingRule[];
  skills: SkillLibrary;
}

/** One turn, and the past of its conversation. */
export interface RoutingInput {
  turn: AgentTurn;
  past: RoutingHistory;
  /** The request's size, and which models can take it. */
  requirements: Requirements;
  /** The model name that the client sent. It may pin a tier or a model. */
  model: string;
  /** The effort that the client asked for. */
  effort?: Effort;
  /** The client has changed its effort within the conversation, so a person chose it and it is not the agent's default. */
  isEffortChosen?: boolean;
  /** The skill that the client asked for, in the `x-tiergate-skill` header. */
  skill?: string;
  /** The client asks for JSON, so the request gets no contract. */
  wantsJson?: boolean;
  /** The client has turned off the fallbacks for errors and refusals. */
  fallbackDisabled?: boolean;
  /** The only tiers that the client may use. Without a list, it may use every model. */
  allowedTiers?: Tier[];
  /** For a subagent whose parent is known: the parent's route. */
  parentRoute?: Route;
  /** The checks that are failing for this conversation. */
  failingChecks?: FailingCheck[];
  repeatedCall?: RepeatedCall;
  /** The call that caused the current escalation has just succeeded. */
  hasCallSucceeded?: boolean;
  /** The conversation's own edits keep failing a check, so it gets the `recover` skill. */
  recovering?: boolean;
  /** The judge's classification, which replaces the classifier's. */
  verdict?: Classification;
}

/** What the rules and any pin say, before the limits are applied. */
export interface RuleDecision {
  rule: string;
  classification: Classification;
  /** Why, in words for the user. */
  reasons: string[];
  route: Route;
  /** The route that the next turn's `past` starts from. It differs from `route` only for small talk. */
  nextRoute: Route;
  /** The tier that the limits start from. */
  tier?: Tier;
  /** The tier that the rules give to ordinary work. */
  workingTier: Tier;
  /** The request moves to a lower tier even if the lost cache costs more than the move saves. */
  alwaysMoves?: boolean;
  pin?: Pin;
  /** The least effort that the person's words ask for. */
  effortInWords?: Effort;
  /** Why this request moves the conversation up a tier, if it does. */
  escalationReason?: string;
  /** The person says that the last turn's work is still wrong. */
  isComplaint: boolean;
  skill?: Skill;
  /** False if the request gets no contract at all, not even the core. */
  contract: boolean;
}

export type FallbackReason = 'refusal' | 'error' | 'budget' | 'context' | 'unavailable';

/** The model to call first, and the ones to fall back to. */
export interface ModelPlan {
  primary: Model;
  /** Set if the rule's tier does not list `primary`, and its own model could not take the request. */
  substitution?: Substitution;
  /** The same model on the other hosts that the tiers have for it. */
  listOtherHosts(model: Model): Model[];
  /** The next model to try after `model`, leaving out those whose ids are in `tried`. */
  findFallback(model: Model, reason: FallbackReason, tried?: string[]): Model | undefined;
  /** `perMessage` says whether the effort can change without the loss of the cache. By default, the catalogue says. */
  chooseEffort(model: Model, options?: { perMessage: boolean }): Effort | undefined;
}

export interface RoutingDecision extends RuleDecision {
  plan: ModelPlan;
}

/** The part of a PlanContext that decides which models can take a request. */
export interface EligibilityContext {
  config: Config;
  input: Pick<RoutingInput, 'past' | 'requirements' | 'allowedTiers'>;
  decision: Pick<RuleDecision, 'pin'>;
}

/** What the steps that make a model plan work from. */
export interface PlanContext {
  config: Config;
  input: RoutingInput;
  decision: RuleDecision;
}
