// One attempt: reserve, fit, send, settle.

import type { Logger } from 'pino';
import type { Budget } from '../budget/budget.ts';
import { forecastCall } from '../budget/forecast.ts';
import { withAdvisorLimits, withUseLimit } from '../budget/hosted-tools.ts';
import { priceBill, priceWorstCase } from '../budget/price.ts';
import { noteServedTier } from '../budget/rates.ts';
import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import type { Prompt } from '../core/prompt.ts';
import type { Attempt, Bill, RequestRecord } from '../core/record.ts';
import type { RequestSize } from '../core/request-size.ts';
import { toStackWithoutMessage } from '../lib/errors.ts';
import { getElapsedMs, startWaiting, stopWaiting, type Timeline, timeWait } from '../monitoring/timeline.ts';
import { type CallResult, callUpstream, EMPTY_BILL } from '../upstreams/call.ts';
import { InternalError } from '../upstreams/errors.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import { estimateInitialBill, tokensPerSecond } from '../upstreams/usage-estimate.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { SentPrompts } from './sent-prompts.ts';

/** Only a cache of this lifetime has a write price of its own. */
const LONG_CACHE_MS = 60 * 60_000;

export interface AttemptDeps {
  config: Config;
  log: Logger;
  budget: Budget;
  connections: Connections;
  sentPrompts: SentPrompts;
}

/** What all the attempts of one request share. Without a delivery, the reply is only collected. */
export interface AttemptContext {
  prompt: Prompt;
  size: RequestSize;
  record: RequestRecord;
  timeline: Timeline;
  /** The client key whose caps it counts against. */
  key?: ClientKey;
  delivery?: ResponseWriter;
  signal: AbortSignal;
}

/** One model's turn at it. `notes` go on the attempt's record. `admitted` is told once the budget lets it go. */
export type AttemptOptions = Pick<CallOptions, 'model' | 'effort' | 'cachedUpTo' | 'cachedTokens'> & {
  notes: string[];
  admitted?(): void;
};

export type AttemptResult =
  (CallResult & { settings: CallOptions; cacheMs: number }) | { outcome: 'blocked'; message: string; cap: string };

/** Rejects only when no hold was placed: on an abort, or a StoreError. */
export async function runAttempt(
  { budget, config, connections, sentPrompts, log }: AttemptDeps,
  { prompt: compiled, size, record, timeline, key, delivery, signal }: AttemptContext,
  { notes, admitted, ...chosen }: AttemptOptions,
): Promise<AttemptResult> {
  const { model } = chosen;
  const prompt = withAdvisorLimits(compiled, model, notes);
  const { format } = getUpstream(model);
  const limit = format.outputLimit(prompt, model);
  const tier = model.tier ?? null;

  const cacheMs = format.cacheTtlMs(prompt, model);
  const longCache = cacheMs >= LONG_CACHE_MS;
  const call = forecastCall(prompt, model, { catalogue: config.catalogue, longCache });
  const waiting = (is = true) => (is ? startWaiting(timeline) : stopWaiting(timeline));
  const price = (bill: Bill) =>
    priceBill(bill, model, config.catalogue, { ...call, times: [record.at, record.at + getElapsedMs(timeline)] });
  const promptName = `${model.id} ${size.tokens}`;
  const asked: CallOptions = {
    ...chosen,
    maxOutput: limit,
    lowered: false,
    promptTokens: size.tokens,
    chargedPromptTokens: call.likelyInputTokens,
    toolRounds: call.toolRounds,
    cachedTokens: sentPrompts.has(promptName, prompt.hub) ? size.tokens : chosen.cachedTokens,
    longCache,
  };
  const reservation = await budget.reserve({
    record,
    tier,
    key,
    maxOutput: limit,
    estimate: price(estimateInitialBill(asked, call.fast)),
    costPerSecond: priceWorstCase(
      { model, inputTokens: 0, fast: call.fast, ratePercent: call.ratePercent },
      tokensPerSecond(call.fast),
    ),
    signal,
    queued: waiting,
    ...call,
  });
  waiting(false);
  if (reservation.kind === 'stopped') {
    return { outcome: 'blocked', message: reservation.message, cap: reservation.cap.title };
  }

  const startMs = getElapsedMs(timeline);
  let stream = false;
  let firstChunkMs: number | undefined;
  const { hold, maxOutput, maxUses } = reservation;
  const settings: CallOptions = { ...asked, maxOutput, lowered: maxOutput < limit };
  if (settings.lowered) notes.push(`output limit lowered to ${settings.maxOutput} by the budget`);
  else if (limit < (prompt.hub.max_tokens ?? 0)) notes.push(`output limit lowered to the model's ${limit}`);
  if (maxUses) notes.push(`hosted tools limited to ${maxUses} ${maxUses === 1 ? 'use' : 'uses'} by the budget`);

  admitted?.();
  // Until there is a connection, nothing can be billed.
  budget.track(hold, () => price(EMPTY_BILL));
  const result = await callUpstream(connections, withUseLimit(prompt, maxUses), settings, {
    signal,
    fitted(adapted, streamed) {
      notes.push(...adapted);
      stream = streamed;
    },
    connected(bill) {
      budget.track(hold, () => price(bill()));
      budget.reestimate(hold);
    },
    headers: (passed) => Object.assign(delivery?.headers ?? {}, passed),
    frames(frames) {
      // The first frames bring the prompt's usage.
      if (firstChunkMs === undefined) budget.reestimate(hold);
      firstChunkMs ??= getElapsedMs(timeline);
      const drained = delivery?.push(frames);
      return drained && timeWait(timeline, drained);
    },
    waiting,
  });
  waiting(false);
  const endMs = getElapsedMs(timeline);
  const attempt: Attempt = {
    tier,
    model: model.id,
    effort: settings.effort,
    outcome: result.outcome,
    ...price(result.bill),
    notes,
    ms: Math.round(endMs - startMs),
  };
  noteServedTier(model, call.serviceTier, result.bill.serviceTier);
  if (result.bill.estimated && prompt.cacheable) sentPrompts.add(promptName, prompt.hub, cacheMs);
  if (result.outcome === 'failed') attempt.error = result.fault.summary;
  if (result.outcome === 'refused') attempt.refusalCategory = result.reply.stop_details?.category ?? null;
  record.attempts.push(attempt);
  record.outcome = result.outcome;
  timeline.attempts.push({
    ...attempt,
    ...{ recordId: record.id, maxOutput: settings.maxOutput, stream, startMs, firstChunkMs, endMs },
    provider: { name: model.provider.name, baseUrl: model.provider.baseUrl },
    reply:
      'reply' in result
        ? { id: result.reply.id, model: result.reply.model, stopReason: result.reply.stop_reason }
        : undefined,
    faultStatus: 'fault' in result ? result.fault.status : undefined,
  });
  await budget.settle(hold, record);
  if (result.outcome === 'failed' && result.fault instanceof InternalError) {
    log.error({ id: record.id, stack: toStackWithoutMessage(result.fault.cause) }, result.fault.summary);
  }
  return { ...result, settings, cacheMs };
}
