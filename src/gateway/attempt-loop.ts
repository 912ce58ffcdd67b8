// Retries and fallbacks: call a model, and from the outcome decide whether to call it again, call another, or stop.

import { setTimeout as sleep } from 'node:timers/promises';
import { isThinking, toBlocks } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { isVisible } from '../core/reply.ts';
import { getElapsedMs, timeWait } from '../monitoring/timeline.ts';
import type { FallbackReason } from '../routing/types.ts';
import {
  isKeyRejected,
  isModelUnavailable,
  isThinkingRejected,
  isTransient,
  type UpstreamError,
} from '../upstreams/errors.ts';
import { readReportedOutputRoom } from '../upstreams/output-room.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import type { AttemptContext, AttemptResult } from './attempt.ts';
import { prepareEffort } from './attempt-effort.ts';
import { runUntilFinished } from './continuation.ts';
import { createFallbackLog, type FallbackLog } from './fallback-log.ts';
import { chooseCallHoldMs, chooseRetryEnding, type RetryEnding } from './partial-call.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { RoutedRequest } from './route-request.ts';
import type { Services } from './services.ts';
import { warnOfSubstitution } from './tier-notices.ts';

/** If an upstream asks for a longer wait than this, the request falls back instead. */
const MAX_RETRY_DELAY_MS = 2_000;
/** Enough to think and to write a large edit. */
const AMPLE_OUTPUT_TOKENS = 8192;
/** Fewer are too few for any useful answer. */
const MIN_OUTPUT_TOKENS = 256;
export const THINKING_LEFT_OUT = 'earlier thinking left out, after the upstream rejected it';

export interface FinalAttempt {
  /** The last model that was tried, and how that went. */
  model: Model;
  result: AttemptResult;
  /** The base ids of the models that refused, which the conversation's next request should avoid. */
  refused: string[];
  fallbackReason?: FallbackReason;
  /** Replaces the ending of a reply that stopped inside a streamed tool call. */
  retryEnding?: RetryEnding;
}

type AttemptReports = Pick<AttemptContext, 'onSent' | 'settlements'>;
type FailedAttempt = Extract<AttemptResult, { outcome: 'failed' }>;

interface AttemptLoop {
  readonly services: Services;
  readonly request: RoutedRequest;
  readonly writer: ResponseWriter;
  readonly reports: AttemptReports;
  readonly fallbackLog: FallbackLog;
  /** The model and the prompt of the next attempt, and the notes for its record. */
  model: Model;
  prompt: Prompt;
  notes: string[];
  /** The ids of the models that the request has moved on from, and the base ids of those that refused it. */
  readonly tried: string[];
  readonly refused: string[];
  /** The models that said the account may not use them, each with its error. */
  readonly denials: Map<Model, string>;
  /** Each remedy is used only once, which is what makes the loop end. */
  readonly usedRemedies: Set<string>;
  /** The primary model, if it was skipped for its open circuit breaker and has not been tried since. */
  skipped?: Model;
  /** The first block by a cap. It is the one to report if every model is blocked. */
  firstBlock?: AttemptResult;
  /** The latest transient failure that the request has moved on from, while it has stayed in that tier. */
  outage?: { model: Model; result: AttemptResult };
}

/** Rejects only if an attempt could not be started: on an abort, or a StoreError. */
export async function runAttempts(
  services: Services,
  request: RoutedRequest,
  prompt: Prompt,
  writer: ResponseWriter,
  reports: AttemptReports,
): Promise<FinalAttempt> {
  const { primary, substitution } = request.decision.plan;
  request.record.substitution = substitution;
  if (substitution) warnOfSubstitution(services, substitution);
  const loop: AttemptLoop = {
    services,
    request,
    writer,
    reports,
    fallbackLog: createFallbackLog(request.record, request.timeline, primary),
    model: primary,
    prompt,
    notes: [],
    tried: [],
    refused: [],
    denials: new Map(),
    usedRemedies: new Set(),
  };
  skipIfCircuitOpen(loop);
  for (;;) {
    const result = await callModel(loop);
    const triesAgain = (await prepareNextAttempt(loop, result)) || returnToSkipped(loop, result);
    if (!triesAgain) return finishLoop(loop, result);
  }
}

function skipIfCircuitOpen(loop: AttemptLoop): void {
  const { model } = loop;
  const { breaker } = loop.services;
  if (breaker.isUnavailable(model) && fallBack(loop, 'unavailable')) return;
  // A conversation that the model has cached would lose more by leaving than by trying.
  if (!breaker.isOpen(model) || loop.request.conversation.past.warm[model.id]) return;
  const next = findFallback(loop, 'error', breaker.isOpen);
  if (!next) return;
  loop.fallbackLog.onFallback(model, 'error', 'it keeps failing, so its circuit breaker is open');
  loop.skipped = model;
  loop.model = next;
}

