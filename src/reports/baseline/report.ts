// The part of a cost report that compares the spend with one model used directly, and accounts for the caches.
import type { Catalogue } from '../../core/config.ts';
import { isTier, type Model, TIERS, type Tier } from '../../core/model.ts';
import { toUsd } from '../../core/money.ts';
import { UsageError } from '../../lib/errors.ts';
import type { Spend, SpendFilter } from '../../store/store.ts';
import { sumSpend } from '../groups.ts';
import { type ComparedHour, type ComparisonSources, compareHours } from './hours.ts';
import { createScanner } from './scan.ts';
import { addSums, type ComparisonSums, countMisses, createSums } from './sums.ts';
import type { MissCause } from './words.ts';

const DEFAULT_TIER = 'opus';
const DEFAULT_MISSES = 5;
const MAX_MISSES = 100_000;

export interface Baseline {
  tier: Tier;
  model: string;
  /** What the requests would have cost on that model with no proxy. */
  usd: number;
  /** What they cost through tiergate, with all its overhead, and with what a subscription covered at list prices. */
  actualUsd: number;
  /** Negative if tiergate cost more. */
  savedUsd: number;
  requests: number;
  /** Those whose clients asked for no cache of their history, and so would have had none on Claude. */
  unmarkedRequests: number;
  /** Spend that is left out on both sides, because its records were pruned before they were compared. */
  uncomparedUsd: number;
}

export interface CacheMiss {
  /** The request's id. */
  id: string;
  at: string;
  conversation: string;
  key: string | null;
  model: string;
  cause: MissCause;
  tokens: number;
  /** What the tokens cost beyond a read. */
  usd: number;
}

export interface CacheReport {
  /** `savedUsd` is the writes that the refreshes spared, before their own cost is taken off. */
  keepWarm: { refreshes: number; usd: number; savedUsd: number };
  missesByCause: Record<MissCause, { misses: number; tokens: number; usd: number }>;
  /** The latest, newest first. */
  misses: CacheMiss[];
}

export interface CostComparison {
  /** Null if the tier has no model with a known price. Both are null if no comparison was wanted. */
  baseline: Baseline | null;
  cache: CacheReport | null;
}

export interface ComparisonOptions {
  /** A tier, or `none`. */
  against?: string;
  /** How many cache misses to list. */
  misses?: string;
}

/** Only a tier that was asked for by name must have a model. */
function findBaselineModel({ tiers }: Catalogue, against?: string): { tier: Tier; model: Model } | undefined {
  const tier = against ?? DEFAULT_TIER;
  if (!isTier(tier)) {
    const shown = JSON.stringify(tier.slice(0, 60));
    throw new UsageError(`Cannot compare against ${shown}. Choose from ${TIERS.join(', ')}, none.`);
  }
  const model = tiers[tier];
  if (model?.priceKnown) return { tier, model };
  if (against === undefined) return undefined;
  const cause = model ? `${model.id} has no known price. Set its \`prices\`` : `it has no model. Set tiers.${tier}`;
  throw new UsageError(`Cannot compare against the ${tier} tier, because ${cause}.`);
}

function parseMissLimit(text?: string): number {
  if (text === undefined) return DEFAULT_MISSES;
  if (/^\d+$/.test(text) && Number(text) <= MAX_MISSES) return Number(text);
  throw new UsageError(`\`misses\` must be a whole number from 0 to ${MAX_MISSES}.`);
}

function sumHours(hours: ComparedHour[], modelIds: string[] = []): ComparisonSums {
  const total = createSums(modelIds);
  for (const { sums } of hours) addSums(total, sums);
  return total;
}

function toBaseline({ tier, model }: { tier: Tier; model: Model }, hours: ComparedHour[], spend: Spend): Baseline {
  // An hour whose records are gone was compared only with the models of that time.
  const compared = hours.filter(({ sums }) => Object.hasOwn(sums.direct, model.id));
  const { direct, cost, requests, unmarked } = sumHours(compared, [model.id]);
  const alone = direct[model.id] ?? 0;
  const spent = sumSpend(spend.byKind);
  return {
    tier,
    model: model.id,
    usd: toUsd(alone),
    actualUsd: toUsd(cost),
    savedUsd: toUsd(alone - cost),
    requests,
    unmarkedRequests: unmarked,
    uncomparedUsd: toUsd(Math.max(0, spent.cost + spent.subscriptionCost - cost)),
  };
}

/** The sums name no request, so the last hours that have misses are read again. */
async function listMisses(sources: ComparisonSources, hours: ComparedHour[], limit: number, key?: string) {
  const wanted: ComparedHour[] = [];
  let count = 0;
  for (const hour of hours.filter(({ sums }) => countMisses(sums) > 0).reverse()) {
    if (count >= limit) break;
    wanted.unshift(hour);
    count += countMisses(hour.sums);
  }
  const scan = createScanner(sources.store, sources.catalogue);
  const misses: CacheMiss[] = [];
  for (const { since, until } of wanted) {
    await scan(since, until, ({ id, at, conversation, key: owner = null }, comparison) => {
      if (!comparison?.miss || (key !== undefined && owner !== key)) return;
      const { cost, ...facts } = comparison.miss;
      misses.push({ id, at: new Date(at).toISOString(), conversation, key: owner, ...facts, usd: toUsd(cost) });
    });
  }
  return misses.reverse().slice(0, limit);
}

export async function buildComparison(
  sources: ComparisonSources,
  filter: SpendFilter,
  spend: Spend,
  options: ComparisonOptions,
): Promise<CostComparison> {
  const missLimit = parseMissLimit(options.misses);
  if (options.against === 'none') return { baseline: null, cache: null };
  const against = findBaselineModel(sources.catalogue, options.against);
  const hours = await compareHours(sources, filter, spend.byTime);
  const { refreshes, refreshCost, refreshSaving, misses } = sumHours(hours);
  const toFigures = (cause: MissCause) => {
    const { count, tokens, cost } = misses[cause];
    return { misses: count, tokens, usd: toUsd(cost) };
  };
  return {
    baseline: against ? toBaseline(against, hours, spend) : null,
    cache: {
      keepWarm: { refreshes, usd: toUsd(refreshCost), savedUsd: toUsd(refreshSaving) },
      missesByCause: {
        expired: toFigures('expired'),
        modelChanged: toFigures('modelChanged'),
        promptChanged: toFigures('promptChanged'),
      },
      misses: await listMisses(sources, hours, missLimit, filter.key),
    },
  };
}
