import type { Budget, BudgetStatus } from '../budget/budget.ts';
import { sumUsage } from '../budget/price.ts';
import type { ClientKey } from '../core/client-key.ts';
import type { Catalogue } from '../core/config.ts';
import type { Model, Prices } from '../core/model.ts';
import { type Nanos, toUsd } from '../core/money.ts';
import { type Attempt, NO_USAGE, type RequestRecord, sumPromptTokens, type Usage } from '../core/record.ts';
import { UsageError } from '../lib/errors.ts';
import type { SpendSums, Store } from '../store/store.ts';
import { buildComparison, type ComparisonOptions, type CostComparison } from './baseline/report.ts';
import type { ReportDimension, SummedDimension } from './dimensions.ts';
import { groupRecords, groupSpend, parseDimension, type SpendGroup, sumSpend, toGroupLabel } from './groups.ts';
import { parsePeriod } from './period.ts';

const DEFAULT_LOG_LIMIT = 20;
const MAX_LOG_LIMIT = 100_000;

/** Spend with no tier, skill, workspace or key is listed under `none`. */
export type CostBreakdown = Record<string, { usd: number; requests: number }>;

/** The figures that are given for the total and for each row. */
interface CostFigures {
  requests: number;
  /** What a subscription covered, at list prices. It was not billed, and is no part of the cost. */
  subscriptionUsd: number;
  /** The part of the cost that is an estimate. */
  estimatedUsd: number;
  /** The attempts that a model refused, and their part of the cost. */
  refusals: number;
  refusedUsd: number;
  usage: Usage;
  /** The share of prompt tokens that were read from a cache. Null with no prompt tokens. */
  cacheHitRate: number | null;
  /** The same tokens at the list prices of the fable tier's model. Null if those are not known. */
  fableAloneEstimateUsd: number | null;
}

export interface CostRow extends CostFigures {
  name: string | null;
  usd: number;
  /** Its records are gone, so its rule and conversation are no longer known. */
  pruned?: true;
}

export interface CostReport extends CostFigures, CostComparison {
  since: string;
  /** Exclusive. */
  until: string;
  timezone: string;
  /** The client key that the report is confined to. */
  key: string | null;
  totalUsd: number;
  /** A request that fell back counts under each tier, and each model, that it tried. */
  byTier: CostBreakdown;
  byModel: CostBreakdown;
  bySkill: CostBreakdown;
  byDay: CostBreakdown;
  byWorkspace: CostBreakdown;
  byKey: CostBreakdown;
  /** The dimension of `rows`. */
  by: ReportDimension;
  rows: CostRow[];
  budgets: BudgetStatus[];
}

export interface LoggedRequest extends Omit<RequestRecord, 'at' | 'attempts'> {
  at: string;
  costUsd: number;
  attempts: (Omit<Attempt, 'cost'> & { costUsd: number })[];
}

export interface ReportSources {
  store: Store;
  budget: Budget;
  catalogue: Catalogue;
  now?: () => number;
}

/**
 * Sums do not keep each prompt's size, so long-prompt prices are ignored. Tokens times a price are thousandths of a
 * nano.
 */
function priceAtListPrices(usage: Usage, prices: Prices): Nanos {
  const kinds = Object.keys(NO_USAGE) as (keyof Usage)[];
  return Math.round(kinds.reduce((sum, kind) => sum + usage[kind] * prices[kind], 0) / 1000);
}

function toCostFigures(sums: SpendSums, fable?: Model): CostFigures {
  const usage = sumUsage([sums]);
  const prompt = sumPromptTokens(usage);
  return {
    requests: sums.requests,
    subscriptionUsd: toUsd(sums.subscriptionCost),
    estimatedUsd: toUsd(sums.estimatedCost),
    refusals: sums.refusals,
    refusedUsd: toUsd(sums.refusedCost),
    usage,
    cacheHitRate: prompt > 0 ? usage.cacheRead / prompt : null,
    fableAloneEstimateUsd: fable?.priceKnown ? toUsd(priceAtListPrices(usage, fable.prices)) : null,
  };
}

export function toCostRow([name, sums]: SpendGroup, fable?: Model): CostRow {
  return { name: name || null, usd: toUsd(sums.cost), ...toCostFigures(sums, fable) };
}

export async function requireKey(store: Store, name: string | undefined): Promise<ClientKey | undefined> {
  if (name === undefined) return undefined;
  const key = (await store.keys()).find((each) => each.name === name);
  if (key) return key;
  // The name is not repeated, in case the secret was given in its place.
  throw new UsageError('No client key has that name. `tiergate keys list` shows the names.');
}

export async function buildCostReport(
  { store, budget, catalogue, now = Date.now }: ReportSources,
  options: { since?: string; until?: string; key?: string; by?: string } & ComparisonOptions = {},
): Promise<CostReport> {
  const { fable } = catalogue.tiers;
  const calendar = await budget.calendar();
  const by = parseDimension(options.by ?? 'tier');
  const { since, until } = parsePeriod(options, calendar, now());
  const budgets = await budget.listStatuses(await requireKey(store, options.key));
  const filter = { since, until, key: options.key };
  const spend = await store.spend(filter);
  const total = sumSpend(spend.byKind);
  const comparison = await buildComparison({ store, catalogue, now: now() }, filter, spend, options);
  const isByRecord = by === 'rule' || by === 'conversation';
  const groups = isByRecord ? await groupRecords(store, by, filter, total) : groupSpend(by, spend, calendar);
  const breakdown = (dimension: SummedDimension): CostBreakdown =>
    Object.fromEntries(
      (dimension === by ? groups : groupSpend(dimension, spend, calendar)).map(([name, { cost, requests }]) => [
        toGroupLabel(name),
        { usd: toUsd(cost), requests },
      ]),
    );
  return {
    since: new Date(since).toISOString(),
    until: new Date(until).toISOString(),
    timezone: calendar.zoneAt(now()),
    key: options.key ?? null,
    totalUsd: toUsd(total.cost),
    ...toCostFigures(total, fable),
    ...comparison,
    byTier: breakdown('tier'),
    byModel: breakdown('model'),
    bySkill: breakdown('skill'),
    byDay: breakdown('day'),
    byWorkspace: breakdown('workspace'),
    byKey: breakdown('key'),
    by,
    rows: groups.map((group) => ({
      ...toCostRow(group, fable),
      ...(isByRecord && !group[0] && { pruned: true as const }),
    })),
    budgets,
  };
}

export async function readRequestLog(
  store: Store,
  { limit = DEFAULT_LOG_LIMIT, conversation, key }: { limit?: number; conversation?: string; key?: string } = {},
): Promise<LoggedRequest[]> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LOG_LIMIT) {
    throw new UsageError(`The limit must be a total number from 1 to ${MAX_LOG_LIMIT}.`);
  }
  await requireKey(store, key);
  return (await store.requests({ limit, conversation, key })).map(({ attempts, ...record }) => ({
    ...record,
    at: new Date(record.at).toISOString(),
    costUsd: toUsd(attempts.reduce((sum, attempt) => sum + attempt.cost, 0)),
    attempts: attempts.map(({ cost, ...attempt }) => ({ ...attempt, costUsd: toUsd(cost) })),
  }));
}
