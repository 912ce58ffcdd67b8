// The first half of a routing decision: the rule that a turn falls under, and so its tier, effort and skill.
// model-plan.ts then applies the limits.

import { findSkill, type Skill, type SkillLibrary } from '../../compiler/skills.ts';
import { findSpecialist } from '../../compiler/specialists.ts';
import type { Config } from '../core/config.ts';
import { type Effort, isTier, type Tier } from '../core/model.ts';
import type { Route } from '../core/route.ts';
import type { RoutingRule } from '../core/rule.ts';
import { type AgentTurn, type Classification, type Intent, MIN_CONFIDENCE } from '../core/turn.ts';
import { RequestError } from '../lib/errors.ts';
import { memoizeByText } from '../lib/memoize-text.ts';
import { withFields } from '../lib/objects.ts';
import { classify } from './classifier/classify.ts';
import { correctIntent, findCorrections } from './correct-intent.ts';
import { acceptsPlan, extractProse, needsSkill, readOverrides, statesDone, type TypedOverrides } from './cues.ts';
import { findHigherEffort } from './effort.ts';
import { type EscalationUpdate, updateEscalation } from './escalation.ts';
import { findMatch, type RuleMatch } from './find-match.ts';
import { findClientPin, type Pin, pinTier, pinWishedTier } from './pin.ts';
import { readPlainRequest } from './plain-words.ts';
import { findWorkingTier, type RuleFacts } from './rules.ts';
import type { Router, RoutingInput, RuleDecision } from './types.ts';

/** Every step of a turn comes with the same words, so they are read only once. */
const readWords = memoizeByText((words) => ({
  classification: classify(words),
  corrections: findCorrections(words),
  statesDone: statesDone(words),
  needsSkill: needsSkill(words),
  plainRequest: readPlainRequest(words),
}));

/** All that is worked out about a turn before any rule is looked at. */
interface TurnAnalysis {
  typed: TypedOverrides;
  classification: Classification;
  escalation: EscalationUpdate;
  facts: RuleFacts;
}

export function applyRules(router: Router, input: RoutingInput): RuleDecision {
  const analysis = analyzeTurn(router.config, input);
  const { classification, escalation, facts, typed } = analysis;
  const match = findMatch(router, facts, input.past.route);
  const { rule } = match;
  const { skill, contract, routeSkill, reasons: skillReasons } = chooseSkill(router, input, analysis, match);
  // The higher effort was for the escalation, so it ends with it.
  const effort = escalation.ended && !rule.effort ? undefined : match.route.effort;
  const route: Route = withFields(match.route, { effort, skill: routeSkill, struggle: escalation.state });
  const reasons = [...explainMatch(input, analysis, rule), ...skillReasons];
  const { pin, refusal, effortInWords } = readAsked(router.config, input, typed);
  if (refusal) reasons.push(refusal);
  const workingTier = findWorkingTier(router.rules);
  const common = { classification, skill, contract, effortInWords, workingTier, isComplaint: escalation.isComplaint };

  if (pin) {
    // The route keeps the rule's own tier, so that the conversation goes back to it when the pin ends.
    const pinned = { ...route, pin: pin.name };
    const { tier } = pin.model;
    return {
      ...common,
      rule: 'pinned',
      reasons: [pin.reason, ...reasons],
      route: pinned,
      nextRoute: pinned,
      tier,
      pin,
    };
  }
  const { tier, reason } = resolveTier(match, input.past.route, escalation);
  if (reason) reasons.push(reason);
  const nextRoute = chooseNextRoute(input, route);
  // In Node 20, a spread is many times slower when new fields follow it, and `replay` comes here for every request.
  return {
    rule: rule.name,
    reasons,
    route,
    nextRoute,
    tier,
    alwaysMoves: rule.alwaysMoves,
    escalationReason: escalation.reason,
    ...common,
  };
}

