// When the agent wants to stop: blocks it once if its edits are unverified or its ledger has open items.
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

export function handle(invocation: HookInvocation): Promise<HookDecision | undefined> {
  const ledgers = readLedgers(invocation.hook.cwd);
  return withSession(invocation, async (session) => {
    const now = Date.now();
    const touched: Ledger[] = [];
    for (const ledger of ledgers) if (await hasTouchedLedger(session, ledger)) touched.push(ledger);
    const state = await inspectSession(session);
    const blockers = [...findEditBlockers(state, listConversations(session), now), ...findLedgerBlockers(touched)];
    const keys = blockers.map(({ key }) => key);
    const claimed = await claimKeys(session, 'close', keys, true);
    const reasons = blockers.filter(({ key }) => claimed.includes(key)).map(({ reason }) => reason);
    return reasons.length > 0 ? { block: ['tiergate is blocking this stop, once.', ...reasons].join('\n') } : undefined;
  });
}
