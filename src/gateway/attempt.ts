// One attempt on one model: reserve its worst-case cost, build and send the request, and settle the real cost.

import type { Logger } from 'pino';
import type { Budget, Reservation, ReserveRequest } from '../budget/budget.ts';
import { forecastCall } from '../budget/forecast.ts';
import { withAdvisorLimits, withUseLimit } from '../budget/hosted-tools.ts';
import { priceBill, priceWorstCase } from '../budget/price.ts';
import { noteServedTier } from '../budget/rates.ts';
import { LONG_CACHE_MS } from '../core/cache-lifetime.ts';
import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import type { Prompt } from '../core/prompt.ts';
import type { Attempt, Bill, RequestRecord } from '../core/record.ts';
import type { RequestSize } from '../core/request-size.ts';
import { toStackWithoutMessage } from '../lib/errors.ts';
import { withFields } from '../lib/objects.ts';
import { memoizeInSlices } from '../lib/slices.ts';
import { getElapsedMs, startWaiting, stopWaiting, type Timeline } from '../monitoring/timeline.ts';
import {
  type CallListener,
  type CallResult,
  callUpstream,
  EMPTY_BILL,
  type RefreshableRequest,
} from '../upstreams/call.ts';
import { InternalError } from '../upstreams/errors.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import { estimateInitialBill, tokensPerSecond } from '../upstreams/usage-estimate.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { SentPrompts } from './sent-prompts.ts';

export interface AttemptDeps {
  config: Config;
  log: Logger;
  budget: Budget;
  connections: Connections;
  sentPrompts: SentPrompts;
}

/** The request that an attempt is for. Without a writer, the reply is only collected. */
export interface AttemptContext extends Pick<ReserveRequest, 'keepFree'>, Pick<CallListener, 'callHoldMs'> {
  prompt: Prompt;
  size: RequestSize;
  record: RequestRecord;
  timeline: Timeline;
  /** The client key whose caps it counts against. */
  key?: ClientKey;
  writer?: ResponseWriter;
  signal: AbortSignal;
  /** Called as each attempt goes out. */
  onSent?(attempt: OutgoingAttempt): void;
  /** If this is set, an attempt does not wait until its cost is stored, and the caller must wait for these instead. */
  settlements?: Promise<void>[];
}

export interface OutgoingAttempt {
  /** Absent if its cache cannot be refreshed. */
  refreshable?: RefreshableRequest;
  options: CallOptions;
  held: Nanos;
  /** What it has used so far. Undefined until the provider has begun to answer. */
  getBill(): Bill | undefined;
}

export interface AttemptOptions
  extends Pick<CallOptions, 'model' | 'effort' | 'effortMessages' | 'cachedUpTo' | 'cachedTokens'> {
  /** For the attempt's record. The attempt adds its own. */
  notes: string[];
  /** Called once the budget has let the attempt go ahead. */
  onAdmitted?(): void;
}

export type AttemptResult =
  (CallResult & { options: CallOptions; cacheMs: number }) | { outcome: 'blocked'; message: string; cap: string };

/** An attempt as it would be sent if the budget set no limits. */
interface PreparedAttempt extends AttemptContext {
  options: CallOptions;
  notes: string[];
  forecast: ReturnType<typeof forecastCall>;
  /** How long the upstream keeps the prompt in its cache. */
  cacheMs: number;
  price(bill: Bill): ReturnType<typeof priceBill>;
}

type HeldReservation = Extract<Reservation, { kind: 'held' }>;

interface SentAttempt {
  result: CallResult;
  /** As they were sent, within the budget's limits. */
  options: CallOptions;
  timing: { stream: boolean; startMs: number; firstChunkMs?: number; endMs: number };
}

/** Rejects only when no hold was placed: on an abort, or a StoreError. */
export async function runAttempt(
  deps: AttemptDeps,
  context: AttemptContext,
  { onAdmitted, ...options }: AttemptOptions,
): Promise<AttemptResult> {
  await memoizeForAttempt(deps, context.prompt, options.model);
  const attempt = prepareAttempt(deps, context, options);
  const reservation = await reserve(deps, attempt);
  if (reservation.kind === 'stopped') {
    return { outcome: 'blocked', message: reservation.message, cap: reservation.cap.title };
  }
  onAdmitted?.();
  const sent = await send(deps, attempt, reservation);
  await settle(deps, attempt, reservation, sent);
  return withFields(sent.result, { options: sent.options, cacheMs: attempt.cacheMs });
}

function memoizeForAttempt({ config: { catalogue } }: AttemptDeps, prompt: Prompt, model: Model): Promise<void> {
  return memoizeInSlices(prompt.hub.messages, (messages) => {
    const window = { ...prompt, chat: undefined, responses: undefined, hub: { model: model.id, messages } };
    forecastCall(window, model, { catalogue, longCache: false });
    getUpstream(model).format.prepareMessages?.(window, model);
  });
}

function prepareAttempt(
  { config: { catalogue }, sentPrompts }: AttemptDeps,
  context: AttemptContext,
  { notes, ...chosen }: AttemptOptions,
): PreparedAttempt {
  const { size, record, timeline } = context;
  const { model } = chosen;
  const prompt = withAdvisorLimits(context.prompt, model, notes);
  const { format } = getUpstream(model);
  const cacheMs = format.cacheTtlMs(prompt, model);
  const longCache = cacheMs >= LONG_CACHE_MS;
  const forecast = forecastCall(prompt, model, { catalogue, longCache });
  const options: CallOptions = withFields(chosen, {
    maxOutput: format.outputLimit(prompt, model),
    lowered: false,
    promptTokens: size.tokens,
    chargedPromptTokens: forecast.likelyInputTokens,
    toolRounds: forecast.toolRounds,
    cachedTokens: sentPrompts.has(model, size, prompt.hub) ? size.tokens : chosen.cachedTokens,
    longCache,
  });
  const { serviceTier, searchesUnreported } = forecast;
  const price = (bill: Bill) => {
    const times = [record.at, record.at + getElapsedMs(timeline)];
    return priceBill(bill, model, catalogue, { serviceTier, searchesUnreported, times });
  };
  return withFields(context, { prompt, options, notes, forecast, cacheMs, price });
}

