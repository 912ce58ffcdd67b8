// Holds the cost of a refresh, sends it once, and records it.
import type { Reservation } from '../../budget/budget.ts';
import { priceBill } from '../../budget/price.ts';
import { getShareAfterWarning } from '../../budget/warnings.ts';
import type { Model } from '../../core/model.ts';
import { type Bill, KEEP_WARM, type RequestRecord, sumPromptTokens } from '../../core/record.ts';
import { newOrderedId } from '../../lib/hash.ts';
import { endTimeline, getElapsedMs, startTimeline, type Timeline } from '../../monitoring/timeline.ts';
import { type CallResult, callToRefresh } from '../../upstreams/call.ts';
import type { CallOptions } from '../../upstreams/upstream.ts';
import { estimateInitialBill } from '../../upstreams/usage-estimate.ts';
import { recordAttempt } from '../attempt.ts';
import { logRecord } from '../request-record.ts';
import type { Services } from '../services.ts';
import type { KeptRequest } from './kept-request.ts';
import type { IdleCache } from './saving.ts';

/** A read takes seconds. A call that hangs must not keep its hold for the whole upstream timeout. */
const DEADLINE_MS = 60_000;

export interface RefreshControl {
  /** Fires when the server closes. */
  signal: AbortSignal;
  /** False once the refresh is late, or its request has been replaced. */
  maySend(): boolean;
  onSettled(ended: Timeline): void;
}

type CacheToRefresh = IdleCache & { model: Model };

function openRefreshRecord({ origin }: KeptRequest, at: number): RequestRecord {
  return {
    id: newOrderedId('req'),
    at,
    dialect: 'internal',
    ...origin,
    rule: KEEP_WARM,
    // Reports group by skill, so this gives refreshes a row of their own.
    skill: KEEP_WARM,
    reasons: ['the cache was about to expire'],
    outcome: 'failed',
    attempts: [],
  };
}

function toRefreshOptions({ options }: KeptRequest, { model, usage }: CacheToRefresh): CallOptions {
  const promptTokens = sumPromptTokens(usage);
  const { effort, longCache } = options;
  const cachedTokens = promptTokens - usage.input;
  return { model, effort, longCache, maxOutput: 0, lowered: false, promptTokens, cachedTokens };
}

/** The hold covers a write of the whole prompt. Undefined if the refresh would have to wait, or a cap is near. */
async function reserve(
  { budget, key, config }: Services,
  { held }: KeptRequest,
  { record, options, fast }: { record: RequestRecord; options: CallOptions; fast?: boolean },
  cut: AbortController,
): Promise<Reservation | undefined> {
  const { model, promptTokens, longCache } = options;
  try {
    return await budget.reserve({
      record,
      key,
      model,
      tier: model.tier ?? null,
      inputTokens: promptTokens,
      longCache,
      fast,
      maxOutput: 0,
      estimate: priceBill(estimateInitialBill(options, fast), model, config.catalogue),
      costPerSecond: 0,
      signal: cut.signal,
      keepFree: ({ limit = 0 }) => Math.max(getShareAfterWarning(limit), held),
      queued: () => cut.abort(),
    });
  } catch (error) {
    if (cut.signal.aborted) return undefined;
    throw error;
  }
}

async function holdAndSend(
  services: Services,
  kept: KeptRequest,
  cache: CacheToRefresh,
  { onSettled }: RefreshControl,
  cut: AbortController,
): Promise<CallResult | undefined> {
  const { budget, connections, config, clock, traces } = services;
  const record = openRefreshRecord(kept, clock.now());
  const options = toRefreshOptions(kept, cache);
  const reservation = await reserve(services, kept, { record, options, fast: cache.fast }, cut);
  if (reservation?.kind !== 'held') return undefined;

  const timeline = { ...startTimeline(record.id), record };
  const result = await callToRefresh(connections, kept.sent, options, cut.signal);
  const price = (bill: Bill) => priceBill(bill, options.model, config.catalogue, { times: [record.at] });
  const timing = { stream: false, startMs: 0, endMs: getElapsedMs(timeline) };
  recordAttempt({ record, timeline, notes: [], price }, { result, options, timing });
  await budget.settle(reservation.hold, record);
  endTimeline(timeline);
  logRecord(services, record, timeline.endMs);
  traces?.add(timeline);
  onSettled(timeline);
  return result;
}

/** Undefined if nothing was sent. It is never retried, and never falls back. */
export async function sendRefresh(
  services: Services,
  kept: KeptRequest,
  cache: CacheToRefresh,
  control: RefreshControl,
): Promise<CallResult | undefined> {
  // Reading the store took time, in which a real request may have come.
  if (!control.maySend()) return undefined;
  const cut = new AbortController();
  const abort = async () => cut.abort();
  const cancelDeadline = services.clock.schedule(abort, DEADLINE_MS);
  control.signal.addEventListener('abort', abort);
  try {
    return await holdAndSend(services, kept, cache, control, cut);
  } finally {
    control.signal.removeEventListener('abort', abort);
    cancelDeadline();
  }
}
