// Whether to ask the judge about a turn, found by trying the verdicts that it might give against the rules.
// Some unlikely verdict changes nearly every route, so each is weighed by how likely the classifier finds it.
// The numbers were fitted to real prompts. See "The judge" in bench/README.md.
import { type Difficulty, INTENTS, type Intent } from '../../core/turn.ts';
import { extractProse } from '../cues.ts';
import { decideRoute } from '../router.ts';
import type { Router, RoutingDecision, RoutingInput } from '../types.ts';
import { supposeVerdict } from './question.ts';

/** The classifier gives its runners-up too little probability, so its scores are divided by this. */
const TEMPERATURE = 1.5;
/** What it costs to miss each change of route. `fable` is a move to or from that tier, and `model` any other move. */
const LOSSES = { fable: 4, model: 1.5, effort: 0.3, none: 0 };
/** The judge is asked when routing without it is expected to lose this much. */
const MIN_EXPECTED_LOSS = 0.54;

/** Words that often come with hard work. They only cause the question, and the judge gives the answer. */
const MAY_BE_HARD = new RegExp(
  `\\b(?:${[
    'deadlock|livelock|rac(?:e|es|y|ing)\\b|concurren|thread(?:s|ed|ing|[ -]safe)|mutex|distributed',
    'intermittent|flak[ey]|sometimes|occasional|random|sporadic|only (?:happens|fails|in|on|when)\\b|under load',
    'prod\\b|production|outage|leak|corrupt|data loss|los(?:e|es|ing|t)\\b|segfault|hang(?:s|ing)?\\b|freez',
    'slow|latency|migrat|algorithm|rewrite|across|root cause|subtle|tricky|hard\\b',
  ].join('|')})`,
);

function compareRoutes({ plan: from }: RoutingDecision, { plan: to }: RoutingDecision): keyof typeof LOSSES {
  if (from.primary.id !== to.primary.id)
    return [from, to].some((plan) => plan.primary.tier === 'fable') ? 'fable' : 'model';
  return from.chooseEffort(from.primary) === to.chooseEffort(to.primary) ? 'none' : 'effort';
}

/** `local` is the decision without a verdict. It is a pure function, and takes no account of `routing.judge`. */
export function needsJudge(router: Router, input: RoutingInput, local: RoutingDecision): boolean {
  const { intent, probabilities } = local.classification;
  if (input.turn.kind !== 'human' || !input.turn.words || local.pin || !probabilities) return false;
  // The skill is not compared, and choosing one is much of a decision's time.
  const tryVerdict = (supposed: Intent, difficulty: Difficulty) =>
    compareRoutes(
      local,
      decideRoute(router, { ...input, verdict: supposeVerdict(supposed, difficulty), skill: 'none' }),
    );
  const isMove = (change: keyof typeof LOSSES) => change === 'fable' || change === 'model';

  // The classifier knows nothing of difficulty, however sure it is of the intent.
  const { tier } = local.plan.primary;
  if ((tier === 'fable' || tier === 'opus') && isMove(tryVerdict(intent, 'trivial'))) return true;
  if (MAY_BE_HARD.test(extractProse(input.turn.words)) && tryVerdict(intent, 'hard') !== 'none') return true;

  const weights = probabilities.map((probability) => probability ** (1 / TEMPERATURE));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  let expectedLoss = 0;
  for (const [column, candidate] of INTENTS.entries()) {
    expectedLoss += (LOSSES[tryVerdict(candidate, 'normal')] * (weights[column] ?? 0)) / total;
    if (expectedLoss >= MIN_EXPECTED_LOSS) return true;
  }
  return false;
}