async function reserve({ budget }: AttemptDeps, attempt: PreparedAttempt): Promise<Reservation> {
  const { options, forecast, record, timeline, key, signal, keepFree, price } = attempt;
  const { model, maxOutput } = options;
  const { fast, ratePercent } = forecast;
  const reservation = await budget.reserve({
    record,
    tier: model.tier ?? null,
    key,
    maxOutput,
    estimate: price(estimateInitialBill(options, fast)),
    costPerSecond: priceWorstCase({ model, inputTokens: 0, fast, ratePercent }, tokensPerSecond(fast)),
    signal,
    keepFree,
    queued: () => startWaiting(timeline),
    ...forecast,
  });
  stopWaiting(timeline);
  return reservation;
}

function describeLimits({ prompt, options }: PreparedAttempt, { maxOutput, maxUses }: HeldReservation): string[] {
  const notes: string[] = [];
  if (maxOutput < options.maxOutput) notes.push(`output limit lowered to ${maxOutput} by the budget`);
  else if (options.maxOutput < (prompt.hub.max_tokens ?? 0)) {
    notes.push(`output limit lowered to the model's ${options.maxOutput}`);
  }
  if (maxUses) notes.push(`hosted tools limited to ${maxUses} ${maxUses === 1 ? 'use' : 'uses'} by the budget`);
  return notes;
}

async function send(
  { budget, connections }: AttemptDeps,
  attempt: PreparedAttempt,
  reservation: HeldReservation,
): Promise<SentAttempt> {
  const { prompt, notes, timeline, writer, signal, callHoldMs, price } = attempt;
  const { hold, maxOutput, maxUses } = reservation;
  const options = { ...attempt.options, maxOutput, lowered: maxOutput < attempt.options.maxOutput };
  notes.push(...describeLimits(attempt, reservation));
  const startMs = getElapsedMs(timeline);
  let stream = false;
  let firstChunkMs: number | undefined;

  // Until there is a connection, nothing can be billed.
  budget.track(hold, () => price(EMPTY_BILL));
  const result = await callUpstream(connections, withUseLimit(prompt, maxUses), options, {
    signal,
    callHoldMs,
    built(adaptations, isStreamed) {
      notes.push(...adaptations);
      stream = isStreamed;
    },
    connected(getBill, refreshable) {
      budget.track(hold, () => price(getBill()));
      budget.reestimate(hold);
      const getStartedBill = () => (firstChunkMs === undefined ? undefined : getBill());
      attempt.onSent?.({ refreshable, options, held: hold.amount, getBill: getStartedBill });
    },
    headers: (passed) => Object.assign(writer?.headers ?? {}, passed),
    frames(frames) {
      // The first frames bring the prompt's usage.
      if (firstChunkMs === undefined) budget.reestimate(hold);
      firstChunkMs ??= getElapsedMs(timeline);
      return writer?.push(frames);
    },
    waiting: (isWaiting) => (isWaiting ? startWaiting(timeline) : stopWaiting(timeline)),
  });
  stopWaiting(timeline);
  return { result, options, timing: { stream, startMs, firstChunkMs, endMs: getElapsedMs(timeline) } };
}

async function settle(
  { budget, sentPrompts, log }: AttemptDeps,
  attempt: PreparedAttempt,
  { hold }: HeldReservation,
  sent: SentAttempt,
): Promise<void> {
  const { prompt, size, record, forecast, cacheMs, options } = attempt;
  const { result } = sent;
  recordAttempt(attempt, sent);
  noteServedTier(options.model, forecast.serviceTier, result.bill.serviceTier);
  if (result.bill.estimated && prompt.cacheable) sentPrompts.add(options.model, size, prompt.hub, cacheMs);
  const settlement = budget.settle(hold, record);
  if (attempt.settlements) attempt.settlements.push(settlement);
  else await settlement;
  if (result.outcome === 'failed' && result.error instanceof InternalError) {
    log.error({ id: record.id, stack: toStackWithoutMessage(result.error.cause) }, result.error.summary);
  }
}

/** Adds the attempt to the request's record, and with more detail to its timeline. */
export function recordAttempt(
  { record, timeline, notes, price }: Pick<PreparedAttempt, 'record' | 'timeline' | 'notes' | 'price'>,
  { result, options, timing }: SentAttempt,
): void {
  const { model, effort, maxOutput } = options;
  const attempt: Attempt = {
    tier: model.tier ?? null,
    model: model.id,
    effort,
    outcome: result.outcome,
    ...price(result.bill),
    notes,
    ms: Math.round(timing.endMs - timing.startMs),
  };
  if (result.outcome === 'failed') attempt.error = result.error.summary;
  if (result.outcome === 'refused') attempt.refusalCategory = result.reply.stop_details?.category ?? null;
  record.attempts.push(attempt);
  record.outcome = result.outcome;

  const reply = 'reply' in result ? result.reply : undefined;
  timeline.attempts.push({
    recordId: record.id,
    maxOutput,
    provider: { name: model.provider.name, baseUrl: model.provider.baseUrl },
    reply: reply && { id: reply.id, model: reply.model, stopReason: reply.stop_reason },
    errorStatus: result.outcome === 'failed' ? result.error.status : undefined,
    ...attempt,
    ...timing,
  });
}
