// Walks the records in order of time and compares each, having first read enough of what came before it.
import { LONG_CACHE_MS } from '../../core/cache-lifetime.ts';
import type { Catalogue } from '../../core/config.ts';
import type { Model } from '../../core/model.ts';
import type { RequestRecord } from '../../core/record.ts';
import type { Store } from '../../store/store.ts';
import { compareRecord, type RecordComparison } from './compare.ts';
import { forgetExpiredPrompts, type SharedPrompts } from './shared-prompts.ts';
import type { ComparedThread } from './threads.ts';

/** Of a conversation that goes on after its caches have expired, this many earlier records show what they held. */
const EARLIER_RECORDS = 20;
/** The records are read this much time at once, which bounds the memory that they take. */
const PART_MS = 15 * 60_000;

type VisitCompared = (record: RequestRecord, comparison?: RecordComparison) => void;

/** The tiers' models that can be compared with, each once. */
export function listBaselineModels({ tiers }: Catalogue): Model[] {
  const priced = Object.values(tiers).filter(({ priceKnown }) => priceKnown);
  return [...new Map(priced.map((model) => [model.id, model])).values()];
}

function toOwner({ key, conversation }: RequestRecord): string {
  return `${key ?? ''} ${conversation}`;
}

/** The returned function takes periods that do not overlap, the earliest first. */
export function createScanner(store: Store, catalogue: Catalogue) {
  const shared: SharedPrompts = new Map();
  const context = { catalogue, models: listBaselineModels(catalogue), shared };
  const conversations = new Map<string, { threads: ComparedThread[]; lastAt: number }>();
  let scannedUntil = 0;

  async function readEarlierThreads(first: RequestRecord): Promise<ComparedThread[]> {
    const { conversation, at } = first;
    const earlier = await store.requests({ conversation, until: at, limit: EARLIER_RECORDS });
    const threads: ComparedThread[] = [];
    const apart = { ...context, shared: new Map() };
    for (const record of earlier.reverse()) if (record.key === first.key) compareRecord(apart, threads, record);
    return threads;
  }

  async function scanPart(since: number, until: number, visit?: VisitCompared): Promise<void> {
    const records: RequestRecord[] = [];
    await store.forEachRequest({ since, until }, (record) => records.push(record));
    for (const record of records) {
      const threads = conversations.get(toOwner(record))?.threads ?? (await readEarlierThreads(record));
      conversations.set(toOwner(record), { threads, lastAt: record.at });
      const comparison = compareRecord(context, threads, record);
      visit?.(record, comparison);
    }
    for (const [owner, { lastAt }] of conversations) if (lastAt < until - LONG_CACHE_MS) conversations.delete(owner);
    forgetExpiredPrompts(shared, until);
  }

  async function scan(since: number, until: number, visit?: VisitCompared): Promise<void> {
    for (let at = since; at < until; at += PART_MS) await scanPart(at, Math.min(at + PART_MS, until), visit);
    scannedUntil = until;
  }

  return async (since: number, until: number, visit: VisitCompared): Promise<void> => {
    // No cache outlasts this, so nothing before it can change what a request read.
    const lead = since - LONG_CACHE_MS;
    if (lead > scannedUntil) conversations.clear();
    await scan(Math.max(lead, scannedUntil), since);
    await scan(since, until, visit);
  };
}
