// The classifier's entry point: the intent of a person's words, with a confidence and a reason.
import { readFileSync } from 'node:fs';
import { type Classification, INTENTS, type Intent, MIN_CONFIDENCE } from '../../core/turn.ts';
import { shippedPath } from '../../lib/package.ts';
import { MARKER_NAMES } from './clauses.ts';
import { extractFeatures } from './features.ts';
import {
  decodeModel,
  findKnownFeatures,
  type IntentModel,
  type KnownFeature,
  MODEL_FILE,
  predictProbabilities,
  scoreFeature,
} from './intent-model.ts';
import { stem, UNSPACED } from './word-classes.ts';

/** The shipped rules route each of these pairs alike, so the confidence of an intent includes its partner's. */
const PARTNER_INTENTS: Partial<Record<Intent, Intent>> = {
  plan: 'review',
  review: 'plan',
  summarize: 'chat',
  chat: 'summarize',
};
/** On prompts that it has not seen, the model is right this share as often as it expects. See bench/README.md. */
const CALIBRATION = 0.84;
const MAX_QUOTES = 3;

/** Read on first use, since most commands never classify. */
let shippedModel: IntentModel | undefined;

export function classify(text: string): Classification {
  shippedModel ??= decodeModel(readFileSync(shippedPath(...MODEL_FILE)));
  const features = findKnownFeatures(shippedModel, extractFeatures(text));
  const probabilities = predictProbabilities(shippedModel, features);
  const getProbability = (intent?: Intent) => (intent ? (probabilities[INTENTS.indexOf(intent)] ?? 0) : 0);
  const intent = INTENTS[probabilities.indexOf(Math.max(...probabilities))] ?? 'execute';
  const confidence = CALIBRATION * (getProbability(intent) + getProbability(PARTNER_INTENTS[intent]));
  return {
    intent,
    confidence: Math.round(100 * confidence) / 100,
    probabilities,
    reasons: [explainIntent(intent, findDecidingWords(shippedModel, features, intent))],
  };
}

/** The intent of a text, if there is a text and the classifier is sure of it. */
export function classifyIfConfident(text: string | undefined): Intent | undefined {
  const classification = text ? classify(text) : undefined;
  return classification && classification.confidence >= MIN_CONFIDENCE ? classification.intent : undefined;
}

/** The words that added most to an intent's score. Only words that the model knows are quoted, so never a secret. */
function findDecidingWords(model: IntentModel, features: KnownFeature[], intent: Intent): string[] {
  const column = INTENTS.indexOf(intent);
  const scores = new Map<string, number>();
  for (const known of features) {
    const { words } = known.feature;
    const score = words ? scoreFeature(model, known, column) : 0;
    if (words && score !== 0) scores.set(words, (scores.get(words) ?? 0) + score);
  }
  const ranked = [...scores].filter(([, score]) => score > 0).sort((a, b) => b[1] - a[1]);
  // Words that add less than a quarter of what the best ones do are not worth quoting.
  let minScore = 0;
  const quoted: string[] = [];
  for (const [words, score] of ranked) {
    if (score <= minScore || quoted.length === MAX_QUOTES) break;
    if (!words.split(' ').every((word) => isKnownWord(model, word))) continue;
    minScore ||= score / 4;
    if (!quoted.some((other) => other.includes(words) || words.includes(other))) quoted.push(words);
  }
  return quoted;
}

function isKnownWord({ stems }: IntentModel, word: string): boolean {
  const parts = UNSPACED.test(word) ? [...word] : [word];
  return parts.every((part) => stems.has(stem(part)));
}

/** The person never wrote a marker such as `<url>`, so it is described where other words are quoted. */
function explainIntent(intent: Intent, phrases: string[]): string {
  const parts = phrases.flatMap((phrase) => phrase.split(/ ?(<[a-z]+>) ?/)).filter(Boolean);
  const quotes = [...new Set(parts)].slice(0, MAX_QUOTES).map((part) => MARKER_NAMES.get(part) ?? `"${part}"`);
  const last = quotes.pop();
  if (!last) return 'no clear request';
  return quotes.length > 0 ? `${quotes.join(', ')} and ${last} suggest ${intent}` : `${last} suggests ${intent}`;
}
