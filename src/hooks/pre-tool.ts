// Before a tool call: the guards on delegating to a subagent and on creating tasks.
import type { Delegation, HookDecision } from '../agents/shared/hooks.ts';
import { readLedgers } from '../evidence/ledger.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { decideSubagentModel, explainSpawnDenial, explainTaskDenial, isLedgerActive, needsLedger } from './guards.ts';
import {
  claimKeys,
  classifyLeadModel,
  type HookInvocation,
  type HookSession,
  isRouted,
  recordGuardAction,
  toModelClass,
  withSession,
} from './session.ts';

function lacksLedger({ hook, startedAt }: HookSession): boolean {
  return !hook.planning && !readLedgers(hook.cwd).some((ledger) => isLedgerActive(ledger, startedAt));
}

async function guardTask(session: HookSession): Promise<HookDecision | undefined> {
  const { trackerTasks } = session.config.guards;
  if (trackerTasks === null || !lacksLedger(session)) return undefined;
  // Each task takes the first number that is free, so tasks made at the same time are all counted.
  for (let number = 1; number <= trackerTasks; number++) {
    const isLast = number === trackerTasks;
    const [taken] = await claimKeys(session, 'task', [String(number)], isLast);
    if (taken) return isLast ? { deny: explainTaskDenial(number) } : undefined;
  }
  return undefined;
}

async function guardDelegation(session: HookSession, delegation: Delegation): Promise<HookDecision | undefined> {
  const { spawnChars } = session.config.guards;
  if (needsLedger(delegation, spawnChars) && lacksLedger(session)) {
    await recordGuardAction(session, 'spawn');
    return { deny: explainSpawnDenial(spawnChars) };
  }
  const model = session.adapter.findSubagentModel?.(session.hook, resolveWorkspace(session.hook.cwd).root);
  if (!model) return undefined;
  const decision = decideSubagentModel(
    model === 'inherit' ? model : toModelClass(model),
    classifyLeadModel(session),
    isRouted(session),
  );
  if (decision) await recordGuardAction(session, 'subagent-model');
  return decision;
}

export function handle(invocation: HookInvocation): Promise<HookDecision | undefined> {
  const delegation = invocation.adapter.readDelegation?.(invocation.hook);
  return withSession(invocation, (session) => (delegation ? guardDelegation(session, delegation) : guardTask(session)));
}
