import type { Catalogue } from '../core/config.ts';
import { getPromptPrices, type Model, namesModel } from '../core/model.ts';
import { type Nanos, toNanos } from '../core/money.ts';
import { type Bill, NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { type BillingTerms, getBillingTerms, getProviderTerms } from './billing-terms.ts';
import { getBilledRate } from './rates.ts';

const TOKEN_KINDS = Object.keys(NO_USAGE) as (keyof Usage)[];

/**
 * Tokens times a price give thousandths of a nano (a billionth of a dollar). Each of two percentages scales that by
 * 100.
 */
const PARTS_PER_NANO = 1000n * 100n * 100n;
/** By what factor a reseller's reported cost may differ from ours. The range is wider if our price is assumed. */
const REPORTED_FACTOR = { listed: 10, assumed: 50 };
/** $1, for the fees that a reseller adds whatever the tokens. */
const REPORTED_FEES = 1e9;

/** Upstreams are not trusted to count in whole, positive numbers. */
function toWholeCount(count = 0): number {
  return Number.isFinite(count) && count > 0 ? Math.ceil(count) : 0;
}

export function sumUsage(usages: Usage[]): Usage {
  const sum = { ...NO_USAGE };
  for (const usage of usages) for (const kind of TOKEN_KINDS) sum[kind] += toWholeCount(usage[kind]);
  return sum;
}

/** The first charge is for the prompt as it was sent. Any others are for later rounds and other models. */
export function getPromptUsage({ charges }: Bill): Usage {
  return sumUsage(charges.slice(0, 1).map(({ usage }) => usage));
}

function priceTokens(model: Model, usage: Usage, terms: BillingTerms, fast: boolean, percent: number): Nanos {
  const prices = getPromptPrices(model, sumPromptTokens(usage), fast);
  const fastPercent = fast && !model.fastPrices ? terms.unlistedFastPercent : 100;
  let listed = 0n;
  for (const kind of TOKEN_KINDS) listed += BigInt(toWholeCount(usage[kind])) * BigInt(toWholeCount(prices[kind]));
  const parts = listed * BigInt(fastPercent * Math.ceil(percent));
  // Rounded up, so that nothing with a price is ever free.
  return Number((parts + PARTS_PER_NANO - 1n) / PARTS_PER_NANO);
}

/** What `priceBill` gives for a bill of these tokens alone. Reports call it several times for every record. */
export function priceUsage(model: Model, usage: Usage, at?: number): Nanos {
  return priceTokens(
    model,
    usage,
    getBillingTerms(model),
    false,
    getBilledRate(model, {}, at === undefined ? [] : [at]),
  );
}

function priceSearches(terms: BillingTerms, searches?: number): Nanos {
  return toWholeCount(searches) * toNanos(terms.webSearchUsd);
}

/** The cost that the upstream reported, if it is known to be in dollars and is near the cost at list prices. */
function acceptReportedCost({ reportedUsd }: Bill, model: Model, listed: Nanos): Nanos | undefined {
  if (reportedUsd === undefined || !getProviderTerms(model).reportsUsd) return undefined;
  if (reportedUsd === 0) return listed === 0 || model.sentId.endsWith(':free') ? 0 : undefined;
  const least = model.priceKnown ? listed / REPORTED_FACTOR.listed : 0;
  const most = listed * REPORTED_FACTOR[model.priceKnown ? 'listed' : 'assumed'] + REPORTED_FEES;
  return reportedUsd * 1e9 >= least && reportedUsd * 1e9 <= most ? toNanos(reportedUsd) : undefined;
}

/** Facts that affect the price and are not in the bill. */
export interface PricingContext extends Pick<PlannedCall, 'serviceTier' | 'searchesUnreported'> {
  /** When the call began and ended. */
  times?: number[];
}

export function priceBill(
  bill: Bill,
  asked: Model,
  catalogue: Catalogue,
  { serviceTier, searchesUnreported, times }: PricingContext = {},
): { cost: Nanos; estimated: boolean; usage: Usage } {
  const usage = sumUsage(bill.charges.map((charge) => charge.usage));
  const { fast = false } = bill;
  const terms = getBillingTerms(asked);
  const geoPercent = Object.entries(terms.geoPercent).find(([geo]) => geo === bill.inferenceGeo)?.[1] ?? 100;
  const percent = (geoPercent * getBilledRate(asked, { asked: serviceTier, served: bill.serviceTier }, times)) / 100;
  const assumesSearch = Boolean(searchesUnreported) && bill.charges.length > 0;
  let cost = priceSearches(terms, assumesSearch ? 1 : bill.webSearches);
  let estimated = bill.estimated || assumesSearch;
  for (const [kind, usd] of Object.entries(terms.hostedTools.callUsd ?? {})) {
    const calls = bill.hostedCalls?.filter((called) => called === kind).length ?? 0;
    cost += calls * toNanos(usd);
    estimated ||= calls > 0;
  }
  for (const charge of bill.charges) {
    if (charge.earlyRefusal && terms.freeEarlyRefusals.includes(charge.earlyRefusal.category)) continue;
    const model = findChargedModel(charge.model, asked, catalogue);
    cost += priceTokens(model, charge.usage, terms, fast, percent);
    estimated ||= !model.priceKnown || (fast && !model.fastPrices);
  }
  const reported = acceptReportedCost(bill, asked, cost);
  return reported === undefined ? { cost, estimated, usage } : { cost: reported, estimated: false, usage };
}

/** A provider may name another model than was asked for, and then charges its own price for it. */
function findChargedModel(name: string | undefined, asked: Model, { models }: Catalogue): Model {
  if (!name || namesModel(name, asked)) return asked;
  const named = models.get(`${name}@${asked.provider.name}`) ?? models.get(name);
  return !named || (named.baseId === asked.baseId && named.provider.name !== asked.provider.name) ? asked : named;
}

/** What is known of a call before it is made. */
export interface PlannedCall {
  model: Model;
  /** An estimate that errs high. */
  inputTokens: number;
  /** Whether the call can write to the one-hour cache. */
  longCache?: boolean;
  fast?: boolean;
  /** The most searches that the call may run. */
  webSearches?: number;
  /** Read from the cache in later rounds of the same call. */
  rereadTokens?: number;
  /** The `service_tier` that the request names. */
  serviceTier?: unknown;
  /** The highest rate that its service tier may turn out to have. */
  ratePercent?: number;
  /** It asks for a search from a provider that will not say how many it ran. */
  searchesUnreported?: boolean;
  /**
   * The most that hosted tools, reruns and unreadable documents can add to the worst-case cost, at this output limit.
   */
  allowance?(output: number, maxUses?: number): Nanos;
  /** The values of `maxUses` that would lower the allowance, from the highest down. */
  useLimits?: number[];
}

/** The most that a call can cost with this much output: its whole prompt at the highest rate that may apply. */
export function priceWorstCase(call: PlannedCall, output: number): Nanos {
  const terms = getBillingTerms(call.model);
  // An account's settings can choose the most expensive region without the request asking for it.
  const geoPercent = Math.max(100, ...Object.values(terms.geoPercent));
  const percent = (geoPercent * (call.ratePercent ?? 100)) / 100;
  const kinds = call.longCache ? ['input', 'cacheWrite5m', 'cacheWrite1h'] : ['input', 'cacheWrite5m'];
  const usage = { ...NO_USAGE, cacheRead: call.rereadTokens ?? 0, output };
  const costs = kinds.map((kind) =>
    priceTokens(call.model, { ...usage, [kind]: call.inputTokens }, terms, call.fast ?? false, percent),
  );
  return Math.max(...costs) + priceSearches(terms, call.webSearches);
}
