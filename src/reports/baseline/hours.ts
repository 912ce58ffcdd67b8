// A comparison needs every record, so each past hour's is made once and stored. It is made again if the hour's spend
// or the tiers' prices have changed since, and it outlives the records.
import type { Catalogue } from '../../core/config.ts';
import { digest } from '../../lib/hash.ts';
import { HOUR_MS } from '../../lib/time.ts';
import type { Spend, SpendFilter, Store } from '../../store/store.ts';
import { EVERYONE, toSlot } from '../../store/tallies.ts';
import { createScanner, listBaselineModels } from './scan.ts';
import { addRecord, type ComparisonSums, createSums } from './sums.ts';

/** Raise it when the same records would compare differently. */
const METHOD = '1';
/** Saves that are asked for together share a commit, which costs more than an hour's comparison. */
const HOURS_PER_SAVE = 24;

/** An hour, or the part of one at either end of a period. */
export interface ComparedHour {
  since: number;
  until: number;
  sums: ComparisonSums;
}

export interface ComparisonSources {
  store: Store;
  catalogue: Catalogue;
  now: number;
  /** Ends the work between two hours. */
  signal?: AbortSignal;
}

/** `terms` is a hash of the method and the prices. */
type StoredSums = ComparisonSums & { terms: string };

/** In order of time. */
function listSpentHours(byTime: Spend['byTime']) {
  const hours = new Map<number, Pick<ComparisonSums, 'requests' | 'cost'>>();
  for (const { at, requests, cost, subscriptionCost } of byTime) {
    const hour = hours.get(toSlot(at, HOUR_MS)) ?? { requests: 0, cost: 0 };
    hours.set(toSlot(at, HOUR_MS), { requests: hour.requests + requests, cost: hour.cost + cost + subscriptionCost });
  }
  return [...hours].sort(([a], [b]) => a - b);
}

/** The hours in which `byTime` has spend, in order. Those that were pruned before they were compared are left out. */
export async function compareHours(
  { store, catalogue, now, signal }: ComparisonSources,
  filter: SpendFilter,
  byTime: Spend['byTime'],
): Promise<ComparedHour[]> {
  const models = listBaselineModels(catalogue);
  const ids = models.map(({ id }) => id);
  const terms = digest(METHOD, JSON.stringify(models.map(({ id, prices, longPrompt }) => [id, prices, longPrompt])));
  const { byHour, firstRecordAt } = await store.comparisons<StoredSums>(filter);
  const scan = createScanner(store, catalogue);

  async function compare(since: number, until: number): Promise<Map<string, StoredSums>> {
    const byKey = new Map<string, StoredSums>();
    await scan(since, until, (record, comparison) => {
      for (const key of record.key === undefined ? [EVERYONE] : [EVERYONE, record.key]) {
        const sums = byKey.get(key) ?? { ...createSums(ids), terms };
        byKey.set(key, sums);
        addRecord(sums, record, comparison);
      }
    });
    return byKey;
  }

  const unsaved: [hour: number, byKey: Map<string, StoredSums>][] = [];
  // A store that is full or locked must still give a report.
  const save = () => Promise.allSettled(unsaved.splice(0).map(([hour, byKey]) => store.saveComparisons(hour, byKey)));

  const hours: ComparedHour[] = [];
  for (const [start, spent] of listSpentHours(byTime)) {
    signal?.throwIfAborted();
    const [since, until] = [Math.max(start, filter.since), Math.min(start + HOUR_MS, filter.until)];
    const isWhole = until - since === HOUR_MS;
    let sums = isWhole ? byHour.get(start) : undefined;
    const isCurrent = sums?.terms === terms && sums.requests === spent.requests && sums.cost === spent.cost;
    if (!isCurrent && until > firstRecordAt) {
      const byKey = await compare(since, until);
      if (isWhole && until <= now) unsaved.push([start, byKey]);
      if (unsaved.length >= HOURS_PER_SAVE) await save();
      const fresh = byKey.get(filter.key ?? EVERYONE);
      // With fewer requests than before, a part of the hour has been pruned.
      if (fresh && fresh.requests >= (sums?.requests ?? 0)) sums = fresh;
    }
    if (sums) hours.push({ since, until, sums });
  }
  await save();
  return hours;
}

/** Compares the past hours that have not been compared yet, so that no report has to. */
export async function comparePastHours(sources: ComparisonSources, since: number): Promise<void> {
  const filter = { since: toSlot(Math.max(0, since), HOUR_MS), until: toSlot(sources.now, HOUR_MS) };
  await compareHours(sources, filter, (await sources.store.spend(filter)).byTime);
}
