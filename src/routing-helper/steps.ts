// The life of a step: it is prepared, it starts, and each of its attempts ends in a record and perhaps a fallback.
import type { AttemptReport, HelperMethods } from '../agents/shared/helper-protocol.ts';
import { DEFAULT_CACHE_TTL_MS, LONG_CACHE_MS } from '../core/cache-lifetime.ts';
import { toTextBlock } from '../core/hub.ts';
import { sumPromptTokens } from '../core/record.ts';
import { describePrompt } from '../gateway/prompt-facts.ts';
import { closeRecord, openRecord } from '../gateway/request-record.ts';
import type { FallbackReason } from '../routing/types.ts';
import { getEffort, toAttempt } from './attempt.ts';
import { type CallHost, probeModel } from './host-calls.ts';
import { findAgentModel, findPermittedAgentModel, hasText, routeThread, updateThread } from './route.ts';
import { noteRouted } from './routed-answers.ts';
import { explainExcluded, type RoutingSession } from './session.ts';
import { buildSessionStatus } from './status.ts';
import type { OpenStep, RoutedStep, ThreadState } from './types.ts';

type Params<Method extends keyof HelperMethods> = HelperMethods[Method]['params'];
type Result<Method extends keyof HelperMethods> = Promise<HelperMethods[Method]['result']>;

const PROBE_VALID_MS = 2 * 60_000;
/** A step usually starts within milliseconds. After a longer wait, caches and the state of the work may have changed. */
const PREPARED_VALID_MS = 500;

/** The step's texts that the agent has not been given yet. */
function takeText({ given }: ThreadState, { texts }: RoutedStep): string | undefined {
  const fresh = texts.filter((text) => !given.includes(text));
  given.push(...fresh);
  return fresh.join('\n\n') || undefined;
}

export async function prepareStep(
  session: RoutingSession,
  { prompt, ...update }: Params<'prepare'>,
  callHost: CallHost,
): Result<'prepare'> {
  const thread = await updateThread(session, update);
  if (thread.pickedBy === 'person') return {};
  // What was given for an earlier message is in the history by now, or was taken back along with that message.
  if (prompt) thread.given = [];
  const routed = await routeThread(session, thread, callHost, prompt);
  // The person's message is not in the history yet, and the agent adds to it.
  thread.prepared = prompt ? undefined : routed;
  return { text: takeText(thread, routed) };
}

function takePrepared(thread: ThreadState): RoutedStep | undefined {
  const { prepared } = thread;
  thread.prepared = undefined;
  return prepared && performance.now() - prepared.startedMs < PREPARED_VALID_MS ? prepared : undefined;
}

export async function startStep(session: RoutingSession, update: Params<'start'>, callHost: CallHost): Result<'start'> {
  const thread = await updateThread(session, update);
  // The agent is set up for other models than Anthropic's, or for one that has no price here.
  if (thread.model && !findAgentModel(session, thread)) {
    const notice = `not routing: ${thread.model} is not a model that tiergate knows`;
    return { status: notice, notice };
  }

  const agentModel = findPermittedAgentModel(session, thread);
  const routed = takePrepared(thread) ?? (await routeThread(session, thread, callHost));
  const { decision, windowReason } = routed;
  const record = openRecord(session.services, routed, routed, decision);
  record.resent = undefined;
  record.prompt = describePrompt(routed, routed.contracts);
  if (windowReason && !decision.pin) record.reasons.push(windowReason);
  // Once every tier has refused, the agent's own ways around a refusal are left, and they begin with its own model.
  const isExhausted = !decision.pin && routed.conversation.past.refused.includes(decision.plan.primary.id);
  const model = ((thread.pickedBy === 'person' || isExhausted) && agentModel) || decision.plan.primary;
  const step: OpenStep = { ...routed, thread, record, model, agentModel, refused: [], attemptStartedMs: 0 };

  const exclusion = explainExcluded(session, model.id);
  if (exclusion) fallBack(session, step, 'unavailable', exclusion);
  const stop = await applyCaps(session, step);
  if (stop) return { stop, status: 'stopped by a spent cap' };
  session.steps.set(record.id, step);
  return { step: record.id, text: takeText(thread, routed), ...(await beginAttempt(session, step)) };
}

/** Moves the step below any tier whose cap is spent. If it cannot go on, it is recorded, and this returns why. */
async function applyCaps(session: RoutingSession, step: OpenStep): Promise<string | undefined> {
  const { budget, store } = session.services;
  const { record } = step;
  while (session.payer.isBilled()) {
    const spent = await budget.findSpentCap(record, step.model.tier ?? null);
    if (!spent) break;
    if (spent.cap.scope.startsWith('tier:') && fallBack(session, step, 'budget', 'has spent its cap')) continue;
    await store.saveRequest({ ...record, outcome: 'blocked', stoppedBy: spent.cap.title });
    return spent.message;
  }
  return undefined;
}

async function beginAttempt(session: RoutingSession, step: OpenStep): Result<'end'> {
  const { model, agentModel, thread } = step;
  step.attemptStartedMs = performance.now();
  const status = await buildSessionStatus(session, step);
  if (thread.pickedBy === 'person') return status;
  // The agent's own name for its model may also select a context size.
  const name = (model.id === agentModel?.id && thread.model) || model.id;
  return { target: { model: name, effort: getEffort(step) }, ...status };
}

