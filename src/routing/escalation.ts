// Repeated failure moves a conversation up one tier, until what failed succeeds or the person starts other work.
import { TIERS, type Tier } from '../core/model.ts';
import type { EscalationState, RepeatedCall, Route } from '../core/route.ts';
import type { Intent } from '../core/turn.ts';
import { saysStillWrong } from './cues.ts';

const FAILED_FIXES_PER_TIER = 2;
const MIN_COMPLAINTS = 2;
const FAILED_CALLS_PER_TIER = 3;
/** While a check is failing, a message with one of these intents is about it: a pasted error, a question, a rerun. */
const FAILURE_INTENTS: Intent[] = ['debug', 'verify', 'discover'];

/** A check that still fails after this conversation's edits. */
export interface FailingCheck {
  name: string;
  /** Its failures in a row, and how many of them followed a new edit. */
  streak: number;
  failedFixes: number;
}

interface EscalationSignals {
  isHuman: boolean;
  words: string;
  /** Absent when the classifier is unsure. */
  intent?: Intent;
  failingChecks: FailingCheck[];
  repeatedCall?: RepeatedCall;
  hasCallSucceeded?: boolean;
}

export interface EscalationUpdate {
  state: EscalationState;
  /** The person says that it is still wrong. */
  isComplaint: boolean;
  /** Why this request moves the conversation up, if it does. */
  reason?: string;
  /** The check or the call that caused an escalation has just succeeded, or the turn of that call is over. */
  ended: boolean;
}

/** Fable is reached only at a person's turn, and never in the middle of a tool loop. */
function findHigherTier(tier: Tier, isHuman: boolean): Tier | undefined {
  const above = TIERS[TIERS.indexOf(tier) - 1];
  return above === 'fable' && !isHuman ? undefined : above;
}

/** The edit before a check's first failure counts as a fix only if the task was to fix something. */
function countFailedFixes({ streak, failedFixes }: FailingCheck, previous: Route | undefined): number {
  return previous?.intent === 'debug' ? failedFixes : Math.min(failedFixes, streak - 1);
}

function findWorstCheck(failingChecks: FailingCheck[], previous: Route | undefined): EscalationState['check'] {
  return failingChecks
    .map((check) => ({ name: check.name, failedFixes: countFailedFixes(check, previous) }))
    .sort((a, b) => b.failedFixes - a.failedFixes)[0];
}

function continuesWork({ isHuman, intent, failingChecks }: EscalationSignals): boolean {
  const isAboutFailure = failingChecks.length > 0 && (!intent || FAILURE_INTENTS.includes(intent));
  return !isHuman || intent === 'continue' || intent === 'chat' || isAboutFailure;
}

/** Each model gets its own tries, so failures from before the last escalation do not count. */
function isCallStuck(call: RepeatedCall | undefined, { replies = Infinity }: EscalationState): call is RepeatedCall {
  return call !== undefined && call.ages.filter((age) => age < replies).length >= FAILED_CALLS_PER_TIER;
}

export function updateEscalation(previous: Route | undefined, signals: EscalationSignals): EscalationUpdate {
  const { isHuman, words, intent, failingChecks, repeatedCall, hasCallSucceeded } = signals;
  const before = previous?.struggle ?? { complaints: 0 };
  const isComplaint = isHuman && previous !== undefined && saysStillWrong(words);
  const worst = findWorstCheck(failingChecks, previous);
  if (!isComplaint && !continuesWork(signals)) {
    // The failed fixes so far belong to the old work, so they are marked as counted. A pasted error between two
    // complaints does not reset the count of complaints.
    const complaints = intent === 'debug' ? before.complaints : 0;
    return { state: { complaints, check: worst }, isComplaint, ended: false };
  }

  const hasPassed = before.check !== undefined && !failingChecks.some(({ name }) => name === before.check?.name);
  const isCallOver = before.call !== undefined && (isHuman ? !isComplaint : Boolean(hasCallSucceeded));
  const kept = hasPassed ? {} : isCallOver ? { check: before.check } : before;
  const state: EscalationState = { ...kept, complaints: before.complaints + Number(isComplaint) };
  if (state.replies !== undefined) state.replies++;

  const countedFixes = worst && worst.name === before.check?.name ? before.check.failedFixes : 0;
  const stuckCheck = worst && worst.failedFixes >= countedFixes + FAILED_FIXES_PER_TIER ? worst : undefined;
  const stuckCall = !stuckCheck && isCallStuck(repeatedCall, state) ? repeatedCall : undefined;
  const reason =
    (stuckCheck && `a check has failed after each of ${stuckCheck.failedFixes} fixes`) ??
    (stuckCall && `the same call has failed ${stuckCall.ages.length} times in a row`) ??
    (isComplaint && state.complaints >= MIN_COMPLAINTS ? 'the person says again that it is still wrong' : undefined);
  const lastTier = previous?.answered?.tier ?? previous?.tier;
  // TIERS runs from the top, so this is the higher of the two.
  const current = TIERS.find((tier) => tier === state.tier || tier === lastTier);
  const tier = current && reason ? findHigherTier(current, isHuman) : undefined;
  if (!tier) return { state, isComplaint, ended: (hasPassed || isCallOver) && before.tier !== undefined };
  // An escalation that a check or a complaint began must not end when some call succeeds.
  const call = state.tier === undefined || state.call ? stuckCall?.hash : undefined;
  return {
    state: { ...state, tier, check: stuckCheck ?? state.check, call, replies: 0 },
    reason,
    isComplaint,
    ended: false,
  };
}
