// The attempt loop: try a model, and on each kind of outcome decide who is next, if anyone.

import { setTimeout as pause } from 'node:timers/promises';
import { isThinking, toBlocks } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { isVisible } from '../core/reply.ts';
import type { Conversation } from '../memory/conversation.ts';
import { getElapsedMs, timeWait } from '../monitoring/timeline.ts';
import type { FallbackReason, ModelPlan } from '../routing/model-plan.ts';
import { isModelUnavailable, isThinkingRejected, isTransient, type UpstreamError } from '../upstreams/errors.ts';
import { readReportedOutputRoom } from '../upstreams/output-room.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import type { AttemptContext, AttemptOptions, AttemptResult } from './attempt.ts';
import { runUntilFinished } from './continuation.ts';
import { createFallbackLog } from './fallback-log.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { Services } from './services.ts';

/** An upstream that asks for a longer wait is better replaced than waited for. */
const MAX_RETRY_DELAY_MS = 2_000;
/** In tokens: enough to think and write a large edit, and too little for any useful answer. */
const AMPLE_OUTPUT_TOKENS = 8192;
const MIN_OUTPUT_TOKENS = 256;
export const THINKING_LEFT_OUT = 'earlier thinking left out, after the upstream rejected it';

/** A client's request that has been decided, and is ready for its attempts. */
export interface RoutedRequest extends AttemptContext {
  seats: ModelPlan;
  conversation: Conversation;
  delivery: ResponseWriter;
}

export interface FinalAttempt {
  /** The last model tried, and how that went. */
  model: Model;
  result: AttemptResult;
  /** The models whose refusal the next request should go around. */
  refused: string[];
  fallback?: string;
}

function chooseRetryDelay({ detail }: UpstreamError, usualMs: number): number | undefined {
  const { headers = {}, code } = detail;
  if (headers['x-should-retry'] === 'false' || code === 'upstream_timeout') return undefined;
  const asked = Number(headers['retry-after-ms']) || Number(headers['retry-after']) * 1000 || usualMs;
  return asked <= MAX_RETRY_DELAY_MS ? asked : undefined;
}

/** An attempt whose outcome the rests get to know. */
async function callModel(
  services: Services,
  job: RoutedRequest,
  { model, ...more }: Pick<AttemptOptions, 'model' | 'notes' | 'admitted'>,
): Promise<AttemptResult> {
  const { seats, conversation, delivery, timeline } = job;
  const watch = services.rests.watch(model);
  const push: ResponseWriter['push'] = (frames) => {
    if (frames.some(({ events }) => events.some(isVisible))) {
      watch.spoke();
      timeline.firstContentMs ??= getElapsedMs(timeline);
    }
    return delivery.push(frames);
  };
  let result: AttemptResult | undefined;
  try {
    result = await runUntilFinished(
      services,
      { ...job, delivery: { ...delivery, push } },
      {
        model,
        effort: seats.effortOn(model),
        cachedUpTo: conversation.cachedUpTo(model.id),
        cachedTokens: conversation.past.warm[model.id]?.tokens,
        ...more,
      },
    );
    return result;
  } finally {
    watch.ended(result);
  }
}

