// Spend over time by tier. It reads only the store's small timeline table, so the dashboard can poll it.

import type { Calendar } from '../budget/calendar.ts';
import { toUsd } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import { HOUR_MS } from '../lib/time.ts';
import type { Store, TierSpend } from '../store/store.ts';
import { toGroupLabel } from './groups.ts';

const MAX_DAYS = 92;

export interface SpendTrend {
  timezone: string;
  by: 'hour' | 'day';
  /** In order, empty ones included. Spend on a model that fills no tier is under `none`. */
  periods: {
    start: string;
    usdByTier: Record<string, number>;
    /** At list prices, and not billed. */
    subscriptionUsdByTier: Record<string, number>;
  }[];
}

function listPeriodStarts(calendar: Calendar, now: number, days: number): number[] {
  const { start, end } = calendar.day(now);
  if (days === 1)
    return Array.from({ length: Math.ceil((end - start) / HOUR_MS) }, (_, hour) => start + hour * HOUR_MS);
  const starts = [start];
  for (let at = start; starts.length < days; starts.unshift(at)) at = calendar.day(at - 1).start;
  return starts;
}

/** In dollars, without the tiers that have nothing. */
export function sumByTier(rows: TierSpend[], field: 'cost' | 'subscriptionCost'): Record<string, number> {
  const costs = new Map<string, number>();
  for (const row of rows) costs.set(row.tier, (costs.get(row.tier) ?? 0) + row[field]);
  return Object.fromEntries([...costs].flatMap(([tier, cost]) => (cost ? [[toGroupLabel(tier), toUsd(cost)]] : [])));
}

/** Today by the hour, or the last `days` by the day. */
export async function buildSpendTrend(
  store: Store,
  { days, key, calendar, now }: { days: number; key?: string; calendar: Calendar; now: number },
): Promise<SpendTrend> {
  if (!Number.isInteger(days) || days < 1 || days > MAX_DAYS) {
    throw new UsageError(`\`days\` must be a whole number from 1 to ${MAX_DAYS}.`);
  }
  const periods = listPeriodStarts(calendar, now, days).map((start) => ({ start, rows: [] as TierSpend[] }));
  const filter = { since: periods[0]?.start ?? now, until: calendar.day(now).end, key };
  for (const row of await store.spendByTier(filter)) periods.findLast(({ start }) => start <= row.at)?.rows.push(row);
  return {
    timezone: calendar.zoneAt(now),
    by: days === 1 ? 'hour' : 'day',
    periods: periods.map(({ start, rows }) => ({
      start: new Date(start).toISOString(),
      usdByTier: sumByTier(rows, 'cost'),
      subscriptionUsdByTier: sumByTier(rows, 'subscriptionCost'),
    })),
  };
}
