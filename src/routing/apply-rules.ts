// Which rule a request falls under, and so its tier, effort and skill. seats.ts then applies the limits.

import { findGeneralSkill, findSkill, type Skill, type SkillLibrary } from '../../compiler/skills.ts';
import { findSpecialist } from '../../compiler/specialists.ts';
import type { Config } from '../core/config.ts';
import { type Effort, isTier, TIERS, type Tier } from '../core/model.ts';
import type { Route, RoutingHistory } from '../core/route.ts';
import { type AgentTurn, type Classification, MIN_CONFIDENCE } from '../core/turn.ts';
import { RequestError } from '../lib/errors.ts';
import { memoizeByText } from '../lib/memoize-text.ts';
import { classify } from './classifier/classify.ts';
import { acceptsPlan, extractProse, needsSkill, readOverrides, statesDone } from './cues.ts';
import { type EscalationUpdate, type FailingCheck, updateEscalation } from './escalation.ts';
import { findClientPin, type Pin, pinTier } from './pin.ts';
import type { Requirements } from './requirements.ts';
import { matchesRule, type RoutingRule, type RuleFacts } from './rules.ts';

export interface Router {
  config: Config;
  rules: RoutingRule[];
  skills: SkillLibrary;
}

export interface RoutingInput {
  turn: AgentTurn;
  past: RoutingHistory;
  needs: Requirements;
  /** The client's model name and effort. */
  model: string;
  effort?: Effort;
  /** The `x-tiergate-skill` header. */
  skill?: string;
  /** The conversation's own edits keep failing a check. */
  recovering?: boolean;
  /** The checks that are failing for this conversation. */
  misses?: FailingCheck[];
  /** The judge's reading, in place of the classifier's. */
  verdict?: Classification;
  /** The client asks for JSON. */
  structured?: boolean;
  /** False when the client turned fallbacks off. */
  fallback: boolean;
  /** The tiers that the client's key may use, if not every model. */
  allowed?: Tier[];
  /** For a subagent whose parent we know: the parent's route. */
  parent?: Route;
}

export interface RoutingDecision {
  rule: string;
  classification: Classification;
  reasons: string[];
  route: Route;
  /** The route to remember instead, when this turn is only an aside. */
  resumes?: Route;
  /** The tier that the limits start from. */
  tier?: Tier;
  /** It moves down even when that costs more than it saves. */
  alwaysMoves?: boolean;
  pin?: Pin;
  skill?: Skill;
  /** False when no contract is wanted at all, not even the core. */
  contract: boolean;
}

/** Every step of a turn comes with the same words. */
const classifyMemoized = memoizeByText(classify);

/** For a rules file in which nothing matches. */
const DEFAULT_RULE: RoutingRule = { name: 'default', tier: 'sonnet' };

function collectFacts(
  { turn, past, needs }: RoutingInput,
  words: string,
  { intent, confidence }: Classification,
  progress: EscalationUpdate,
): RuleFacts {
  const sure = confidence >= MIN_CONFIDENCE;
  const human = turn.kind === 'human';
  const answersPlan = human && past.route?.intent === 'plan';
  return {
    kind: turn.kind,
    intent: sure ? intent : undefined,
    confidence,
    newTokens: needs.size.newTokens,
    subagent: turn.subagent !== undefined,
    planMode: turn.planMode,
    planAccepted:
      turn.planApproved || (answersPlan && !turn.planMode && (acceptsPlan(words) || (sure && intent === 'execute'))),
    edited: !human && turn.edited,
    statesDone: statesDone(words),
    needsSkill: needsSkill(words),
    stillWrong: progress.complains,
    missed: progress.moved !== undefined,
    escalated: progress.struggle.tier !== undefined,
    previousRule: past.route?.rule,
    // A pinned tier says nothing about the kind of work.
    previousTier: past.route?.pin ? undefined : past.route?.answered?.tier,
  };
}

/** Undefined when the rule refers to a past that the conversation does not have. */
function buildRoute(
  rule: RoutingRule,
  facts: RuleFacts,
  previous: Route | undefined,
  skills: SkillLibrary,
): Route | undefined {
  const named = rule.skill === undefined ? undefined : findSkill(skills, rule.skill);
  const intent = named?.intent ?? facts.intent ?? 'execute';
  const skill = named ?? (facts.intent && findGeneralSkill(skills, facts.intent));
  const fresh: Route = { rule: rule.name, intent, skill: skill?.id, effort: rule.effort };

  let route: Route | undefined;
  if (isTier(rule.tier)) route = { ...fresh, tier: rule.tier };
  else if (previous && (rule.tier !== 'escalated' || facts.escalated)) {
    const kept = { ...previous, pin: undefined, answered: undefined, effort: rule.effort ?? previous.effort };
    route = named ? { ...kept, intent, skill: named.id } : kept;
  }
  const tooLow = rule.atLeast && (!route?.tier || TIERS.indexOf(route.tier) > TIERS.indexOf(rule.atLeast));
  return tooLow ? { ...fresh, skill: route?.skill ?? fresh.skill, tier: rule.atLeast } : route;
}

