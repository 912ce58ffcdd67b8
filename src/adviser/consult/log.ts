// The decision log, and the limits on consults that are counted from it.
import { digest } from '../../lib/hash.ts';
import type { Journal, JournalEntry, Store } from '../../store/store.ts';
import { type Consultation, type ConsultDecision, MAX_CONSULTS_PER_RUN } from './decision.ts';

export type DecisionLogEntry = JournalEntry<Consultation>;

export function openDecisionLog(store: Store, workspace: string): Journal<Consultation> {
  return store.journal(workspace, 'decisions');
}

/** Ignores letter case and spacing. The hash is stored, so this function must never change. */
export function hashQuestion(question: string): string {
  const letters = question.normalize('NFKC').replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, '');
  return digest(letters.toLowerCase().replace(/[?.!]+$/, ''));
}

/** A consult counts against the limits only if Fable answered it, or is answering it now. */
function isCounted({ open, value }: DecisionLogEntry): boolean {
  return open || (value.answer !== null && value.repeats === undefined);
}

/** Returns a decision if Fable may not be asked: the question is a repeat, or the run has used up its consults. */
export function checkConsultLimits(
  sameQuestion: DecisionLogEntry[],
  sameRun: DecisionLogEntry[],
): ConsultDecision | undefined {
  const earlier = sameQuestion.find(isCounted)?.value;
  if (earlier) {
    const { id, answer, vetoes } = earlier;
    // Asking again does not lift a veto.
    return { verdict: vetoes.length > 0 ? 'vetoed' : 'ask', reason: 'repeat', repeats: id, answer, vetoes };
  }
  return sameRun.filter(isCounted).length >= MAX_CONSULTS_PER_RUN ? { verdict: 'ask', reason: 'cap' } : undefined;
}
