// What a request cost as it was recorded, and on another model.
import type { RecordedRequest } from '../agents/shared/transcripts.ts';
import { priceBill } from '../budget/price.ts';
import { findNearestClaude, getFamilyTier, isClaude, isOlder } from '../config/claude-ids.ts';
import { resolvePricing } from '../config/prices.ts';
import type { Catalogue } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { type Bill, NO_USAGE, type Usage } from '../core/record.ts';
import { createShapeReader, type PromptShape, withMoreRead } from '../reports/cache-model.ts';
import { listCharges } from '../upstreams/anthropic/charges.ts';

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
  const ids = [...models.keys()];
  // An old model's prices are most like those of the next version after it.
  const later = ids.filter((other) => isClaude(other) && isOlder(id, other));
  const next = later.find((one) => !later.some((other) => isOlder(other, one)));
  const nearest = models.get(next ?? findNearestClaude(id, ids) ?? '');
  const assumed = { ...standIn, longPrompt: undefined, ...resolvePricing({}, 'anthropic') };
  return { ...(nearest ?? assumed), id, priceKnown: false };
}

/** An agent names Haiku itself for housekeeping and light subagents, whatever its main model is. */
export function keepsRecordedModel({ purpose, thread }: RecordedRequest, { id }: Model): boolean {
  return (purpose === 'side' || thread.subagent !== undefined) && getFamilyTier(id) === 'cheap';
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

/** The returned function takes one thread's requests in order. */
export function createRecordedPricer(catalogue: Catalogue) {
  const readShape = createShapeReader();
  return (request: RecordedRequest, model: Model, bill: Bill): PricedRequest => {
    const usage = bill.charges[0]?.usage ?? NO_USAGE;
    const { shape, expiredTokens } = readShape(request, model.id, usage);
    const price = (priced: Bill) => priceBill(priced, model, catalogue, { times: [request.sentAt] }).cost;
    const cost = price(bill);
    const unexpired = expiredTokens > 0 && bill.charges.with(0, { usage: withMoreRead(usage, expiredTokens) });
    const expiredCost = unexpired ? cost - price({ ...bill, charges: unexpired }) : 0;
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
