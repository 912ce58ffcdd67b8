// The calls that the helper asks the agent to make. They are recorded like any other.
import type { AttemptReport, HostCall, HostCallResult } from '../agents/shared/helper-protocol.ts';
import { priceBill } from '../budget/price.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { type Bill, JUDGE, PROBE, type RequestRecord, sumPromptTokens } from '../core/record.ts';
import type { JudgeCall } from '../gateway/judge.ts';
import { newId } from '../lib/hash.ts';
import { VERDICT_SCHEMA } from '../routing/judge/question.ts';
import { estimateTokensByLength } from './attempt.ts';
import type { RoutingSession } from './session.ts';

export type CallHost = (call: HostCall) => Promise<HostCallResult>;
type CallOrigin = Pick<RequestRecord, 'rule' | 'conversation' | 'workspace' | 'agent' | 'stage'> & {
  reasons?: string[];
};
type ModelCall = Omit<HostCall, 'model'> & { model: Model };
type AttemptOutcome = AttemptReport['outcome'];

const PROBE_TIMEOUT_MS = 5_000;
const OUTAGE_MS = 2 * 60_000;

export function isDenial(status: number): boolean {
  return [402, 403, 404].includes(status);
}

export function openCallRecord({ services }: RoutingSession, origin: CallOrigin): RequestRecord {
  const { rule, conversation, workspace, agent, stage, reasons = [] } = origin;
  return {
    id: newId('req'),
    at: services.clock.now(),
    dialect: stage ? 'messages' : 'internal',
    rule,
    conversation,
    workspace,
    agent,
    stage,
    subagent: false,
    // Reports group by skill, so this gives the judge and the probes rows of their own.
    skill: stage ? `workflow:${stage}` : (rule ?? null),
    reasons,
    outcome: 'failed',
    attempts: [],
  };
}

function readOutcome({ text, content, status, usage }: HostCallResult, call: ModelCall): AttemptOutcome {
  if (status) return 'failed';
  // Only a workflow's prompt is made of messages, and only its calls can be cancelled.
  if (typeof call.prompt === 'string') return usage.input > 0 || text !== undefined ? 'ok' : 'failed';
  if (!content) return 'aborted';
  return content.length > 0 || usage.output >= call.maxTokens ? 'ok' : 'refused';
}

function toBill({ usage }: HostCallResult, outcome: AttemptOutcome, { system, prompt }: ModelCall): Bill {
  if (outcome !== 'aborted') return { charges: [{ usage }], estimated: false };
  // The agent may report no usage for a call that was cut short.
  const input =
    sumPromptTokens(usage) > 0 ? usage.input : estimateTokensByLength(JSON.stringify([system, prompt]).length);
  return { charges: [{ usage: { ...usage, input } }], estimated: true };
}

export async function callAndRecord(
  session: RoutingSession,
  callHost: CallHost,
  call: ModelCall,
  origin: CallOrigin,
): Promise<{ result: HostCallResult; outcome: AttemptOutcome; cost: Nanos }> {
  const { clock, config } = session.services;
  const { model, effort } = call;
  const record = openCallRecord(session, origin);
  const result = await callHost({ ...call, model: model.id });
  const outcome = readOutcome(result, call);
  const price = priceBill(toBill(result, outcome, call), model, config.catalogue);
  const error = outcome === 'failed' ? (result.status ? `status ${result.status}` : 'no reply in time') : undefined;
  const ms = clock.now() - record.at;
  const attempt = { tier: model.tier ?? null, model: model.id, effort, outcome, ...price, error, notes: [], ms };
  await session.recorder.add({ ...record, outcome, attempts: [attempt] });
  return { result, outcome, cost: price.cost };
}

export function callJudge(session: RoutingSession, callHost: CallHost): JudgeCall {
  return async ({ question, origin }, { model, instructions, maxTokens }) => {
    const { budget, clock } = session.services;
    if (session.payer.isBilled() && (await budget.findSpentCap(origin, 'cheap'))) return { isSent: false };
    const call = { model, system: instructions, prompt: question, schema: VERDICT_SCHEMA, maxTokens };
    const timing = { effort: 'low' as const, timeoutMs: clock.judgeMs };
    const { result } = await callAndRecord(session, callHost, { ...call, ...timing }, { ...origin, rule: JUDGE });
    return { isSent: true, text: result.text };
  };
}

/**
 * A plugin is not told why a step failed, but it is told why a call of its own did. So this asks the model for one
 * token, and excludes the model if that fails too. No reply counts, since the agent waits out a limit before it retries.
 */
export async function probeModel(
  session: RoutingSession,
  callHost: CallHost,
  model: Model,
  { conversation, workspace, agent }: CallOrigin,
): Promise<void> {
  const call = { model, prompt: 'Hi', maxTokens: 1, effort: 'low' as const, timeoutMs: PROBE_TIMEOUT_MS };
  const origin = { conversation, workspace, agent, rule: PROBE };
  const { result, outcome } = await callAndRecord(session, callHost, call, origin);
  const { status = 200 } = result;
  const now = session.services.clock.now();
  if (isDenial(status)) {
    session.excluded.set(model.id, { reason: 'is not included in this plan', until: Infinity });
  } else if (status === 429 || status >= 500) {
    const reason = status === 429 ? 'is at its usage limit' : 'is overloaded';
    session.excluded.set(model.id, { reason, until: now + OUTAGE_MS, isOutage: status !== 429 });
  } else if (outcome === 'failed' && !result.status) {
    session.excluded.set(model.id, { reason: 'is not answering', until: now + OUTAGE_MS, isOutage: true });
  } else session.probedAt.set(model.id, now);
}
