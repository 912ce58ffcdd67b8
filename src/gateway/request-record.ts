// The record of a request, which the reports and the dashboard read, and its line in the log.
import { isDeepStrictEqual } from 'node:util';
import { toUsd } from '../core/money.ts';
import { getFinalTier, type RequestOutcome, type RequestRecord } from '../core/record.ts';
import type { WorkState } from '../core/work.ts';
import { isVerified } from '../evidence/state.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { FallbackReason, RoutingDecision } from '../routing/types.ts';
import type { RequestToRecord, TurnContext } from './read-request.ts';
import type { Services } from './services.ts';
import { reportTurn, reportWork } from './turn-report.ts';

/** Makes the record and attaches it to the timeline. It is stored with each attempt, or by `saveRecord`. */
export function openRecord(
  { clock, config, key }: Services,
  request: RequestToRecord,
  context: TurnContext,
  decision: RoutingDecision,
): RequestRecord {
  const { timeline, dialect, stage, call } = request;
  const { turn, conversation, work } = context;
  const verified = areEditsVerified(work?.state, conversation.id);
  const record: RequestRecord = {
    id: timeline.id,
    at: clock.now(),
    dialect: dialect.name,
    key: key?.name,
    stage,
    trial: config.budgets.trial && true,
    agent: turn.agent ?? null,
    conversation: conversation.id,
    workspace: conversation.location.workspace ?? null,
    subagent: turn.subagent !== undefined,
    turn: turn.kind,
    resent: conversation.isRetry || undefined,
    routedTo: decision.plan.primary.tier,
    pinnedBy: decision.pin && (decision.pin.byPerson ? 'person' : 'client'),
    contract: decision.contract,
    rule: decision.rule,
    skill: stage ? `workflow:${stage}` : (decision.skill?.id ?? null),
    reasons: [...decision.reasons],
    // While the working tree is still being read, nothing counts as verified.
    verified: verified && work?.inspected ? false : verified,
    inTurn: reportTurn(request, context, decision),
    outcome: 'failed',
    attempts: [],
  };
  timeline.record = record;
  timeline.stream = call.stream;
  return record;
}

/** Null if the conversation has made no edits. */
function areEditsVerified(state: WorkState | undefined, conversation: string): boolean | null {
  return state?.edits.some(({ by }) => by === conversation) ? isVerified(state) : null;
}

export function sumCostUsd({ attempts }: RequestRecord): number {
  return toUsd(attempts.reduce((sum, { cost }) => sum + cost, 0));
}

/** For a request that ends without an attempt, since it is otherwise the settling of an attempt that stores it. */
export async function saveRecord(
  { store, log }: Services,
  record: RequestRecord,
  outcome: RequestOutcome,
): Promise<void> {
  record.outcome = outcome;
  await store
    .saveRequest(record)
    .catch((error: unknown) =>
      log.warn({ id: record.id }, `A request could not be recorded. ${getErrorMessage(error)}`),
    );
}

/** Logs the request. The reply does not wait for the working tree to be read, so `verified` is updated afterwards. */
export function closeRecord(
  services: Services,
  request: RequestToRecord & TurnContext & { record: RequestRecord },
  fallback?: FallbackReason,
): void {
  const { record, work, startedMs } = request;
  if (work?.inspected) updateVerifiedLater(services, record, request, work.inspected);
  logRecord(services, record, performance.now() - startedMs, fallback);
}

export function logRecord(
  { log }: Services,
  record: RequestRecord,
  elapsedMs: number,
  fallback?: FallbackReason,
): void {
  const { id, key, rule, skill, outcome } = record;
  const { model, error } = record.attempts.at(-1) ?? {};
  const tier = getFinalTier(record) ?? undefined;
  const costUsd = sumCostUsd(record);
  const ms = Math.round(elapsedMs);
  log.info({ id, key, rule, skill, tier, model, outcome, costUsd, ms, fallback, error }, 'request');
}

function updateVerifiedLater(
  services: Services,
  record: RequestRecord,
  context: TurnContext,
  inspected: Promise<WorkState | undefined>,
): void {
  void services.background.run(record.id, async () => {
    const state = await inspected;
    const verified = areEditsVerified(state, context.conversation.id);
    const inTurn = record.inTurn && { ...record.inTurn, ...reportWork(context, state) };
    const hasChanged = verified !== record.verified || !isDeepStrictEqual(inTurn, record.inTurn);
    if (hasChanged) await saveRecord(services, { ...record, verified, inTurn }, record.outcome);
  });
}
