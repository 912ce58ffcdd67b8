// The decision log, and the caps that rest on it.
import { digest } from '../../lib/hash.ts';
import type { Journal, JournalEntry, Store } from '../../store/store.ts';
import { type Consultation, type ConsultDecision, MAX_CONSULTS_PER_RUN } from './decision.ts';

export type DecisionLogEntry = JournalEntry<Consultation>;

export function openDecisionLog(store: Store, workspace: string): Journal<Consultation> {
  return store.journal(workspace, 'decisions');
}

/** The same for a question in any case or spacing. It is stored, so it never changes. */
export function hashQuestion(question: string): string {
  const letters = question.normalize('NFKC').replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, '');
  return digest(letters.toLowerCase().replace(/[?.!]+$/, ''));
}

/** Only a consult that Fable answered, or is answering now, uses up a cap. */
function isCounted({ open, value }: DecisionLogEntry): boolean {
  return open || (value.answer !== null && value.repeats === undefined);
}

/** Why Fable may not be asked, given the entries on the same question and in the same run. */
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
