import { type Ledger, readLedgers } from '../evidence/ledger.ts';
import { editHolds, ledgerHolds } from './guards.ts';
import type { Answer } from './host.ts';
import { claim, conversationsOf, hasTouched, inSession, inspectSession, type Occasion } from './session.ts';

export function handle(occasion: Occasion): Promise<Answer | undefined> {
  const ledgers = readLedgers(occasion.hook.cwd);
  return inSession(occasion, async (session) => {
    const now = Date.now();
    const touched: Ledger[] = [];
    for (const ledger of ledgers) if (await hasTouched(session, ledger)) touched.push(ledger);
    const state = await inspectSession(session);
    const holds = [...editHolds(state, conversationsOf(session), now), ...ledgerHolds(touched)];

    const fresh = await claim(
      session,
      'close',
      holds.map(({ key }) => key),
      true,
    );
    const reasons = holds.filter(({ key }) => fresh.includes(key)).map(({ reason }) => reason);
    return reasons.length > 0 ? { block: ['tiergate is holding this stop, once.', ...reasons].join('\n') } : undefined;
  });
}
