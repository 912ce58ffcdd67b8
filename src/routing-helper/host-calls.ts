// The helper's own small calls. The agent makes them, and they are recorded like any other.
import type { HostCall, HostCallResult } from '../agents/shared/helper-protocol.ts';
import { priceBill } from '../budget/price.ts';
import type { Model } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';
import type { JudgeCall } from '../gateway/judge.ts';
import { newId } from '../lib/hash.ts';
import { VERDICT_SCHEMA } from '../routing/judge/question.ts';
import type { RoutingSession } from './session.ts';

export type CallHost = (call: HostCall) => Promise<HostCallResult>;
type CallOrigin = Pick<RequestRecord, 'rule' | 'conversation' | 'workspace' | 'agent'>;

const PROBE_TIMEOUT_MS = 5_000;
const OUTAGE_MS = 2 * 60_000;
const DENIAL_STATUSES = [402, 403, 404];

async function callAndRecord(
  { services: { clock, config }, recorder }: RoutingSession,
  callHost: CallHost,
  { model, ...call }: Omit<HostCall, 'model'> & { model: Model },
  { rule, conversation, workspace, agent }: CallOrigin,
): Promise<HostCallResult> {
  const at = clock.now();
  const result = await callHost({ ...call, model: model.id });
  const outcome = result.usage.input > 0 || result.text !== undefined ? 'ok' : 'failed';
  const price = priceBill({ charges: [{ usage: result.usage }], estimated: false }, model, config.catalogue);
  const error = outcome === 'failed' ? (result.status ? `status ${result.status}` : 'no reply in time') : undefined;
  await recorder.add({
    id: newId('req'),
    at,
    dialect: 'internal',
    rule,
    conversation,
    workspace,
    agent,
    subagent: false,
    skill: null,
    reasons: [],
    outcome,
    attempts: [
      { tier: model.tier ?? null, model: model.id, outcome, ...price, error, notes: [], ms: clock.now() - at },
    ],
  });
  return result;
}

export function callJudge(session: RoutingSession, callHost: CallHost): JudgeCall {
  return async ({ question, origin }, { model, instructions, maxTokens }) => {
    const { budget, clock } = session.services;
    if (session.payer.isBilled() && (await budget.findSpentCap(origin, 'cheap'))) return { isSent: false };
    const call = { model, system: instructions, prompt: question, schema: VERDICT_SCHEMA, maxTokens };
    const timing = { effort: 'low' as const, timeoutMs: clock.judgeMs };
    const { text } = await callAndRecord(session, callHost, { ...call, ...timing }, { ...origin, rule: 'judge' });
    return { isSent: true, text };
  };
}

/**
 * A plugin is not told why a step failed, but it is told why a call of its own did. So this asks the model for one
 * token, and excludes the model if that fails too.
 */
export async function probeModel(
  session: RoutingSession,
  callHost: CallHost,
  model: Model,
  origin: RequestRecord,
): Promise<void> {
  const call = { model, prompt: 'Hi', maxTokens: 1, timeoutMs: PROBE_TIMEOUT_MS };
  const { status = 200 } = await callAndRecord(session, callHost, call, { ...origin, rule: 'probe' });
  const now = session.services.clock.now();
  if (DENIAL_STATUSES.includes(status)) {
    session.excluded.set(model.id, { reason: 'is not included in this plan', until: Infinity });
  } else if (status === 429 || status >= 500) {
    const reason = status === 429 ? 'is at its usage limit' : 'is overloaded';
    session.excluded.set(model.id, { reason, until: now + OUTAGE_MS });
  } else session.probedAt.set(model.id, now);
}
