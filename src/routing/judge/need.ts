// Whether to ask the judge about a turn, found by trying the verdicts that it might give against the rules.
// Some unlikely verdict changes nearly every route, so each is weighed by how likely the classifier finds it.
// The numbers were fitted to real prompts. See "The judge" in bench/README.md.
import { type Difficulty, INTENTS, type Intent } from '../../core/turn.ts';
import { extractProse } from '../cues.ts';
import { decideRoute } from '../router.ts';
import type { Router, RoutingDecision, RoutingInput } from '../types.ts';
import { supposeVerdict } from './question.ts';

/** The classifier gives its runners-up too little probability, so its scores are divided by this. */
const TEMPERATURE = 1.75;
/**
 * The judge is asked when one kind of move is this likely. A move to or from Fable matters most. Where the cheap tier
 * does the work, even everyday intents differ in tier, so a move between it and Sonnet has to be likelier.
 */
const MIN_CHANCE = { fable: 0.11, other: 0.25, everyday: 0.3 };

/** Words that often come with hard work. They only cause the question, and the judge gives the answer. */
const MAY_BE_HARD = new RegExp(
  `\\b(?:${[
    'deadlock|livelock|rac(?:e|es|y|ing)\\b|concurren|thread(?:s|ed|ing|[ -]safe)|mutex|distributed',
    'intermittent|flak[ey]|sometimes|occasional|random|sporadic|only (?:happens|fails|in|on|when)\\b|under load',
    'prod\\b|production|outage|leak|corrupt|data loss|los(?:e|es|ing|t)\\b|segfault|hang(?:s|ing)?\\b|freez',
    'slow|latency|migrat|algorithm|rewrite|across|root cause|subtle|tricky|hard\\b',
  ].join('|')})`,
);

/** The kind of move that takes a request from one decision's model to the other's, if they differ. */
function findMove(from: RoutingDecision, to: RoutingDecision): keyof typeof MIN_CHANCE | undefined {
  if (from.plan.primary.id === to.plan.primary.id) return undefined;
  const tiers = [from, to].map(({ plan }) => plan.primary.tier);
  if (tiers.includes('fable')) return 'fable';
  return from.workingTier === 'cheap' && !tiers.includes('opus') ? 'everyday' : 'other';
}

const getEffort = ({ plan }: RoutingDecision) => plan.chooseEffort(plan.primary);

/** `local` is the decision without a verdict. It is a pure function, and takes no account of `routing.judge`. */
export function needsJudge(router: Router, input: RoutingInput, local: RoutingDecision): boolean {
  const { intent, probabilities } = local.classification;
  if (input.turn.kind !== 'human' || !input.turn.words || local.pin || !probabilities) return false;
  // The skill is not compared, and choosing one is much of a decision's time.
  const tryVerdict = (supposed: Intent, difficulty: Difficulty) =>
    decideRoute(router, { ...input, verdict: supposeVerdict(supposed, difficulty), skill: 'none' });

  // The classifier knows nothing of difficulty, however sure it is of the intent.
  const { tier } = local.plan.primary;
  if ((tier === 'fable' || tier === 'opus') && findMove(local, tryVerdict(intent, 'trivial'))) return true;
  if (MAY_BE_HARD.test(extractProse(input.turn.words))) {
    const ifHard = tryVerdict(intent, 'hard');
    if (findMove(local, ifHard) || getEffort(local) !== getEffort(ifHard)) return true;
  }

  const weights = probabilities.map((probability) => probability ** (1 / TEMPERATURE));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const chances = { fable: 0, other: 0, everyday: 0 };
  for (const [column, candidate] of INTENTS.entries()) {
    const move = findMove(local, tryVerdict(candidate, 'normal'));
    if (!move) continue;
    chances[move] += (weights[column] ?? 0) / total;
    if (chances[move] >= MIN_CHANCE[move]) return true;
  }
  return false;
}
