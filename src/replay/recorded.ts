// What a request cost as it was recorded, and what its token counts show of the prompt.
import type { RecordedRequest } from '../agents/shared/transcripts.ts';
import { priceBill } from '../budget/price.ts';
import { findNearestClaude, isClaude } from '../config/claude-ids.ts';
import { resolvePricing } from '../config/prices.ts';
import type { Catalogue } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { type Bill, NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { listCharges } from '../upstreams/anthropic/charges.ts';
import { DEFAULT_CACHE_TTL_MS, LONG_CACHE_MS } from '../upstreams/upstream.ts';

/** One request's prompt, in terms that hold for any model. */
export interface PromptShape {
  tokens: number;
  /** At its end, which the agent does not have cached. */
  uncachedTokens: number;
  /** At its start, as they were in the thread's request before. */
  keptTokens: number;
  /** At its start, which another thread has in the cache. */
  sharedTokens: number;
  /** What Claude's cache was seen to hold, and so would hold for any one Claude model. */
  seenTokens: number;
  lifetimeMs: number;
}

export interface PricedRequest {
  model: Model;
  bill: Bill;
  /** Of the prompt as it was sent, and of the answer to it. */
  usage: Usage;
  cost: Nanos;
  /** The part of `cost` that a cache with no expiry would have spared. */
  expiredCost: Nanos;
  shape: PromptShape;
}

/** A reseller or a cloud adds to a model's id, as in `us.anthropic.claude-opus-4-6-v1:0`. */
function toListedId(name: string): string {
  const claude = /claude-[\w.-]+/.exec(name)?.[0];
  return claude?.replaceAll('.', '-').replace(/(?:-\d{8})?(?:-v\d+)?$/, '') ?? name.replace(/^.*\//, '');
}

/** A model that is not listed gets its family's prices, or else the assumed ones, and has `priceKnown` false. */
export function findRecordedModel({ models }: Catalogue, name: string, standIn: Model): Model {
  const id = toListedId(name);
  const listed = models.get(name) ?? models.get(id);
  if (listed) return listed;
  const nearest = models.get(findNearestClaude(id, [...models.keys()]) ?? '');
  const assumed = { ...standIn, longPrompt: undefined, ...resolvePricing({}, 'anthropic') };
  return { ...(nearest ?? assumed), id, priceKnown: false };
}

export function toRecordedBill({ usage }: RecordedRequest): Bill {
  return {
    charges: listCharges(usage, undefined, [], undefined),
    estimated: false,
    fast: usage.speed === 'fast',
    inferenceGeo: usage.inference_geo ?? undefined,
    webSearches: usage.server_tool_use?.web_search_requests,
  };
}

/** The usage of a prompt of which `cacheRead` tokens are found in the cache, and the rest are written to it. */
export function toCachedUsage({ tokens, uncachedTokens, lifetimeMs }: PromptShape, cacheRead: number, output: number) {
  const written = tokens - uncachedTokens - cacheRead;
  const [cacheWrite5m, cacheWrite1h] = lifetimeMs === LONG_CACHE_MS ? [0, written] : [written, 0];
  return { input: uncachedTokens, output, cacheRead, cacheWrite5m, cacheWrite1h };
}

/** The usage if `tokens` more had been read from the cache. */
function withMoreRead(usage: Usage, tokens: number): Usage {
  const changed = { ...usage, cacheRead: usage.cacheRead + tokens };
  let left = tokens;
  for (const kind of ['cacheWrite1h', 'cacheWrite5m', 'input'] as const) {
    const moved = Math.min(left, usage[kind]);
    changed[kind] -= moved;
    left -= moved;
  }
  return changed;
}

/** The returned function takes one thread's requests in order. */
export function createRecordedPricer(catalogue: Catalogue) {
  let last: { model: string; sentAt: number; tokens: number; cachedTokens: number } | undefined;
  let lifetimeMs = DEFAULT_CACHE_TTL_MS;
  /** No more than this can be shared with other threads. */
  let openingTokens: number | undefined;

  return ({ sentAt, purpose, followsCompaction }: RecordedRequest, model: Model, bill: Bill): PricedRequest => {
    const usage = bill.charges[0]?.usage ?? NO_USAGE;
    const { input, cacheRead, cacheWrite5m, cacheWrite1h } = usage;
    const tokens = sumPromptTokens(usage);
    const written = cacheWrite5m + cacheWrite1h;
    const hasExpired = last !== undefined && sentAt - last.sentAt >= lifetimeMs;
    if (written > 0 && !purpose) lifetimeMs = cacheWrite1h > 0 ? LONG_CACHE_MS : DEFAULT_CACHE_TTL_MS;
    openingTokens ??= tokens;

    // Other providers cache unasked, for their own lengths of time, and miss now and then for no reason.
    const isLikeClaude = isClaude(model.id) || written > 0;
    const uncachedTokens = isLikeClaude || purpose ? input : 0;
    const wasWarm = last?.model === model.id && !hasExpired;
    // Where the cache could have been read, what was read shows how much of the prompt the agent left as it was.
    const grown = last && !followsCompaction && tokens >= last.tokens && !(wasWarm && isLikeClaude) ? last : undefined;
    const keptTokens = Math.min(Math.max(grown?.cachedTokens ?? 0, cacheRead), tokens - uncachedTokens);
    const sharedTokens = wasWarm && !followsCompaction ? 0 : Math.min(cacheRead, openingTokens);
    const seenTokens = isLikeClaude ? cacheRead : 0;

    const price = (priced: Bill) => priceBill(priced, model, catalogue, { times: [sentAt] }).cost;
    const cost = price(bill);
    const lostTokens = hasExpired && last?.model === model.id ? keptTokens - cacheRead : 0;
    const unexpired = lostTokens > 0 && bill.charges.with(0, { usage: withMoreRead(usage, lostTokens) });
    const expiredCost = unexpired ? cost - price({ ...bill, charges: unexpired }) : 0;
    if (!purpose) last = { model: model.id, sentAt, tokens, cachedTokens: tokens - uncachedTokens };
    const shape = { tokens, uncachedTokens, keptTokens, sharedTokens, seenTokens, lifetimeMs };
    return { model, bill, usage, cost, expiredCost, shape };
  };
}

/** What the request would have cost on `model`, with this usage for its prompt. Later rounds are taken as recorded. */
export function priceOnModel(catalogue: Catalogue, recorded: PricedRequest, model: Model, usage: Usage, at: number) {
  const { charges, webSearches, inferenceGeo } = recorded.bill;
  const later = charges
    .slice(1)
    .map((charge) => (charge.model === recorded.model.id ? { usage: charge.usage } : charge));
  const bill = { charges: [{ usage }, ...later], estimated: false, webSearches, inferenceGeo };
  return priceBill(bill, model, catalogue, { times: [at] }).cost;
}
