// The list of conversations, each with the totals of all its records.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Calendar } from '../budget/calendar.ts';
import { TIERS, type Tier } from '../core/model.ts';
import { getFinalTier, isOverhead, type RequestRecord } from '../core/record.ts';
import { UsageError } from '../lib/errors.ts';
import type { Store } from '../store/store.ts';
import { toAttemptSums } from '../store/tallies.ts';
import { type CostRow, toCostRow } from './cost.ts';
import { sumSpend } from './groups.ts';
import { parseBound } from './period.ts';

const DEFAULT_LIMIT = 20;
const MAX_LIMIT = 100;
/** A search that takes longer returns what it has, and says where to go on. */
const SEARCH_MS = 500;
/** A page is mostly found in the first part of the records. Each query has a fixed cost, so later parts are larger. */
const FIRST_PART_ENDS = 200;
const LATER_PART_ENDS = 2000;

type Identity = Pick<RequestRecord, 'conversation' | 'key'>;

export interface ConversationSummary
  extends Identity,
    Pick<RequestRecord, 'agent' | 'workspace'>,
    Pick<CostRow, 'usd' | 'subscriptionUsd' | 'estimatedUsd' | 'requests' | 'cacheHitRate'> {
  firstAt: string;
  lastAt: string;
  /** Those on which its requests ended. */
  tiers: Tier[];
  /** The requests that were refused, failed or were stopped by a cap. */
  unanswered: number;
}

export interface ConversationList {
  /** By their last request, latest first. */
  conversations: ConversationSummary[];
  /** The `until` of the next page. Null when there is none. */
  next: string | null;
}

interface ConversationQuery {
  key?: string;
  /** Only the conversations with this id, of which each key can have one. */
  conversation?: string;
  /** A part of the id, the workspace, the agent or the key. */
  search?: string;
  until?: string;
  limit?: number;
}

function startSummary(first: RequestRecord) {
  let [last, located] = [first, first];
  let sums = sumSpend([]);
  let unanswered = 0;
  const tiers = new Set<Tier | null>();
  return {
    add(record: RequestRecord): void {
      last = record;
      if (record.workspace) located = record;
      sums = sumSpend([sums, ...toAttemptSums(record)]);
      if (isOverhead(record)) return;
      tiers.add(getFinalTier(record));
      if (['refused', 'failed', 'blocked'].includes(record.outcome)) unanswered++;
    },
    finish(): ConversationSummary {
      const { usd, subscriptionUsd, estimatedUsd, requests, cacheHitRate } = toCostRow(['', sums]);
      return {
        conversation: first.conversation,
        key: first.key,
        agent: located.agent,
        workspace: located.workspace,
        firstAt: new Date(first.at).toISOString(),
        lastAt: new Date(last.at).toISOString(),
        tiers: TIERS.filter((tier) => tiers.has(tier)),
        ...{ requests, unanswered, usd, subscriptionUsd, estimatedUsd, cacheHitRate },
      };
    },
  };
}

/** Without a key, there is one summary for each caller that used the id. */
async function summarise(store: Store, { conversation, key }: Identity): Promise<ConversationSummary[]> {
  const byKey = new Map<string | undefined, ReturnType<typeof startSummary>>();
  await store.forEachRequest({ conversation, key }, (record) => {
    const summary = byKey.get(record.key) ?? startSummary(record);
    byKey.set(record.key, summary);
    summary.add(record);
  });
  return [...byKey.values()].map(({ finish }) => finish()).sort((a, b) => b.lastAt.localeCompare(a.lastAt));
}

function matches({ conversation, workspace, agent, key }: RequestRecord, words: string[]): boolean {
  const text = [conversation, workspace, agent, key].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** A page is continued by time, so conversations that ended in the same millisecond stay together, also past `limit`. */
async function findPage(store: Store, until: number, limit: number, { key, search = '' }: ConversationQuery) {
  const words = search.toLowerCase().split(/\s+/);
  const deadline = performance.now() + SEARCH_MS;
  const found: Identity[] = [];
  let next: number | undefined = until;
  let lastAt = until;
  do {
    const part = await store.conversationEnds(next, next === until ? FIRST_PART_ENDS : LATER_PART_ENDS, key);
    for (const { at, record } of part.ends.filter(({ record }) => matches(record, words))) {
      if (found.length >= limit && at < lastAt) return { found, next: lastAt };
      found.push(record);
      lastAt = at;
    }
    next = part.next;
    await yieldToEventLoop();
  } while (next !== undefined && found.length < limit && performance.now() < deadline);
  return { found, next };
}

export async function listConversations(
  { store, calendar, now }: { store: Store; calendar: Calendar; now: number },
  query: ConversationQuery,
): Promise<ConversationList> {
  const { key, conversation, limit = DEFAULT_LIMIT } = query;
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    throw new UsageError(`\`limit\` must be a whole number from 1 to ${MAX_LIMIT}.`);
  }
  if (conversation !== undefined) return { conversations: await summarise(store, { conversation, key }), next: null };

  const until = query.until === undefined ? Number.MAX_SAFE_INTEGER : parseBound('until', query.until, calendar, now);
  const { found, next } = await findPage(store, until, limit, query);
  const conversations: ConversationSummary[] = [];
  for (const identity of found) {
    conversations.push(...(await summarise(store, identity)).filter((summary) => summary.key === identity.key));
  }
  return { conversations, next: next === undefined ? null : new Date(next).toISOString() };
}