function findFirstMatch(
  { rules, skills }: Router,
  facts: RuleFacts,
  previous: Route | undefined,
): [RoutingRule, Route] {
  for (const rule of [...rules, DEFAULT_RULE]) {
    const route = matchesRule(rule, facts) && buildRoute(rule, facts, previous, skills);
    if (route) return [rule, route];
  }
  throw new Error('The last rule matches every request.');
}

function resolveTier(
  rule: RoutingRule,
  route: Route,
  previous: Route | undefined,
  progress: EscalationUpdate,
): { tier?: Tier; reason?: string } {
  if (rule.tier === 'escalated') {
    return { tier: progress.struggle.tier, reason: progress.moved ?? 'the work that it moved up for goes on' };
  }
  if (rule.tier !== 'last-answered') return { tier: route.tier };
  if (progress.ended) return { tier: route.tier, reason: 'the check that it moved up for has passed' };
  return { tier: previous?.answered?.tier ?? route.tier, reason: 'it stays with the model that answered last' };
}

/** A person's word that names no skill may be meant otherwise, so only the header is held to the list. */
function findSkillOverride(skills: SkillLibrary, header?: string, typed?: string): Skill | 'none' | undefined {
  const [fromPerson, fromHeader] = [typed, header].map((name) =>
    name?.toLowerCase() === 'none' ? 'none' : name ? findSkill(skills, name) : undefined,
  );
  if (header && !fromHeader) {
    const known = [...skills.skills.keys()].join(', ');
    throw new RequestError(400, `The x-tiergate-skill header names no skill. Use "none" or one of ${known}.`);
  }
  return fromPerson ?? fromHeader;
}

export function applyRules(router: Router, situation: RoutingInput): RoutingDecision {
  const { config, skills } = router;
  const { turn, past } = situation;
  const housekeeping = turn.kind === 'side' || turn.kind === 'compaction';
  const typed = readOverrides(housekeeping ? '' : turn.words);
  const classification = situation.verdict ?? (turn.kind === 'step' ? classifyMemoized : classify)(typed.rest);
  const progress = updateEscalation(past.route, {
    human: turn.kind === 'human',
    words: typed.rest,
    intent: classification.confidence >= MIN_CONFIDENCE ? classification.intent : undefined,
    misses: situation.misses ?? [],
  });
  const facts = collectFacts(situation, typed.rest, classification, progress);
  const [rule, route] = findFirstMatch(router, facts, past.route);
  route.struggle = progress.struggle;
  if (progress.ended && rule.tier === 'last-answered') route.effort = undefined;

  const reasons = turn.kind === 'human' || !past.route ? [...classification.reasons] : [];
  if (turn.planMode) reasons.push('the agent is in its plan mode');
  if (facts.planAccepted) reasons.push('the plan was accepted');
  if (facts.edited && isTier(rule.tier)) reasons.push('the turn has begun to edit files');

  const override = findSkillOverride(skills, situation.skill, typed.skill);
  if (!override && (turn.kind === 'human' || !past.route)) {
    const specialist = findSpecialist(skills, extractProse(typed.rest), {
      intent: facts.intent,
      ruleSkill: rule.skill,
      sameTier: (intent) => findFirstMatch(router, { ...facts, intent }, past.route)[1].tier === route.tier,
    });
    if (specialist) {
      route.skill = specialist.skill.id;
      reasons.push(specialist.reason);
    }
  }
  if (typed.skill && !override) reasons.push('the skill that the message names is not known');
  if (override) route.skill = override === 'none' ? undefined : override.id;
  const wanted = override ? override !== 'none' : route.intent !== 'chat' || route.skill !== undefined;
  const contract = wanted && config.contracts.enabled && !housekeeping && !situation.structured;
  // Recovery is no part of the route, so that the turn's own skill comes back when it ends.
  const inForce = situation.recovering && !override ? 'recover' : route.skill;
  const skill = contract && inForce ? findSkill(skills, inForce) : undefined;
  const decision = { classification, reasons, skill, contract };

  const keepsNames = Object.keys(config.catalogue.tiers).length === 0;
  const pin =
    typed.tier && !keepsNames
      ? pinTier(config, typed.tier, `the message opens with tier:${typed.tier}`)
      : findClientPin(config, situation.model);
  if (pin) {
    reasons.unshift(pin.reason);
    // The route stays the rule's own, so that a pin ends with its turn.
    return {
      ...decision,
      rule: 'pinned',
      route: { ...route, pin: pin.name },
      pin: { ...pin, byPerson: Boolean(typed.tier) },
      tier: pin.model.tier,
    };
  }
  const { tier, reason } = resolveTier(rule, route, past.route, progress);
  if (reason) reasons.push(reason);
  // Small talk leaves the work where it was, for the next turn to take up.
  const aside = route.intent === 'chat' && !housekeeping && past.route;
  const resumes = aside ? { ...aside, struggle: progress.struggle, pin: undefined, answered: undefined } : undefined;
  return { ...decision, rule: rule.name, route, resumes, tier, alwaysMoves: rule.alwaysMoves };
}

/** Whether another reading of the words could change where the request goes. */
export function isUnsure({ classification, pin, alwaysMoves }: RoutingDecision): boolean {
  return classification.confidence < MIN_CONFIDENCE && !pin && !alwaysMoves;
}
