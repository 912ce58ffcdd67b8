// Groups spend by one dimension.

import type { Calendar } from '../budget/calendar.ts';
import { NO_USAGE } from '../core/record.ts';
import { UsageError } from '../lib/errors.ts';
import { HOUR_MS } from '../lib/time.ts';
import type { Spend, SpendFilter, SpendSums, Store } from '../store/store.ts';
import { toAttemptSums } from '../store/tallies.ts';
import { DIMENSIONS, type RecordDimension, type ReportDimension, type SummedDimension } from './dimensions.ts';

/** The name is empty for spend that has no value in this dimension. */
export type SpendGroup = [name: string, sums: SpendSums];

export function parseDimension(name: string): ReportDimension {
  const dimension = DIMENSIONS.find((each) => each === name);
  if (dimension) return dimension;
  throw new UsageError(`Cannot group by ${JSON.stringify(name.slice(0, 60))}. Choose from ${DIMENSIONS.join(', ')}.`);
}

export function sumSpend(rows: SpendSums[]): SpendSums {
  const sum = {
    cost: 0,
    subscriptionCost: 0,
    estimatedCost: 0,
    refusedCost: 0,
    refusals: 0,
    requests: 0,
    tierRequests: 0,
    modelRequests: 0,
    ...NO_USAGE,
  };
  // Written out, because a loop over the fields is about four times slower on the rows of a long report.
  for (const row of rows) {
    sum.cost += row.cost;
    sum.subscriptionCost += row.subscriptionCost;
    sum.estimatedCost += row.estimatedCost;
    sum.refusedCost += row.refusedCost;
    sum.refusals += row.refusals;
    sum.requests += row.requests;
    sum.tierRequests += row.tierRequests;
    sum.modelRequests += row.modelRequests;
    sum.input += row.input;
    sum.output += row.output;
    sum.cacheRead += row.cacheRead;
    sum.cacheWrite5m += row.cacheWrite5m;
    sum.cacheWrite1h += row.cacheWrite1h;
  }
  return sum;
}

/** In order of name. `counted` is the field that holds a group's requests. */
function groupRows<Row extends SpendSums>(
  rows: Row[],
  getName: (row: Row) => string,
  counted: keyof SpendSums = 'requests',
) {
  const members = new Map<string, Row[]>();
  for (const row of rows) {
    const name = getName(row);
    if (!members.has(name)) members.set(name, []);
    members.get(name)?.push(row);
  }
  return [...members]
    .map(([name, rows]): SpendGroup => {
      const sums = sumSpend(rows);
      return [name, { ...sums, requests: sums[counted] }];
    })
    .filter(([, sums]) => sums.requests > 0 || sums.cost > 0 || sums.subscriptionCost > 0)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

function sortByCost(groups: SpendGroup[]): SpendGroup[] {
  return groups.sort(([, a], [, b]) => b.cost - a.cost || b.subscriptionCost - a.subscriptionCost);
}

function toHourLabel(at: number, calendar: Calendar): string {
  const { name, start, end } = calendar.day(at);
  // Asking the time zone is slow, and needed only on a day when the clocks change.
  if (end - start !== 24 * HOUR_MS) return `${calendar.describe(at).slice(0, 'YYYY-MM-DD hh'.length)}:00`;
  return `${name} ${String(Math.floor((at - start) / HOUR_MS)).padStart(2, '0')}:00`;
}

export function toMonday(day: string): string {
  const date = new Date(day);
  date.setUTCDate(date.getUTCDate() - ((date.getUTCDay() + 6) % 7));
  return date.toISOString().slice(0, 10);
}

/** Periods are sorted by time, and all other groups by cost, highest first. */
export function groupSpend(by: SummedDimension, { byKind, byTime }: Spend, calendar: Calendar): SpendGroup[] {
  // The calendar caches its last period, so the rows are sorted by time first.
  const periods = (nameAt: (at: number) => string) =>
    groupRows(
      byTime.toSorted((a, b) => a.at - b.at),
      (row) => nameAt(row.at),
    );
  switch (by) {
    case 'hour':
      return periods((at) => toHourLabel(at, calendar));
    case 'day':
    case 'month':
      return periods((at) => calendar[by](at).name);
    case 'week':
      return periods((at) => toMonday(calendar.day(at).name));
    case 'tier':
    case 'model': {
      const attempted = byKind.filter((row) => row.model !== '');
      return sortByCost(groupRows(attempted, (row) => row[by], `${by}Requests`));
    }
    default:
      return sortByCost(groupRows(byKind, (row) => row[by]));
  }
}

/** Sorted by cost, highest first. The part of `total` whose records have been pruned is a group with no name. */
export async function groupRecords(
  store: Store,
  by: RecordDimension,
  filter: SpendFilter,
  total: SpendSums,
): Promise<SpendGroup[]> {
  const groups = new Map<string, SpendSums>();
  const add = (name: string, rows: SpendSums[]) => groups.set(name, sumSpend([groups.get(name) ?? [], rows].flat()));
  await store.forEachRequest(filter, (record) => add(record[by], toAttemptSums(record)));
  const pruned = sumSpend([...groups.values()]);
  // A request that came after the total was read must not make this negative.
  for (const field of Object.keys(pruned) as (keyof SpendSums)[])
    pruned[field] = Math.max(0, total[field] - pruned[field]);
  add('', [pruned]);
  return sortByCost(
    groupRows(
      [...groups].map(([name, sums]) => ({ name, ...sums })),
      ({ name }) => name,
    ),
  );
}

/** A missing name is shown as `none`, so a real name that reads the same gets quotes. */
export function toGroupLabel(name: string | null): string {
  if (!name) return 'none';
  return /^"*none"*$/.test(name) ? `"${name}"` : name;
}