/** Calls the loop's current model, and tells the circuit breaker how that went. */
async function callModel(loop: AttemptLoop): Promise<AttemptResult> {
  const { services, writer, reports, fallbackLog, model } = loop;
  const { conversation, size, record, timeline, signal } = loop.request;
  const { prompt, effort, effortMessages, notes } = await prepareEffort(loop.request, loop.prompt, model);
  writer.restart();
  writer.headers = fallbackLog.buildHeaders(model);

  const callHoldMs = chooseCallHoldMs(services, loop.request, prompt, model);
  const monitor = services.breaker.monitor(model);
  const push: ResponseWriter['push'] = (frames) => {
    if (frames.some(({ events }) => events.some(isVisible))) {
      monitor.onContent();
      timeline.firstContentMs ??= getElapsedMs(timeline);
    }
    return writer.push(frames);
  };
  let result: AttemptResult | undefined;
  try {
    result = await runUntilFinished(
      services,
      {
        prompt,
        size,
        record,
        timeline,
        signal,
        callHoldMs,
        key: services.key,
        writer: { ...writer, push },
        ...reports,
      },
      {
        model,
        effort,
        effortMessages,
        cachedUpTo: conversation.findLastCachedMessage(model.id),
        cachedTokens: conversation.past.warm[model.id]?.tokens,
        notes: [...loop.notes.splice(0), ...notes],
        onAdmitted: () => fallbackLog.onCall(model),
      },
    );
    return result;
  } finally {
    monitor.onEnd(result);
  }
}

/** Sets the loop up for another attempt and returns true, if the outcome calls for one and one is possible. */
async function prepareNextAttempt(loop: AttemptLoop, result: AttemptResult): Promise<boolean> {
  const { model, writer } = loop;
  switch (result.outcome) {
    case 'blocked':
      loop.firstBlock ??= result;
      loop.fallbackLog.onBlocked(model, result.cap);
      return fallBack(loop, 'budget');
    case 'refused':
      if (getUpstream(model).format.finalRefusals.includes(result.reply.stop_details?.category ?? '')) return false;
      loop.refused.push(model.baseId);
      return !writer.isCommitted() && fallBack(loop, 'refusal');
    case 'failed':
      return !writer.isCommitted() && recoverFromError(loop, result);
    default:
      return false;
  }
}

async function recoverFromError(loop: AttemptLoop, result: FailedAttempt): Promise<boolean> {
  const { error, options } = result;
  const { model } = loop;
  if (isThinkingRejected(error) && dropThinking(loop)) return true;
  if (error.detail.code === 'context_length_exceeded') return recoverFromOverflow(loop, error, options);
  if (isModelUnavailable(error)) {
    if (model.tier) loop.denials.set(model, error.summary);
    return fallBack(loop, 'unavailable');
  }
  if (isKeyRejected(error)) {
    if (leaveRejectedKey(loop, error)) return true;
    if (!isTransient(error)) return loop.outage !== undefined && fallBack(loop, 'error');
  }
  if (!isTransient(error)) return dropEffortMessages(loop, error, options);
  if (await waitToRetry(loop, error)) return true;
  loop.outage = { model, result };
  return fallBack(loop, 'error');
}

/** Another tier would only hide a bad key, so the request moves no further than to another of this tier's hosts. */
function leaveRejectedKey(loop: AttemptLoop, { summary }: UpstreamError): boolean {
  const { model } = loop;
  const isExcluded = (next: Model) => next.provider.name === model.provider.name || !isInSameTier(next, model);
  const next = findFallback(loop, 'unavailable', isExcluded);
  if (!next) return false;
  if (model.tier) loop.denials.set(model, summary);
  loop.fallbackLog.onFallback(model, 'unavailable', summary);
  switchTo(loop, next);
  return true;
}

/** The same model on another host counts too, whichever tier lists it. */
function isInSameTier(a: Model, b: Model): boolean {
  return a.baseId === b.baseId || a.tier === b.tier;
}

/** False if the prompt has no thinking to drop. */
function dropThinking(loop: AttemptLoop): boolean {
  const { hub } = loop.prompt;
  if (!hub.messages.some(({ content }) => toBlocks(content).some(isThinking))) return false;
  loop.prompt = { ...loop.prompt, hub: loop.request.conversation.dropThinking(hub) };
  loop.notes = [THINKING_LEFT_OUT];
  return true;
}

/**
 * False if they cannot be the cause. A relay may not know them, and each words that differently, so any request that is
 * called invalid is tried once without them.
 */
function dropEffortMessages(loop: AttemptLoop, { status }: UpstreamError, { effortMessages }: CallOptions): boolean {
  if (!effortMessages?.after.size || (status !== 400 && status !== 422)) return false;
  loop.request.conversation.rejectEffortMessages(loop.model.id);
  loop.notes = ['effort messages left out, after the upstream rejected the request'];
  return true;
}

