// Formats a consult for people. The lines hold a model's text, so the caller must escape them for a terminal.
import type { Grounds } from './calibration.ts';
import {
  type CalibratedVerdict,
  type ConfidenceCap,
  type Consultation,
  MAX_CONSULTS_PER_RUN,
  MIN_ADOPTED_CONFIDENCE,
  type Veto,
} from './decision.ts';
import { toPlainWords } from './phrases.ts';
import { LANGUAGE_VETO, listVetoClasses } from './vetoes.ts';

const HEADLINES = {
  adopt: 'ADOPT',
  ask: 'ASK A PERSON',
  vetoed: 'ASK A PERSON (vetoed)',
  defer: 'DEFER',
  failed: 'FAILED',
};

export const CAP_DESCRIPTIONS: Record<ConfidenceCap, string> = {
  'vague-falsifier': 'the falsifier names nothing that could be observed',
  'no-evidence-read': 'no citation is of lines that the adviser read',
  'decisive-claim-unverified': 'a decisive claim is unverified',
};

/** Keeps a model's text from posing as another line of the report. */
export const collapseWhitespace = (text: string) => text.replace(/\s+/g, ' ');

/** Never rounded, since 0.899 must not read as 0.90. */
function formatConfidence(confidence: number): string {
  return Number(confidence.toFixed(2)) === confidence ? confidence.toFixed(2) : String(confidence);
}

function explainDecision({ verdict, reason, answer, run, error }: Consultation): string {
  const reasons = {
    confident: `the confidence is ${formatConfidence(MIN_ADOPTED_CONFIDENCE)} or more.`,
    'low-confidence': `the confidence is under ${formatConfidence(MIN_ADOPTED_CONFIDENCE)}.`,
    taste: `a matter of taste.${verdict === 'defer' ? ' Take the most reversible option, and list it for review.' : ''}`,
    repeat: answer ? 'this question was answered before, as below.' : 'another consult is asking this question now.',
    cap: `the run ${run} has used all ${MAX_CONSULTS_PER_RUN} of its consults.`,
    veto: 'this is not for a model to decide.',
    error: error ?? '',
    unfinished: 'it is still running, or was killed.',
  };
  return reasons[reason];
}

function formatVeto({ class: name, source, matched }: Veto): string {
  if (name === LANGUAGE_VETO && source !== 'adviser') {
    return `Veto: ${name}. The vetoes read only English, and the ${source} has "${matched}". Write it in English.`;
  }
  const title = listVetoClasses().find((known) => known.name === name)?.title;
  const origin = source === 'adviser' ? 'The adviser raised it' : `The ${source} has "${matched}"`;
  return `Veto: ${name}${title ? ` (${title})` : ''}. ${origin}.`;
}

/** Leaves out the recommended option, if the recommendation names exactly one. */
function formatOptions({ options, answer }: Consultation): string[] {
  const recommendation = ` ${toPlainWords(answer?.recommendation ?? '')} `;
  const withoutLabel = (option: string) => toPlainWords(option).replace(/^option \w{1,2} /, '');
  const named = options.filter((option) => recommendation.includes(` ${withoutLabel(option)} `));
  const others = named.length === 1 ? options.filter((option) => option !== named[0]) : options;
  if (others.length === 0) return [];
  return [others === options ? 'Options:' : 'Other options:', ...others.map((option) => `- ${option}`)];
}

export function formatGrounds({ falsifier, evidence, unread, unverified }: Grounds & { unread: string[] }): string[] {
  const cited = evidence.map((citation) => (unread.includes(citation) ? `${citation} (not read)` : citation));
  return [
    `Overturned by: ${falsifier.trim() || 'nothing named'}`,
    `Evidence: ${cited.join(', ') || 'none'}`,
    ...unverified.map(({ claim, decisive }) => `Unverified${decisive ? ', and decisive' : ''}: ${claim}`),
  ];
}

function formatJustification(answer: CalibratedVerdict): string[] {
  const { claimedConfidence, confidence, caps } = answer;
  return [
    `Why: ${answer.justification}`,
    `Confidence: ${formatConfidence(claimedConfidence)} claimed, ${formatConfidence(confidence)} after the caps`,
    ...caps.map((cap) => `Cap: ${CAP_DESCRIPTIONS[cap]}`),
    ...formatGrounds(answer),
    `Reversible: ${answer.reversible ? 'yes' : 'no'}`,
  ];
}

export function formatConsultation(result: Consultation): string[] {
  const { verdict, answer, vetoes } = result;
  return [
    `${HEADLINES[verdict]}: ${explainDecision(result)}`,
    ...vetoes.map(formatVeto),
    ...(answer ? [`Answer (${answer.model}): ${answer.recommendation}`, ...formatJustification(answer)] : []),
    ...(verdict === 'adopt' ? [] : formatOptions(result)),
  ].map(collapseWhitespace);
}