/** Moves the step to the next model, if there is one. `cause` follows the name of the model that it leaves. */
function fallBack(session: RoutingSession, step: OpenStep, reason: FallbackReason | 'unexplained', cause: string) {
  const { model, agentModel, decision, record, thread } = step;
  if (thread.pickedBy === 'person') return false;
  const tried = [model.id, ...record.attempts.map((attempt) => attempt.model)];
  const planned = reason === 'unexplained' ? undefined : decision.plan.findFallback(model, reason, tried);
  // No step may fail that the agent's own model would have answered.
  const mayUseOwn = reason !== 'budget' && reason !== 'refusal' && agentModel && !tried.includes(agentModel.id);
  const next = planned ?? (mayUseOwn && !explainExcluded(session, agentModel.id) ? agentModel : undefined);
  if (!next) return false;
  step.fallback = `${model.tier ?? model.id} ${cause}`;
  record.fallback ??= { from: model.tier ?? model.id, reason: reason === 'unexplained' ? 'error' : reason };
  record.reasons.push(`${model.id} ${cause}, so the request fell back to ${next.id}`);
  step.model = next;
  return true;
}

function getStep({ steps }: RoutingSession, id: string): OpenStep {
  const step = steps.get(id);
  if (!step) throw new Error('its helper process was restarted during a step');
  return step;
}

export async function checkModel(
  session: RoutingSession,
  params: Params<'check'>,
  callHost: CallHost,
): Result<'check'> {
  const { model, agentModel, record, thread } = getStep(session, params.step);
  const wasUp = session.services.clock.now() - (session.probedAt.get(model.id) ?? 0) < PROBE_VALID_MS;
  // The agent deals with its own model's outages, as it would with no routing.
  if (wasUp || thread.pickedBy || model.id === agentModel?.id) return { isDown: false };
  await probeModel(session, callHost, model, record);
  const isDown = explainExcluded(session, model.id) !== undefined;
  return { isDown: isDown && explainExcluded(session, agentModel?.id ?? model.id) === undefined };
}

export async function endAttempt(session: RoutingSession, report: Params<'end'>, callHost: CallHost): Result<'end'> {
  const step = getStep(session, report.step);
  await session.payer.noteWindows(report.windows, report.outcome === 'ok');
  // A probe may have timed out while the model was at work on this answer.
  if (report.outcome === 'ok') session.excluded.delete(step.model.id);
  await recordAttempt(session, step, report);
  if (!report.isCommitted && (await recover(session, step, report, callHost)) && !(await applyCaps(session, step))) {
    return beginAttempt(session, step);
  }
  await finishStep(session, step, report);
  return buildSessionStatus(session, step);
}

async function recordAttempt(session: RoutingSession, step: OpenStep, report: AttemptReport): Promise<void> {
  if (report.outcome === 'refused') step.refused.push(step.model.id);
  step.record.attempts.push(toAttempt(session.services.config.catalogue, step, report));
  step.record.outcome = report.outcome;
  await session.recorder.add(step.record);
}

/** Whether the step has moved to another model. */
async function recover(session: RoutingSession, step: OpenStep, { outcome }: AttemptReport, callHost: CallHost) {
  if (outcome === 'refused') return fallBack(session, step, 'refusal', 'refused');
  if (outcome !== 'failed' || step.thread.pickedBy === 'person') return false;
  const { model, record } = step;
  if (!explainExcluded(session, model.id)) await probeModel(session, callHost, model, record);
  const exclusion = explainExcluded(session, model.id);
  return fallBack(session, step, exclusion ? 'unavailable' : 'unexplained', exclusion ?? 'failed');
}

async function finishStep(session: RoutingSession, step: OpenStep, report: AttemptReport): Promise<void> {
  const { conversation, decision, record, thread, model, refused, size } = step;
  const { outcome, usage, answer, isCommitted } = report;
  session.steps.delete(record.id);
  const route = decision.nextRoute;
  if (outcome !== 'ok' && !(outcome === 'aborted' && isCommitted)) await conversation.remember({ route, refused });
  else {
    if (!thread.isSubagent && thread.pickedBy !== 'person') await noteRouted(session, model.id, answer);
    // A text that came too late for this request shows in the history only after the next.
    thread.given = thread.given.filter((text) => !hasText(thread.messages, text));
    thread.judged = undefined;
    const tokens = usage ? sumPromptTokens(usage) : size.tokens;
    thread.unseenTokens += tokens - size.tokens;
    if (usage?.cacheWrite1h || usage?.cacheWrite5m)
      session.cacheMs = usage.cacheWrite1h ? LONG_CACHE_MS : DEFAULT_CACHE_TTL_MS;
    const calls = answer.callIds.map((id) => ({ type: 'tool_use' as const, id, name: '', input: {} }));
    await conversation.remember({
      route: { ...route, answered: { tier: model.tier, model: model.id } },
      refused,
      cached: { model: model.id, cache: { until: record.at + session.cacheMs, tokens, effort: getEffort(step) } },
      answer: outcome === 'ok' ? [toTextBlock(answer.text), ...calls] : undefined,
    });
  }
  closeRecord(session.services, step);
}

/** Records the steps that were under way when the agent ended. */
export async function abandonSteps(session: RoutingSession): Promise<void> {
  const answer = { text: '', callIds: [], outputChars: 0 };
  for (const step of session.steps.values()) {
    await recordAttempt(session, step, { outcome: 'aborted', isCommitted: false, answer, windows: [] });
  }
}
