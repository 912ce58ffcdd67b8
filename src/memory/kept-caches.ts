// What the processes of one store tell each other about the prompt caches that they keep warm. The process that has a
// request's body refreshes it, and any process may serve the conversation's next request.
import type { AgentTurn } from '../core/turn.ts';
import { digest } from '../lib/hash.ts';
import type { ConversationMemory, Snapshot } from './snapshots.ts';

/** The state of a conversation, or of one of its subagents, after its newest request. Its fields' names are stored. */
export interface KeptCaches {
  /** The ids of the requests whose caches the next request could read. */
  requests: string[];
  /** The model that answered last, and whether it called tools. */
  lastModel?: string;
  awaitsTools?: boolean;
  /** The session is over, for its subagents too. */
  ended?: boolean;
}

/** Whether no later request will read the thread's caches, once this turn has its answer. */
export function leavesCachesUnread(
  turn: AgentTurn,
  { awaitsTools, isOpening }: { awaitsTools: boolean; isOpening?: boolean },
): boolean {
  // These end with their first answer that calls no tool, and so does most of what opens without ids.
  const hasOneTurn = turn.subagent !== undefined || turn.isHeadless || (!turn.session && isOpening);
  return Boolean(hasOneTurn && !awaitsTools) || turn.kind === 'compaction';
}

export function toThreadName(conversation: string, subagent = ''): string {
  return digest(conversation, subagent);
}

export function toKeptCachesEntry(thread: string, caches: KeptCaches): [string, KeptCaches] {
  return [toKeptCachesKey(thread), caches];
}

function toKeptCachesKey(thread: string): string {
  return `kept:${thread}`;
}

function toRefreshedKey(requestId: string): string {
  return `refreshed:${requestId}`;
}

/** Undefined once the session has ended. */
export async function readKeptCaches(
  memory: ConversationMemory,
  thread: string,
  session: string,
): Promise<KeptCaches | undefined> {
  const [own, main] = await memory.values<KeptCaches>([thread, toThreadName(session)].map(toKeptCachesKey));
  return main?.ended ? undefined : own;
}

/** If the session is resumed, its next request replaces this. */
export function saveSessionEnd(memory: ConversationMemory, conversations: string[]): Promise<void> {
  const entries = conversations.map((id) => toKeptCachesEntry(toThreadName(id), { requests: [], ended: true }));
  return memory.save([], entries);
}

export function saveRefreshedUntil(memory: ConversationMemory, requestId: string, until: number): Promise<void> {
  return memory.save([], [[toRefreshedKey(requestId), until]]);
}

/** The caches with the expiry that refreshes have given them. The store is read only for those that seem expired. */
export async function withRefreshes(
  memory: Pick<ConversationMemory, 'values'>,
  caches: Snapshot['warm'],
  now: number,
): Promise<Snapshot['warm']> {
  const expired = Object.entries(caches).flatMap(([model, cache]) =>
    cache.keptBy && cache.until <= now ? [{ model, cache, key: toRefreshedKey(cache.keptBy) }] : [],
  );
  if (expired.length === 0) return caches;
  const found = await memory.values<number>(expired.map(({ key }) => key));
  const renewed = expired.map(({ model, cache }, index) => [model, { ...cache, until: found[index] ?? cache.until }]);
  return { ...caches, ...Object.fromEntries(renewed) };
}
