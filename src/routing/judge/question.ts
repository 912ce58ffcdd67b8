// What the judge is asked, and how its answer is read. Making the call is the caller's job.
import { type Classification, DIFFICULTIES, type Difficulty, INTENTS, type Intent } from '../../core/turn.ts';
import { parseObject } from '../../lib/json.ts';
import type { LastExchange } from '../../transcript/last-exchange.ts';

/** The judge's instructions, within the package. */
export const JUDGE_INSTRUCTIONS_FILE = ['policies', 'judge.md'];

export const VERDICT_SCHEMA = {
  type: 'object',
  properties: { intent: { type: 'string', enum: INTENTS }, difficulty: { type: 'string', enum: DIFFICULTIES } },
  required: ['intent', 'difficulty'],
  additionalProperties: false,
};

const MAX_MESSAGE_CHARS = 2_000;
const MAX_CONTEXT_CHARS = 800;
/** High enough for a verdict to select any of the shipped rules. */
const VERDICT_CONFIDENCE = 0.9;
const OWN_TAG_START = /<(?=[\s/]*(?:message|previous_message|last_answer)\b)/gi;

/** The middle of a long message is pasted material. */
function keepEnds(text: string, maxChars: number): string {
  return text.length > maxChars ? `${text.slice(0, maxChars / 2)}\n…\n${text.slice(-maxChars / 2)}` : text;
}

/** A cut may have split a surrogate pair, which providers reject. */
function wrapInTag(tag: string, text: string): string[] {
  return text ? [`<${tag}>\n${text.toWellFormed().replace(OWN_TAG_START, '&lt;')}\n</${tag}>`] : [];
}

/** The judge's one message. Its size is bounded, and it is the same for the same words in the same context. */
export function buildJudgeQuestion(words: string, before?: LastExchange): string {
  return [
    ...wrapInTag('previous_message', keepEnds(before?.previousWords ?? '', MAX_CONTEXT_CHARS)),
    ...wrapInTag('last_answer', before?.lastAnswer.slice(-MAX_CONTEXT_CHARS) ?? ''),
    ...wrapInTag('message', keepEnds(words, MAX_MESSAGE_CHARS)),
  ].join('\n');
}

/** Undefined unless the answer names an intent. A model with no JSON mode may put a code fence around the object. */
export function parseVerdict(answer: string, modelId: string): Classification | undefined {
  const fields = parseObject(answer.slice(answer.indexOf('{'), answer.lastIndexOf('}') + 1));
  const intent = INTENTS.find((known) => known === fields?.intent);
  if (!intent) return undefined;
  const difficulty = DIFFICULTIES.find((known) => known === fields?.difficulty) ?? 'normal';
  const reason = `the judge (${modelId}) read it as ${intent}, of ${difficulty} difficulty`;
  return { intent, difficulty, confidence: VERDICT_CONFIDENCE, reasons: [reason] };
}

/** A verdict that the judge might give, for trying against the rules. */
export function supposeVerdict(intent: Intent, difficulty: Difficulty): Classification {
  return { intent, difficulty, confidence: VERDICT_CONFIDENCE, reasons: [] };
}
