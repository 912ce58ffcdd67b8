// The result of a consult. It is stored and printed as JSON in this form, so fields may only be added.
import { z } from 'zod';

const nonEmptyText = z.string().trim().min(1);

export const verdictSchema = z.object({
  recommendation: nonEmptyText,
  justification: nonEmptyText,
  confidence: z.number().min(0).max(1),
  falsifier: z.string(),
  evidence: z.array(z.string()),
  unverified: z.array(z.object({ claim: z.string(), decisive: z.boolean() })),
  taste: z.boolean(),
  reversible: z.boolean(),
  // Any name is accepted, so that a veto of an unknown class still applies.
  veto: nonEmptyText.nullable(),
});

export type ConsultVerdict = z.infer<typeof verdictSchema>;

export type ConfidenceCap = 'vague-falsifier' | 'no-evidence-read' | 'decisive-claim-unverified';

/** Fable's verdict, with `confidence` lowered by any caps. */
export interface CalibratedVerdict extends ConsultVerdict {
  claimedConfidence: number;
  caps: ConfidenceCap[];
  /** The citations of lines that the model never read. */
  unread: string[];
  model: string;
}

export interface Veto {
  class: string;
  source: 'question' | 'packet' | 'plan' | 'adviser';
  /** The words that a rule matched. */
  matched?: string;
}

export const CONSULT_EXIT_CODES = { adopt: 0, ask: 10, vetoed: 11, defer: 12, failed: 2 } as const;

export interface Consultation {
  id: string;
  at: string;
  run: string;
  question: string;
  options: string[];
  verdict: keyof typeof CONSULT_EXIT_CODES;
  reason: 'confident' | 'low-confidence' | 'taste' | 'repeat' | 'cap' | 'veto' | 'error' | 'unfinished';
  exitCode: number;
  vetoes: Veto[];
  /** For a repeat, the earlier answer. */
  answer: CalibratedVerdict | null;
  /** The id of the consult that this one repeats. */
  repeats?: string;
  error?: string;
  costUsd: number;
}

export type ConsultDecision = Pick<Consultation, 'verdict' | 'reason'> & Partial<Consultation>;

export const MIN_ADOPTED_CONFIDENCE = 0.9;
export const MAX_CONSULTS_PER_RUN = 5;

export function decideFromVerdict(answer: CalibratedVerdict, autonomous: boolean): ConsultDecision {
  const { veto, taste, reversible, confidence } = answer;
  if (veto !== null) return { verdict: 'vetoed', reason: 'veto', vetoes: [{ class: veto, source: 'adviser' }] };
  if (taste) return { verdict: autonomous && reversible ? 'defer' : 'ask', reason: 'taste' };
  // An irreversible recommendation falls under the veto on destructive actions.
  if (!reversible) return { verdict: 'vetoed', reason: 'veto', vetoes: [{ class: 'destructive', source: 'adviser' }] };
  return confidence >= MIN_ADOPTED_CONFIDENCE
    ? { verdict: 'adopt', reason: 'confident' }
    : { verdict: 'ask', reason: 'low-confidence' };
}
