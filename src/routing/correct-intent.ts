// Two kinds of request whose words suggest another intent than they have, to the classifier and the judge alike.
import { findTrigger, type ProseWord, parseTrigger, tokenizeProse } from '../../compiler/triggers.ts';
import { type Classification, INTENTS, type Intent, MIN_CONFIDENCE } from '../core/turn.ts';
import { memoizeByText } from '../lib/memoize-text.ts';
import { extractProse } from './cues.ts';

interface Correction {
  intent: Intent;
  /** The intents that such a request is mistaken for. Any other may be right, and is kept. */
  mistakenFor: Intent[];
  /** Every phrase holds one of these words, so most messages need no closer look. */
  keywords: RegExp;
  /** In the notation of a skill's triggers. */
  phrases: string[];
  /** Phrases which show that the message asks for something else, or for more. */
  exceptions: string[];
}

const ACT_ON = 'address|fix|apply|resolve|implement|incorporate|handle|tackle|action|process';
const REMARKS = 'comment|comments|feedback|finding|findings|suggestion|suggestions|nit|nits|notes|remarks|threads';
const REVIEW = 'review|reviews|reviewer|reviewers|pr|mr';
const LOOK_UP = 'check|read|consult|search|look|see|fetch|find|open|browse|refer|double-check';
const DOCS = 'docs|documentation|reference|manual|spec|specification|changelog';
const EXTERNAL = 'official|upstream|vendor|vendors|online';

const CORRECTIONS: Correction[] = [
  {
    intent: 'execute',
    mistakenFor: ['review', 'plan', 'summarize', 'chat', 'discover', 'research', 'release', 'verify'],
    keywords: new RegExp(`${REMARKS}|review|requested`),
    phrases: [
      `^${ACT_ON} ... ${REVIEW} (remaining|open|latest|last|other|new) ${REMARKS}`,
      `^${ACT_ON} ... ${REMARKS} ... ${REVIEW}`,
      `^${ACT_ON} ... ${REMARKS} ... pull|merge request`,
      `^${ACT_ON} ... ${REVIEW} found|flagged|raised|asked|requested|suggested|pointed`,
      `^${ACT_ON}|make ... issues|points|problems|changes (raised|found|flagged|requested) from|in|by ... review|reviewer|reviewers`,
      `^act|work|deal|take on|through|with|care ... ${REVIEW} ${REMARKS}`,
      `^update|change|revise|rework ... per|following|based|according|address ... ${REVIEW} ${REMARKS}`,
      `${REVIEW} ${REMARKS} ... and|then ${ACT_ON} them|those|these|each|all|it`,
    ],
    exceptions: [
      `^review|re-review|assess|evaluate|critique|audit|plan the|this|these|my|our|it|them|that|again|how|each|what`,
      '^do|run|start ... review $',
    ],
  },
  {
    intent: 'research',
    mistakenFor: INTENTS.filter((intent) => intent !== 'security'),
    keywords: new RegExp(DOCS),
    phrases: [
      `^${LOOK_UP} ... ... ${EXTERNAL} ... ${DOCS}`,
      `^${LOOK_UP} ... latest|current|newest|up-to-date ... docs|documentation|reference`,
      `^${LOOK_UP} ... ${DOCS} online`,
      `^what do|does ... ${EXTERNAL}|latest ... ${DOCS} say`,
    ],
    exceptions: [
      '^implement|build|create|make|add|write|fix|update|change|refactor|migrate|plan|design|propose|review|summarize|summarise|translate',
      `our|my ... ${DOCS}`,
      `${DOCS} build|builds|change|changes|diff|commit|pr|folder|directory|file`,
      'against|typo|typos|spelling|grammar|mistakes|gaps|inconsistencies|repo|repository',
      'match|matches|follows|conforms|complies',
      'latest|current|newest changes|state|implementation|code|diff|commit|commits|draft|branch',
      // With no product's name, these are the project's own more often than a vendor's.
      'current docs|documentation',
    ],
  },
];

/** High enough for any of the shipped rules. */
const CONFIDENCE = 0.9;

function quoteFirst(phrases: string[], words: ProseWord[]): string | undefined {
  for (const phrase of phrases) {
    const hit = findTrigger(parsePhrase(phrase), words);
    if (hit) return hit.quote;
  }
  return undefined;
}

const parsePhrase = memoizeByText((phrase) => parseTrigger(phrase, (problem) => new Error(`${phrase}: ${problem}`)));

export interface FoundCorrection extends Pick<Correction, 'intent' | 'mistakenFor'> {
  quote: string;
}

export function findCorrections(text: string): FoundCorrection[] {
  const prose = extractProse(text);
  const candidates = CORRECTIONS.filter(({ keywords }) => keywords.test(prose));
  const words = candidates.length > 0 ? tokenizeProse(prose) : [];
  return candidates.flatMap(({ intent, mistakenFor, phrases, exceptions }) => {
    const quote = quoteFirst(phrases, words);
    return quote && !quoteFirst(exceptions, words) ? [{ intent, mistakenFor, quote }] : [];
  });
}

/** Acting on a review is not a review, and looking something up in a vendor's documentation is research. */
export function correctIntent(corrections: FoundCorrection[], found: Classification): Classification {
  const isUnsure = found.confidence < MIN_CONFIDENCE;
  const correction = corrections.find(({ mistakenFor }) => isUnsure || mistakenFor.includes(found.intent));
  if (!correction) return found;
  const { intent, quote } = correction;
  return { ...found, intent, confidence: CONFIDENCE, reasons: [`"${quote}" means ${intent}`] };
}