/** Lowers the output limit to the room that the prompt leaves. If that room is small, a larger model is tried first. */
function recoverFromOverflow(loop: AttemptLoop, error: UpstreamError, options: CallOptions): boolean {
  const room = readReportedOutputRoom(error, loop.prompt, options);
  if (room < AMPLE_OUTPUT_TOKENS && fallBack(loop, 'context')) return true;
  if (room < MIN_OUTPUT_TOKENS || !useRemedy(loop, `shorten ${loop.model.id}`)) return fallBack(loop, 'context');
  loop.prompt = { ...loop.prompt, hub: { ...loop.prompt.hub, max_tokens: room } };
  loop.notes = [`output limit lowered to the ${room} that the context leaves`];
  return true;
}

/** False, without a wait, if the model is not to be retried. */
async function waitToRetry(loop: AttemptLoop, { detail: { headers = {}, code } }: UpstreamError): Promise<boolean> {
  if (headers['x-should-retry'] === 'false' || code === 'upstream_timeout') return false;
  const askedMs = Number(headers['retry-after-ms']) || Number(headers['retry-after']) * 1000;
  const delayMs = askedMs || loop.services.clock.retryMs;
  if (delayMs > MAX_RETRY_DELAY_MS || !useRemedy(loop, `retry ${loop.model.id}`)) return false;
  const { timeline, signal } = loop.request;
  await timeWait(timeline, sleep(delayMs, undefined, { signal }));
  return true;
}

/** False if the remedy has been used before. */
function useRemedy({ usedRemedies }: AttemptLoop, remedy: string): boolean {
  if (usedRemedies.has(remedy)) return false;
  usedRemedies.add(remedy);
  return true;
}

/** Moves the loop to the next model, if there is one. After an error, one whose circuit breaker is closed is preferred. */
function fallBack(loop: AttemptLoop, reason: FallbackReason): boolean {
  const { breaker } = loop.services;
  const isFailure = reason === 'error' || reason === 'unavailable';
  const healthy = isFailure ? findFallback(loop, reason, breaker.isOpen) : undefined;
  const next = healthy ?? findFallback(loop, reason, breaker.isUnavailable);
  // Passing a spent cap or a model that the account lacks costs nothing, so a request may do that any number of times.
  // It may also try each host of a tier.
  const isFree = reason === 'budget' || reason === 'unavailable';
  if (!next || !(isFree || (isFailure && isInSameTier(next, loop.model)) || useRemedy(loop, reason))) return false;
  loop.fallbackLog.onFallback(loop.model, reason, reason === 'unavailable' ? 'this account may not use it' : reason);
  switchTo(loop, next);
  return true;
}

function findFallback(
  loop: AttemptLoop,
  reason: FallbackReason,
  isExcluded: (model: Model) => boolean,
): Model | undefined {
  const passed = [...loop.tried];
  for (;;) {
    const next = loop.request.decision.plan.findFallback(loop.model, reason, passed);
    if (!next || !(isExcluded(next) || loop.refused.includes(next.baseId))) return next;
    passed.push(next.id);
  }
}

function switchTo(loop: AttemptLoop, next: Model): void {
  loop.tried.push(loop.model.id);
  if (!isInSameTier(next, loop.model)) loop.outage = undefined;
  loop.model = next;
  if (next.id === loop.skipped?.id) loop.skipped = undefined;
}

/** An open circuit breaker must never be the reason that a request fails, so a skipped model is tried last. */
function returnToSkipped(loop: AttemptLoop, { outcome }: AttemptResult): boolean {
  if (!loop.skipped || loop.writer.isCommitted() || (outcome !== 'failed' && outcome !== 'blocked')) return false;
  loop.fallbackLog.onReturnToSkipped();
  switchTo(loop, loop.skipped);
  return true;
}

function finishLoop(loop: AttemptLoop, result: AttemptResult): FinalAttempt {
  const { services, writer, fallbackLog, model, refused } = loop;
  // A denial counts against a model only if another model answered. Otherwise the cause may be the request or the key.
  if (result.outcome === 'ok')
    for (const [denied, cause] of loop.denials) services.breaker.markUnavailable(denied, cause);
  const fallbackReason = fallbackLog.getReason();
  // A spare host's bad key must not stop an agent that would have waited for the outage to pass.
  if (loop.outage && result.outcome === 'failed' && (isKeyRejected(result.error) || isModelUnavailable(result.error))) {
    writer.headers = fallbackLog.buildHeaders(loop.outage.model);
    return { ...loop.outage, refused, fallbackReason };
  }
  if (result.outcome !== 'blocked') {
    const hasFallback = () =>
      refused.includes(model.baseId) && Boolean(findFallback(loop, 'refusal', services.breaker.isUnavailable));
    return {
      model,
      result,
      refused,
      fallbackReason,
      retryEnding: chooseRetryEnding(loop.request, result, hasFallback),
    };
  }
  // The headers must not name a model that was never called.
  writer.headers = fallbackLog.buildHeaders();
  return { model, result: loop.firstBlock ?? result, refused, fallbackReason };
}
