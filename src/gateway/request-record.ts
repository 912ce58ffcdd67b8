import { toUsd } from '../core/money.ts';
import type { RequestOutcome, RequestRecord } from '../core/record.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { Decided } from './route-request.ts';
import type { Services } from './services.ts';

export function createRequestRecord(
  { id, at, dialect, key, stage }: Pick<RequestRecord, 'id' | 'at' | 'dialect' | 'key' | 'stage'>,
  { turn, conversation, decision, seats, verified }: Decided,
): RequestRecord {
  return {
    id,
    at,
    dialect,
    key,
    stage,
    agent: turn.agent ?? null,
    conversation: conversation.id,
    workspace: conversation.whereabouts.workspace ?? null,
    subagent: turn.subagent !== undefined,
    turn: turn.kind,
    resent: conversation.resent || undefined,
    routedTo: seats.first.tier,
    pinnedBy: decision.pin && (decision.pin.byPerson ? 'person' : 'client'),
    contract: decision.contract,
    rule: decision.rule,
    skill: stage ? `workflow:${stage}` : (decision.skill?.id ?? null),
    reasons: decision.reasons,
    verified: verified ?? null,
    outcome: 'failed',
    attempts: [],
  };
}

export function sumCostUsd({ attempts }: RequestRecord): number {
  return toUsd(attempts.reduce((sum, { cost }) => sum + cost, 0));
}

/** For a request that ends without an attempt of its own to settle, which would have saved it. */
export async function saveRecord(
  { store, log }: Services,
  record: RequestRecord,
  outcome: RequestOutcome,
): Promise<void> {
  record.outcome = outcome;
  await store
    .saveRequest(record)
    .catch((error: unknown) => log.warn({ id: record.id }, `A request is not on record. ${getErrorMessage(error)}`));
}

/** The reply does not wait for the working tree to be read, so the record is brought up to date afterwards. */
export function saveVerifiedLater(
  services: Services,
  record: RequestRecord,
  verdict: Promise<boolean | undefined>,
): void {
  void services.background.run(record.id, async () => {
    const verified = (await verdict) ?? null;
    if (verified !== record.verified) await saveRecord(services, { ...record, verified }, record.outcome);
  });
}