/** A request that the agent makes for itself, such as for a title or a summary. */
function isHousekeeping({ kind }: AgentTurn): boolean {
  return kind === 'side' || kind === 'compaction';
}

/** Whether the words decide the work. In a later step, the conversation's route already reflects them. */
function startsWork({ turn, past }: RoutingInput): boolean {
  return turn.kind === 'human' || !past.route;
}

function analyzeTurn(config: Config, input: RoutingInput): TurnAnalysis {
  const { turn, past, requirements, failingChecks = [], repeatedCall, hasCallSucceeded } = input;
  const typed = readOverrides(isHousekeeping(turn) ? '' : turn.words);
  const words = typed.rest;
  const read = readWords(words);
  const classification = correctIntent(read.corrections, input.verdict ?? read.classification);
  const intent = classification.confidence >= MIN_CONFIDENCE ? classification.intent : undefined;
  const isHuman = turn.kind === 'human';
  const escalation = updateEscalation(past.route, {
    isHuman,
    words,
    intent,
    failingChecks,
    repeatedCall,
    hasCallSucceeded,
  });
  const facts: RuleFacts = {
    kind: turn.kind,
    intent,
    difficulty: classification.difficulty ?? 'normal',
    text: turn.subagent === undefined ? words : '',
    workspace: turn.workspace,
    confidence: classification.confidence,
    newTokens: requirements.size.newTokens,
    subagent: turn.subagent !== undefined,
    planMode: turn.planMode,
    planAccepted: turn.planApproved || acceptsDecision(input, words, intent),
    edited: !isHuman && turn.edited,
    statesDone: read.statesDone,
    needsSkill: read.needsSkill,
    stillWrong: escalation.isComplaint,
    missed: escalation.reason !== undefined,
    escalated: escalation.state.tier !== undefined,
    escalatedTier: escalation.state.tier,
    higherEffort: findHigherEffort(config, input.effort),
    previousRule: past.route?.rule,
    // A pinned tier says nothing about the kind of work.
    previousTier: past.route?.pin ? undefined : past.route?.answered?.tier,
  };
  return { typed, classification, escalation, facts };
}

/** Whether the person tells the agent to carry out the plan, or the review's findings, that it has just given. */
function acceptsDecision({ turn, past, verdict }: RoutingInput, words: string, intent?: Intent): boolean {
  const isDecision = (one?: Intent) => one === 'plan' || one === 'review';
  if (turn.kind !== 'human' || turn.planMode || !isDecision(past.route?.intent)) return false;
  // Only the judge sees what a "yes" answers, which may be an offer to plan or review some more.
  if (verdict && isDecision(intent)) return false;
  return acceptsPlan(words) || (past.route?.intent === 'plan' && intent === 'execute');
}

function explainMatch(input: RoutingInput, { classification, facts }: TurnAnalysis, rule: RoutingRule): string[] {
  const reasons = startsWork(input) ? [...classification.reasons] : [];
  if (facts.planMode) reasons.push('the agent is in plan mode');
  if (facts.planAccepted) reasons.push('the plan was accepted');
  if (facts.edited && isTier(rule.tier)) reasons.push('the agent has started to edit files');
  return reasons;
}

interface SkillChoice extends Pick<RuleDecision, 'skill' | 'contract' | 'reasons'> {
  /** The id that the route keeps. `skill` differs from it during recovery, and when there is no contract. */
  routeSkill?: string;
}

