// Scores the router against labelled prompts.
import { getProfileFile } from '../config/profile.ts';
import { INTENTS, type Intent, MIN_CONFIDENCE } from '../core/turn.ts';
import { applyRules } from './apply-rules.ts';
import { supposeVerdict } from './judge/question.ts';
import { loadRules } from './load-rules.ts';
import { explainRoute, toFirstMessage } from './router.ts';
import type { Router } from './types.ts';

export interface LabelledPrompt {
  text: string;
  intent: Intent;
  /** Other intents that would be right. */
  also: Intent[];
  /** The part of the set that it belongs to, if parts are to be scored apart. */
  pick?: string;
}

type ExpectedTiers = Record<Intent, string>;

/** The tier that a profile gives each intent. A user's own rules are held to the default profile's. */
export function findExpectedTiers(router: Router): ExpectedTiers {
  const { config, skills } = router;
  const rules = loadRules(getProfileFile(config.routing.profile ?? 'balanced'), skills, config.userHome);
  function findTier(intent: Intent) {
    // A follow-up keeps the conversation's tier, so it is a class of its own.
    if (intent === 'continue') return intent;
    const input = toFirstMessage('', { verdict: supposeVerdict(intent, 'normal') });
    return applyRules({ ...router, rules, extraRules: [] }, input).tier;
  }
  return Object.fromEntries(INTENTS.map((intent) => [intent, findTier(intent)])) as ExpectedTiers;
}

interface Prediction {
  wanted: string;
  got: string;
}

const share = (part: number, whole: number) => (whole === 0 ? 0 : part / whole);

function scoreClass(predictions: Prediction[], name: string) {
  const rows = predictions.filter(({ wanted }) => wanted === name).length;
  const given = predictions.filter(({ got }) => got === name);
  const right = given.filter(({ wanted }) => wanted === name).length;
  const f1 = share(2 * right, rows + given.length);
  return { name, rows, recall: share(right, rows), precision: share(right, given.length), f1 };
}

function countConfusions(predictions: Prediction[]) {
  const pairs = new Map<string, Prediction & { count: number }>();
  for (const { wanted, got } of predictions) {
    const key = `${wanted} ${got}`;
    if (wanted !== got) pairs.set(key, { wanted, got, count: (pairs.get(key)?.count ?? 0) + 1 });
  }
  return [...pairs.values()].sort((a, b) => b.count - a.count);
}

function score(predictions: Prediction[]) {
  const names = [...new Set(predictions.flatMap(({ wanted, got }) => [wanted, got]))].sort();
  const classes = names.map((name) => scoreClass(predictions, name));
  return {
    accuracy: share(predictions.filter(({ wanted, got }) => wanted === got).length, predictions.length),
    macroF1: share(
      classes.reduce((sum, { f1 }) => sum + f1, 0),
      classes.length,
    ),
    classes,
    confusions: countConfusions(predictions),
  };
}

/** Strictly, only the first label is right. Leniently, any is. */
export function scoreBothWays(rows: { labels: string[]; got: string }[]) {
  return {
    strict: score(rows.map(({ labels: [wanted = ''], got }) => ({ wanted, got }))),
    lenient: score(rows.map(({ labels, got }) => ({ wanted: labels.includes(got) ? got : (labels[0] ?? ''), got }))),
  };
}

function routePrompt(router: Router, prompt: LabelledPrompt) {
  const { intent, confidence, tier } = explainRoute(router, prompt.text);
  const followsUp = intent === 'continue' && confidence >= MIN_CONFIDENCE;
  const labels = [prompt.intent, ...prompt.also];
  return { prompt, labels, intent, confidence, tier: followsUp ? 'continue' : (tier ?? 'none') };
}
type RoutedPrompt = ReturnType<typeof routePrompt>;

function scoreAll(routed: RoutedPrompt[], expected: ExpectedTiers) {
  const demanding = routed.filter(({ prompt }) => !['cheap', 'continue'].includes(expected[prompt.intent]));
  const count = demanding.filter(({ tier }) => tier === 'cheap').length;
  return {
    rows: routed.length,
    intent: scoreBothWays(routed.map(({ labels, intent }) => ({ labels, got: intent }))),
    tier: scoreBothWays(routed.map(({ labels, tier }) => ({ labels: labels.map((one) => expected[one]), got: tier }))),
    wronglyCheap: { count, of: demanding.length, share: share(count, demanding.length) },
  };
}

const BIN_EDGES = [0, 0.3, 0.5, 0.7, 0.9];

/** For each band of confidence, how often the intent was one of the labels. */
function measureReliability(routed: RoutedPrompt[]) {
  return BIN_EDGES.map((from, index) => {
    const to = BIN_EDGES[index + 1];
    const inside = routed.filter(({ confidence }) => confidence >= from && (to === undefined || confidence < to));
    const total = inside.reduce((sum, { confidence }) => sum + confidence, 0);
    const right = inside.filter(({ labels, intent }) => labels.includes(intent)).length;
    const rows = inside.length;
    return { from, to: to ?? 1, rows, confidence: share(total, rows), accuracy: share(right, rows) };
  });
}

/** Routes each prompt as the first message of a conversation. Every figure is a share, from 0 to 1. */
export function evaluate(router: Router, prompts: LabelledPrompt[]) {
  const routed = prompts.map((prompt) => routePrompt(router, prompt));
  const expected = findExpectedTiers(router);
  const picks = new Map<string, RoutedPrompt[]>();
  for (const row of routed) {
    const { pick } = row.prompt;
    if (!pick) continue;
    const rows = picks.get(pick) ?? [];
    rows.push(row);
    picks.set(pick, rows);
  }
  return {
    ...scoreAll(routed, expected),
    reliability: measureReliability(routed),
    picks: [...picks].map(([pick, rows]) => ({ pick, ...scoreAll(rows, expected) })),
  };
}
export type Evaluation = ReturnType<typeof evaluate>;
