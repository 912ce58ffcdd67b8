// Who answered last in one agent session, why, and what the session has cost.
import { getFinalTier, isOverhead, type RequestRecord } from '../core/record.ts';
import type { SessionSummary } from '../core/session-line.ts';
import type { RequestFilter, Store } from '../store/store.ts';

const MAX_SESSION_REQUESTS = 20_000;

/** Whether it was for the person's own thread, and not for a subagent, a workflow or housekeeping. */
export function isMainRequest({ subagent, stage, turn, rule }: RequestRecord): boolean {
  const isHousekeeping = turn === 'side' || turn === 'compaction' || rule === 'side-request';
  return !subagent && !stage && !isHousekeeping && !isOverhead({ rule, turn });
}

function getModelName(record: RequestRecord): string {
  return getFinalTier(record) ?? record.attempts.at(-1)?.model ?? 'no model';
}

/** The request that brought the turn to its present model. Later steps only say that they stay there. */
function findChoice(last: RequestRecord, earlier: RequestRecord[]): RequestRecord {
  let choice = last;
  for (const record of earlier) {
    if (choice.turn !== 'step' || getModelName(record) !== getModelName(last)) break;
    choice = record;
  }
  return choice;
}

function describeOutcome({ outcome, stoppedBy = 'budget' }: RequestRecord): string | undefined {
  if (outcome === 'blocked') return `stopped by the ${stoppedBy}`;
  return outcome === 'ok' || outcome === 'aborted' ? undefined : outcome;
}

/** Undefined until the session's main thread has made a request. */
export async function readSessionSummary(
  store: Store,
  session: Pick<RequestFilter, 'key'> & { conversation: string },
): Promise<SessionSummary | undefined> {
  const records = await store.requests({ ...session, limit: MAX_SESSION_REQUESTS });
  const [last, ...earlier] = records.filter(isMainRequest);
  if (!last) return undefined;
  const { rule, fallback } = findChoice(last, earlier);
  // A session can be resumed under the other way of paying, and list prices must not be added to a bill.
  const paidAlike = records.filter(({ subscription }) => !subscription === !last.subscription);
  return {
    model: getModelName(last),
    reason: rule,
    remarks: [fallback && `fallback from ${fallback.from}: ${fallback.reason}`, describeOutcome(last)],
    cost: paidAlike.flatMap(({ attempts }) => attempts).reduce((sum, { cost }) => sum + cost, 0),
    subscription: last.subscription,
  };
}
