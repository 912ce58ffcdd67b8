import { readFileSync } from 'node:fs';
import { type Classification, INTENTS, type Intent, MIN_CONFIDENCE } from '../../core/turn.ts';
import { shippedPath } from '../../lib/package.ts';
import { MARKER_NAMES } from './clauses.ts';
import { extractFeatures, type Feature } from './features.ts';
import { decodeModel, type IntentModel, MODEL_FILE, predictProbabilities, scoreFeature } from './intent-model.ts';
import { wordOf } from './terms.ts';

/** Intents that one shipped rule takes together. Doubt between the two is no doubt about the route. */
const PARTNER_INTENTS: Partial<Record<Intent, Intent>> = {
  plan: 'review',
  review: 'plan',
  summarize: 'chat',
  chat: 'summarize',
};
const MAX_QUOTES = 3;

let model: IntentModel | undefined;

/** The words that spoke most for an intent. Only words of the model's own are quoted, so never a secret. */
function findDecidingWords(model: IntentModel, features: Feature[], intent: Intent): string[] {
  const column = INTENTS.indexOf(intent);
  const pulls = new Map<string, number>();
  for (const feature of features) {
    const { words } = feature;
    const strength = words ? scoreFeature(model, feature, column) : 0;
    if (words && strength !== 0) pulls.set(words, (pulls.get(words) ?? 0) + strength);
  }
  const ranked = [...pulls].filter(([, strength]) => strength > 0).sort((a, b) => b[1] - a[1]);
  let floor = 0;
  const quoted: string[] = [];
  for (const [words, strength] of ranked) {
    if (strength <= floor || quoted.length === MAX_QUOTES) break;
    if (!words.split(' ').every((word) => isKnownWord(model, word))) continue;
    floor ||= strength / 4;
    if (!quoted.some((other) => other.includes(words) || words.includes(other))) quoted.push(words);
  }
  return quoted;
}

function isKnownWord({ rows }: IntentModel, word: string): boolean {
  return (wordOf(word).unspaced ? [...word] : [word]).every((part) => rows.has(wordOf(part).term.name));
}

/** Words in quotes, and apart from them what a marker stands for, as the person never wrote the marker. */
function quotePhrases(phrases: string[]): string[] {
  const parts = phrases.flatMap((phrase) => phrase.split(/ ?(<[a-z]+>) ?/)).filter(Boolean);
  return [...new Set(parts)].slice(0, MAX_QUOTES).map((part) => MARKER_NAMES.get(part) ?? `"${part}"`);
}

/** The kind of work that a person's words ask for. */
export function classify(text: string): Classification {
  model ??= decodeModel(readFileSync(shippedPath(...MODEL_FILE)));
  const features = extractFeatures(text);
  const chances = predictProbabilities(model, features);
  const chanceOf = (intent?: Intent) => (intent ? (chances[INTENTS.indexOf(intent)] ?? 0) : 0);
  const pooled = (intent: Intent) => chanceOf(intent) + chanceOf(PARTNER_INTENTS[intent]);
  const intent = INTENTS[chances.indexOf(Math.max(...chances))] ?? 'execute';

  const quotes = quotePhrases(findDecidingWords(model, features, intent));
  const last = quotes.at(-1);
  const reason = quotes.length > 1 ? `${quotes.slice(0, -1).join(', ')} and ${last} suggest` : `${last} suggests`;
  return {
    intent,
    confidence: Math.min(99, Math.round(100 * pooled(intent))) / 100,
    reasons: [last ? `${reason} ${intent}` : 'no clear request'],
  };
}

/** The intent of a text, if there is a text and the classifier is sure. */
export function classifyIfConfident(text: string | undefined): Intent | undefined {
  const read = text ? classify(text) : undefined;
  return read && read.confidence >= MIN_CONFIDENCE ? read.intent : undefined;
}
