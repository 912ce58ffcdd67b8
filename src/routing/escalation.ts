// A miss moves a conversation one rung up, until the check passes or the person starts something else.
import { TIERS, type Tier } from '../core/model.ts';
import type { EscalationState, Route } from '../core/route.ts';
import type { Intent } from '../core/turn.ts';
import { saysStillWrong } from './cues.ts';

const FAILED_FIXES_PER_TIER = 2;
const MIN_COMPLAINTS = 2;
/** While a check is failing, these are about that failure: a pasted error, a question, a rerun. */
const FAILURE_INTENTS: Intent[] = ['debug', 'verify', 'discover'];

/** A check that this conversation's fixes have not mended. */
export interface FailingCheck {
  name: string;
  /** Its failures in a row, and how many of them followed a new edit. */
  streak: number;
  failedFixes: number;
}

interface EscalationSignals {
  human: boolean;
  words: string;
  /** Absent when the classifier is unsure. */
  intent?: Intent;
  misses: FailingCheck[];
}

export interface EscalationUpdate {
  struggle: EscalationState;
  /** The person says that it is still wrong. */
  complains: boolean;
  /** Why it has just moved up, if it has. */
  moved?: string;
  /** The check that it had moved up for has just passed. */
  ended: boolean;
}

function findHigherTier(tier: Tier, human: boolean): Tier | undefined {
  const above = TIERS[TIERS.indexOf(tier) - 1];
  return above === 'fable' && !human ? undefined : above;
}

/** The edit before a check's first failure is a fix only when the task was to fix something. */
function countFailedFixes({ streak, failedFixes }: FailingCheck, previous: Route | undefined): number {
  return previous?.intent === 'debug' ? failedFixes : Math.min(failedFixes, streak - 1);
}

export function updateEscalation(
  previous: Route | undefined,
  { human, words, intent, misses }: EscalationSignals,
): EscalationUpdate {
  const before = previous?.struggle ?? { complaints: 0 };
  const failing = misses.find(({ name }) => name === before.check?.name);
  const complains = human && previous !== undefined && saysStillWrong(words);
  const aboutFailure = misses.length > 0 && (!intent || FAILURE_INTENTS.includes(intent));
  const sameWork = !human || complains || intent === 'continue' || intent === 'chat' || aboutFailure;
  const [worst] = misses
    .map((miss) => ({ name: miss.name, failedFixes: countFailedFixes(miss, previous) }))
    .sort((a, b) => b.failedFixes - a.failedFixes);
  // What has failed so far belongs to the work that was left, and is not held against the new.
  // A pasted error between two complaints does not part them.
  const complaints = intent === 'debug' ? before.complaints : 0;
  if (!sameWork) return { struggle: { complaints, check: worst }, complains, ended: false };

  const ended = before.check !== undefined && !failing;
  const struggle: EscalationState = { ...(ended ? {} : before), complaints: before.complaints + Number(complains) };
  const counted = worst && worst.name === failing?.name ? (before.check?.failedFixes ?? 0) : 0;
  const missed = worst && worst.failedFixes >= counted + FAILED_FIXES_PER_TIER ? worst : undefined;
  const told = complains && struggle.complaints >= MIN_COMPLAINTS;
  const from = TIERS.find((tier) => tier === struggle.tier || tier === (previous?.answered?.tier ?? previous?.tier));
  const tier = from && (missed || told) ? findHigherTier(from, human) : undefined;
  if (!tier) return { struggle, complains, ended: ended && before.tier !== undefined };
  return {
    struggle: { ...struggle, tier, check: missed ?? struggle.check },
    moved: missed
      ? `a check has failed after each of ${missed.failedFixes} fixes`
      : 'the person says again that it is still wrong',
    complains,
    ended: false,
  };
}
