// When the agent wants to stop: blocks it once if its edits are unverified or its ledger has open items.
import type { HookDecision } from '../agents/shared/hooks.ts';
import { type Ledger, readLedgers } from '../evidence/ledger.ts';
import { findEditBlockers, findLedgerBlockers, type StopBlocker } from './guards.ts';
import {
  claimKeys,
  type HookInvocation,
  type HookSession,
  hasTouchedLedger,
  inspectSession,
  listConversations,
  recordGuardAction,
  withSession,
} from './session.ts';

async function selectBlockers(session: HookSession, blockers: StopBlocker[]): Promise<StopBlocker[]> {
  // An agent that does not say whether this stop follows a block could otherwise never stop.
  if (session.config.guards.closeEveryTurn && session.hook.fields.stop_hook_active === false) {
    if (blockers.length > 0) await recordGuardAction(session, 'close');
    return blockers;
  }
  const keys = blockers.map(({ key }) => key);
  const claimed = await claimKeys(session, 'close', keys, true);
  return blockers.filter(({ key }) => claimed.includes(key));
}

export function handle(invocation: HookInvocation): Promise<HookDecision | undefined> {
  const ledgers = readLedgers(invocation.hook.cwd);
  return withSession(invocation, async (session) => {
    const now = Date.now();
    const touched: Ledger[] = [];
    for (const ledger of ledgers) if (await hasTouchedLedger(session, ledger)) touched.push(ledger);
    const state = await inspectSession(session);
    const blockers = [...findEditBlockers(state, listConversations(session), now), ...findLedgerBlockers(touched)];
    const reasons = (await selectBlockers(session, blockers)).map(({ reason }) => reason);
    return reasons.length > 0 ? { block: ['tiergate is blocking this stop, once.', ...reasons].join('\n') } : undefined;
  });
}