export async function runAttempts(services: Services, job: RoutedRequest): Promise<FinalAttempt> {
  const { rests } = services;
  const { seats, delivery, record, timeline } = job;
  const refused: string[] = [];
  const tried: string[] = [];
  /** The models that denied this request, and why. If none serves it, the cause may be the request or the key. */
  const denials = new Map<Model, string>();
  /** Each remedy is used once, which bounds the loop. */
  const used = new Set<string>();
  const once = (remedy: string) => !used.has(remedy) && Boolean(used.add(remedy));
  let model = seats.first;
  const takeovers = createFallbackLog(record, timeline, model);
  let firstStop: AttemptResult | undefined;
  let notes: string[] = [];
  /** The model that the request went around, and has not tried since. */
  let skipped: Model | undefined;

  /** The first model that can take over for this reason, and that `isExcluded` does not rule out. */
  function findFallback(why: FallbackReason, isExcluded: (next: Model) => boolean, passed = tried): Model | undefined {
    const next = seats.after(model, why, passed);
    return next && isExcluded(next) ? findFallback(why, isExcluded, [...passed, next.id]) : next;
  }

  function standIn(why: FallbackReason): boolean {
    const healthy = why === 'error' || why === 'unavailable' ? findFallback(why, rests.isResting) : undefined;
    const next = healthy ?? findFallback(why, rests.isUnavailable);
    // A spent cap and a model that the account lacks cost nothing to pass, so these go through any number of tiers.
    if (!next || (why !== 'budget' && why !== 'unavailable' && !once(why))) return false;
    if (why === 'unavailable') takeovers.leave(model, why, ', which this account may not use');
    else takeovers.leave(model, why);
    tried.push(model.id);
    model = next;
    if (next.id === skipped?.id) skipped = undefined;
    return true;
  }

  /** A conversation that the model has in its cache loses more by leaving than by trying. */
  function skipIfResting(): void {
    if (rests.isUnavailable(model) && standIn('unavailable')) return;
    const isCold = !job.conversation.past.warm[model.id];
    const next = rests.isResting(model) && isCold && findFallback('error', rests.isResting);
    if (!next) return;
    takeovers.leave(model, 'error', ', which keeps failing and is resting');
    skipped = model;
    model = next;
  }

  /** A rest must never be the reason that a request fails. */
  function returnsToSkipped({ outcome }: AttemptResult): boolean {
    if (!skipped || delivery.committed() || (outcome !== 'failed' && outcome !== 'blocked')) return false;
    takeovers.goBack();
    tried.push(model.id);
    model = skipped;
    skipped = undefined;
    return true;
  }

  /** A prompt that leaves room for an answer is asked for a shorter one. If the room is small, a larger model is better. */
  function recoverFromOverflow(fault: UpstreamError, settings: CallOptions): boolean {
    const room = readReportedOutputRoom(fault, job.prompt, settings);
    if (room < AMPLE_OUTPUT_TOKENS && standIn('context')) return true;
    if (room < MIN_OUTPUT_TOKENS || !once(`shorten ${model.id}`)) return standIn('context');
    job.prompt = { ...job.prompt, hub: { ...job.prompt.hub, max_tokens: room } };
    notes = [`output limit lowered to the ${room} that the context leaves`];
    return true;
  }

  async function recoverFrom(fault: UpstreamError, settings: CallOptions): Promise<boolean> {
    const { hub } = job.prompt;
    if (isThinkingRejected(fault) && hub.messages.some(({ content }) => toBlocks(content).some(isThinking))) {
      job.prompt = { ...job.prompt, hub: job.conversation.dropThinking(hub) };
      notes = [THINKING_LEFT_OUT];
      return true;
    }
    if (fault.detail.code === 'context_length_exceeded') return recoverFromOverflow(fault, settings);
    if (isModelUnavailable(fault)) {
      if (model.tier) denials.set(model, fault.summary);
      return standIn('unavailable');
    }
    if (!isTransient(fault)) return false;
    const delay = chooseRetryDelay(fault, services.clock.retryMs);
    if (delay === undefined || !once(`retry ${model.id}`)) return standIn('error');
    await timeWait(timeline, pause(delay, undefined, { signal: job.signal }));
    return true;
  }

  async function goesOn(result: AttemptResult): Promise<boolean> {
    switch (result.outcome) {
      case 'blocked':
        firstStop ??= result;
        takeovers.keptOut(model, result.cap);
        return standIn('budget');
      case 'refused':
        if (getUpstream(model).format.finalRefusals.includes(result.reply.stop_details?.category ?? '')) return false;
        refused.push(model.id);
        return !delivery.committed() && standIn('refusal');
      case 'failed':
        return !delivery.committed() && recoverFrom(result.fault, result.settings);
      default:
        return false;
    }
  }

  skipIfResting();
  for (;;) {
    delivery.restart();
    delivery.headers = takeovers.headers(model);
    const result = await callModel(services, job, {
      model,
      notes: notes.splice(0),
      admitted: () => takeovers.called(model),
    });
    if ((await goesOn(result)) || returnsToSkipped(result)) continue;
    if (result.outcome === 'ok') for (const [denied, cause] of denials) rests.markUnavailable(denied, cause);
    const fallback = takeovers.fallback();
    if (result.outcome !== 'blocked') return { model, result, refused, fallback };
    delivery.headers = takeovers.headers();
    return { model, result: firstStop ?? result, refused, fallback };
  }
}
