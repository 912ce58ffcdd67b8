// At the start of a session: tells the agent the state of the work in its workspace.
import type { HookDecision } from '../agents/shared/hooks.ts';
import { readAcceptedDecisions } from '../evidence/decision-records.ts';
import { readLedgers } from '../evidence/ledger.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { buildStartContext } from './guards.ts';
import {
  classifyLeadModel,
  countSessionRun,
  type HookInvocation,
  inspectSession,
  recordGuardAction,
  saveSessionStart,
  withSession,
} from './session.ts';

export function handle(invocation: HookInvocation): Promise<HookDecision> {
  const { cwd, fields } = invocation.hook;
  const ledgers = readLedgers(cwd);
  const decisions = readAcceptedDecisions(resolveWorkspace(cwd).root);
  return withSession(invocation, async (session) => {
    const { model } = session;
    const now = Date.now();
    const state = await inspectSession(session);
    // After a compaction it is still the same run of the agent.
    await saveSessionStart(session, { startedAt: fields.source === 'compact' ? session.startedAt : now, model });
    if (invocation.adapter.endsTeam && fields.source !== 'compact') await countSessionRun(session, 'start');
    await recordGuardAction(session, 'start');
    return { context: buildStartContext(state, ledgers, decisions, classifyLeadModel(session), now) };
  });
}
