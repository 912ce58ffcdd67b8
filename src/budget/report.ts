import { UsageError } from '../core/errors.ts';
import type { ClientKey } from '../core/key.ts';
import type { Model, Prices } from '../core/model.ts';
import { type Nanos, toUsd } from '../core/money.ts';
import { type Attempt, NO_USAGE, promptTokens, type RequestRecord, type Usage } from '../core/record.ts';
import type { Store, Sums } from '../store/store.ts';
import type { Budget, Standing } from './budget.ts';
import { sumUsage } from './price.ts';
import type { Dimension } from './report-dimensions.ts';
import { dimensionNamed, groupsBy, labelOf, total } from './report-groups.ts';
import { parsePeriod } from './since.ts';

const DEFAULT_LOG_LIMIT = 20;
const MAX_LOG_LIMIT = 100_000;

/** What has no tier, skill, workspace or key is under `none`. */
export type Breakdown = Record<string, { usd: number; requests: number }>;

/** What is told of the whole, and of each row. */
interface Figures {
  requests: number;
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

export interface CostReport extends Figures {
  since: string;
  /** Exclusive. */
  until: string;
  timezone: string;
  /** The client key that the report is confined to. */
  key: string | null;
  totalUsd: number;
  /** A request that fell back counts under each tier, and each model, that it tried. */
  byTier: Breakdown;
  byModel: Breakdown;
  bySkill: Breakdown;
  byDay: Breakdown;
  byWorkspace: Breakdown;
  byKey: Breakdown;
  /** The dimension of `rows`. */
  by: Dimension;
  rows: ({ name: string | null; usd: number } & Figures)[];
  budgets: Standing[];
}

export interface LoggedRequest extends Omit<RequestRecord, 'at' | 'attempts'> {
  at: string;
  costUsd: number;
  attempts: (Omit<Attempt, 'cost'> & { costUsd: number })[];
}

export interface ReportSources {
  store: Store;
  budget: Budget;
  /** The fable tier's model. */
  fable?: Model;
  now?: () => number;
}

/** Sums have lost the size of each prompt, so no surcharge applies. Tokens times a price are thousandths of a nano. */
function atListPrices(usage: Usage, prices: Prices): Nanos {
  const kinds = Object.keys(NO_USAGE) as (keyof Usage)[];
  return Math.round(kinds.reduce((sum, kind) => sum + usage[kind] * prices[kind], 0) / 1000);
}

function figuresOf(sums: Sums, fable?: Model): Figures {
  const usage = sumUsage([sums]);
  const prompt = promptTokens(usage);
  return {
    requests: sums.requests,
    estimatedUsd: toUsd(sums.estimatedCost),
    refusals: sums.refusals,
    refusedUsd: toUsd(sums.refusedCost),
    usage,
    cacheHitRate: prompt > 0 ? usage.cacheRead / prompt : null,
    fableAloneEstimateUsd: fable?.priceKnown ? toUsd(atListPrices(usage, fable.prices)) : null,
  };
}

async function keyNamed(store: Store, name: string | undefined): Promise<ClientKey | undefined> {
  if (name === undefined) return undefined;
  const key = (await store.keys()).find((each) => each.name === name);
  if (key) return key;
  // The name is not repeated, in case the secret was given in its place.
  throw new UsageError('No client key has that name. `tiergate keys list` shows the names.');
}

export async function costReport(
  { store, budget, fable, now = Date.now }: ReportSources,
  options: { since?: string; until?: string; key?: string; by?: string } = {},
): Promise<CostReport> {
  const calendar = await budget.calendar();
  const by = dimensionNamed(options.by ?? 'tier');
  const { since, until } = parsePeriod(options, calendar, now());
  const budgets = await budget.standing(await keyNamed(store, options.key));
  const spend = await store.spend({ since, until, key: options.key });
  const whole = total(spend.byKind);
  const groups = groupsBy(by, spend, calendar);
  const breakdown = (dimension: Dimension): Breakdown =>
    Object.fromEntries(
      (dimension === by ? groups : groupsBy(dimension, spend, calendar)).map(([name, { cost, requests }]) => [
        labelOf(name),
        { usd: toUsd(cost), requests },
      ]),
    );
  return {
    since: new Date(since).toISOString(),
    until: new Date(until).toISOString(),
    timezone: calendar.zoneAt(now()),
    key: options.key ?? null,
    totalUsd: toUsd(whole.cost),
    ...figuresOf(whole, fable),
    byTier: breakdown('tier'),
    byModel: breakdown('model'),
    bySkill: breakdown('skill'),
    byDay: breakdown('day'),
    byWorkspace: breakdown('workspace'),
    byKey: breakdown('key'),
    by,
    rows: groups.map(([name, sums]) => ({
      name: name || null,
      usd: toUsd(sums.cost),
      ...figuresOf(sums, fable),
    })),
    budgets,
  };
}

export async function requestLog(
  store: Store,
  { limit = DEFAULT_LOG_LIMIT, conversation, key }: { limit?: number; conversation?: string; key?: string } = {},
): Promise<LoggedRequest[]> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LOG_LIMIT) {
    throw new UsageError(`The limit must be a whole number from 1 to ${MAX_LOG_LIMIT}.`);
  }
  await keyNamed(store, key);
  return (await store.requests({ limit, conversation, key })).map(({ attempts, ...record }) => ({
    ...record,
    at: new Date(record.at).toISOString(),
    costUsd: toUsd(attempts.reduce((sum, attempt) => sum + attempt.cost, 0)),
    attempts: attempts.map(({ cost, ...attempt }) => ({ ...attempt, costUsd: toUsd(cost) })),
  }));
}