/** A skill that was asked for comes first, then one that the words trigger, and then the rule's. */
function chooseSkill(router: Router, input: RoutingInput, analysis: TurnAnalysis, match: RuleMatch): SkillChoice {
  const { config, skills } = router;
  const mayHaveContract = config.contracts.enabled && !isHousekeeping(input.turn) && !input.wantsJson;
  const override = findSkillOverride(skills, input.skill, analysis.typed.skill);
  if (override === 'none') return { contract: false, reasons: [] };
  if (override) {
    const skill = mayHaveContract ? override : undefined;
    return { skill, contract: mayHaveContract, routeSkill: override.id, reasons: [] };
  }

  const specialist = startsWork(input) ? findTriggeredSkill(router, input, analysis, match) : undefined;
  const reasons = specialist ? [specialist.reason] : [];
  if (analysis.typed.skill) reasons.push('the skill that the message names is not known');
  const routeSkill = specialist?.skill.id ?? match.route.skill;
  const contract = mayHaveContract && (match.route.intent !== 'chat' || routeSkill !== undefined);
  // `recover` is not stored in the route, so that the turn's own skill comes back when recovery ends.
  const active = input.recovering ? 'recover' : routeSkill;
  return { skill: contract && active ? findSkill(skills, active) : undefined, contract, routeSkill, reasons };
}

/** An unknown name in the header is an error. In a message it is not, since the person may have meant something else. */
function findSkillOverride(skills: SkillLibrary, header?: string, typed?: string): Skill | 'none' | undefined {
  const find = (name = '') => (name.toLowerCase() === 'none' ? 'none' : findSkill(skills, name));
  const fromHeader = find(header);
  if (header && !fromHeader) {
    const known = [...skills.skills.keys()].join(', ');
    throw new RequestError(400, `The x-tiergate-skill header names no skill. Use "none" or one of ${known}.`);
  }
  return find(typed) ?? fromHeader;
}

function findTriggeredSkill(router: Router, { past }: RoutingInput, { typed, facts }: TurnAnalysis, match: RuleMatch) {
  return findSpecialist(router.skills, extractProse(typed.rest), {
    intent: facts.intent,
    ruleSkill: match.rule.skill,
    hasSameTier: (intent) => findMatch(router, { ...facts, intent }, past.route).route.tier === match.route.tier,
  });
}

/** A tier that the person typed outranks the client's model name. */
function findPin(config: Config, input: RoutingInput, typedTier?: Tier): Pin | undefined {
  const hasTiers = Object.keys(config.catalogue.tiers).length > 0;
  const pin =
    typedTier && hasTiers
      ? pinTier(config, typedTier, `the message opens with tier:${typedTier}`)
      : findClientPin(config, input.model, input);
  return pin && { ...pin, byPerson: typedTier !== undefined };
}

/** What is asked for by name or in plain words. A subagent's task is not a person's words. */
function readAsked(
  config: Config,
  input: RoutingInput,
  typed: TypedOverrides,
): { pin?: Pin; refusal?: string; effortInWords?: Effort } {
  const pin = findPin(config, input, typed.tier);
  // A client that names a model decides for itself, as the loop does for its workers.
  if ((pin && !pin.byPerson) || input.turn.subagent !== undefined) return { pin };
  const { tier, effort: effortInWords } = readWords(typed.rest).plainRequest;
  return { ...(tier && !pin ? pinWishedTier(config, tier, input) : { pin }), effortInWords };
}

/** A rule may name a tier outright, or refer to the conversation's past. */
function resolveTier(
  { rule, route }: RuleMatch,
  previous: Route | undefined,
  escalation: EscalationUpdate,
): { tier?: Tier; reason?: string } {
  if (rule.tier === 'escalated') {
    return { tier: escalation.state.tier, reason: escalation.reason ?? 'the work that was escalated is not finished' };
  }
  if (rule.tier !== 'last-answered') return { tier: route.tier };
  if (escalation.ended)
    return {
      tier: route.tier,
      reason: `the ${previous?.struggle?.call ? 'call' : 'check'} that caused the escalation has passed`,
    };
  return { tier: previous?.answered?.tier ?? route.tier, reason: 'the request stays on the model that answered last' };
}

/** Small talk leaves the work's route as it was, so that the next turn can continue it. */
function chooseNextRoute({ turn, past }: RoutingInput, route: Route): Route {
  if (route.intent !== 'chat' || isHousekeeping(turn) || !past.route) return route;
  return { ...past.route, struggle: route.struggle, pin: undefined, answered: undefined };
}
