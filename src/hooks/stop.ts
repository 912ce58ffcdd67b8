import type { HookDecision } from '../agents/shared/hooks.ts';
import { type Ledger, readLedgers } from '../evidence/ledger.ts';
import { findEditBlockers, findLedgerBlockers } from './guards.ts';
import {
  claimKeys,
  type HookInvocation,
  hasTouchedLedger,
  inspectSession,
  listConversations,
  withSession,
} from './session.ts';

export function handle(occasion: HookInvocation): Promise<HookDecision | undefined> {
  const ledgers = readLedgers(occasion.hook.cwd);
  return withSession(occasion, async (session) => {
    const now = Date.now();
    const touched: Ledger[] = [];
    for (const ledger of ledgers) if (await hasTouchedLedger(session, ledger)) touched.push(ledger);
    const state = await inspectSession(session);
    const holds = [...findEditBlockers(state, listConversations(session), now), ...findLedgerBlockers(touched)];

    const fresh = await claimKeys(
      session,
      'close',
      holds.map(({ key }) => key),
      true,
    );
    const reasons = holds.filter(({ key }) => fresh.includes(key)).map(({ reason }) => reason);
    return reasons.length > 0 ? { block: ['tiergate is holding this stop, once.', ...reasons].join('\n') } : undefined;
  });
}
