// The sums of compared records. The store keeps them for each hour and key, so the names of their fields are stored.
import type { Nanos } from '../../core/money.ts';
import { isOverhead, type RequestRecord } from '../../core/record.ts';
import { isRefresh, type RecordComparison } from './compare.ts';
import { MISS_CAUSES, type MissCause } from './words.ts';

export interface ComparisonSums {
  requests: number;
  /** All that the records cost, at list prices if a subscription covered them. */
  cost: Nanos;
  /** By model id. */
  direct: Record<string, Nanos>;
  /** The requests whose clients asked Claude for no cache of their history. */
  unmarked: number;
  refreshes: number;
  refreshCost: Nanos;
  refreshSaving: Nanos;
  misses: Record<MissCause, { count: number; tokens: number; cost: Nanos }>;
}

const TOTALS = ['requests', 'cost', 'unmarked', 'refreshes', 'refreshCost', 'refreshSaving'] as const;

export function createSums(modelIds: string[]): ComparisonSums {
  const none = () => ({ count: 0, tokens: 0, cost: 0 });
  return {
    ...{ requests: 0, cost: 0, unmarked: 0, refreshes: 0, refreshCost: 0, refreshSaving: 0 },
    direct: Object.fromEntries(modelIds.map((id) => [id, 0])),
    misses: { expired: none(), modelChanged: none(), promptChanged: none() },
  };
}

function addDirect({ direct }: ComparisonSums, added: ComparisonSums['direct']): void {
  for (const id in direct) direct[id] = (direct[id] ?? 0) + (added[id] ?? 0);
}

function addMisses({ misses }: ComparisonSums, cause: MissCause, added: ComparisonSums['misses'][MissCause]): void {
  misses[cause].count += added.count;
  misses[cause].tokens += added.tokens;
  misses[cause].cost += added.cost;
}

export function addRecord(sums: ComparisonSums, record: RequestRecord, comparison?: RecordComparison): void {
  const cost = record.attempts.reduce((sum, attempt) => sum + attempt.cost, 0);
  sums.cost += cost;
  if (!isOverhead(record)) sums.requests++;
  if (isRefresh(record)) {
    sums.refreshes++;
    sums.refreshCost += cost;
  }
  // A trial's runs are an experiment, so one on a cheaper model has saved nothing.
  if (record.trial) for (const id in sums.direct) sums.direct[id] = (sums.direct[id] ?? 0) + cost;
  if (!comparison || record.trial) return;
  const { direct, refreshSaving, miss } = comparison;
  addDirect(sums, direct);
  sums.refreshSaving += refreshSaving;
  if (record.prompt?.marked && !record.prompt.oneOff) sums.unmarked++;
  if (miss) addMisses(sums, miss.cause, { ...miss, count: 1 });
}

export function addSums(sums: ComparisonSums, added: ComparisonSums): void {
  for (const total of TOTALS) sums[total] += added[total];
  addDirect(sums, added.direct);
  for (const cause of MISS_CAUSES) addMisses(sums, cause, added.misses[cause]);
}

export function countMisses({ misses }: ComparisonSums): number {
  return MISS_CAUSES.reduce((sum, cause) => sum + misses[cause].count, 0);
}
