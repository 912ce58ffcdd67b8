// Tells apart the threads of a conversation's records, and keeps what each has left in the models' caches.
import type { Effort } from '../../core/model.ts';
import { type Attempt, type RequestRecord, sumPromptTokens } from '../../core/record.ts';
import { createShapeReader, type ThreadCaches } from '../cache-model.ts';

/** About what the core contract takes, and what a skill's does. */
const CONTRACT_TOKENS = 250;

/** What a model really had in its cache after a request. */
export interface RecordedCache {
  model: string;
  effort?: Effort;
  tokens: number;
  /** The part of `tokens` that is the proxy's own text. */
  addedTokens: number;
  lifetimeMs: number;
  /** When it would have expired by itself, and when it did after any refreshes. */
  expiresAt: number;
  refreshedUntil: number;
}

export interface ComparedThread {
  id?: string;
  isSubagent: boolean;
  readShape: ReturnType<typeof createShapeReader>;
  /** By model id. */
  recorded: Map<string, RecordedCache>;
  last?: RecordedCache;
  /** The caches that the baseline's models would have had. */
  direct: ThreadCaches;
  openingTokens: number;
  preamble?: string;
  isCompacted?: boolean;
  /** For older records: the skill of the latest contract, and the estimate for all of them. */
  contracts?: { skill: string | null; tokens: number };
}

function findNearest<Item>(items: Item[], getDistance: (item: Item) => number): Item | undefined {
  return items.toSorted((a, b) => getDistance(a) - getDistance(b))[0];
}

/** Older records do not say which subagent they are of. A step is taken to continue the prompt that it fits best. */
function guessSubagent(threads: ComparedThread[], { turn }: RequestRecord, { usage }: Attempt) {
  if (turn === 'human') return undefined;
  const tokens = sumPromptTokens(usage);
  const shorter = threads.filter(({ isSubagent, last }) => isSubagent && last && last.tokens <= tokens);
  const read = shorter.find(({ last }) => last?.tokens === usage.cacheRead);
  return read ?? findNearest(shorter, ({ last }) => tokens - (last?.tokens ?? 0));
}

/** A thread that is new is added to `threads`, which are those of the record's conversation. */
export function findThread(threads: ComparedThread[], record: RequestRecord, answer: Attempt): ComparedThread {
  const { subagent: isSubagent, prompt } = record;
  const id = prompt?.thread;
  const found =
    isSubagent && !prompt
      ? guessSubagent(threads, record, answer)
      : threads.find((thread) => thread.isSubagent === isSubagent && thread.id === id);
  if (found) return found;
  const thread: ComparedThread = {
    id,
    isSubagent,
    readShape: createShapeReader(),
    recorded: new Map(),
    direct: { byModel: {} },
    openingTokens: sumPromptTokens(answer.usage),
  };
  threads.push(thread);
  return thread;
}

/** A refresh reads exactly what its request had cached, which tells whose cache it was. */
export function noteRefresh(threads: ComparedThread[], { at, subagent }: RequestRecord, { model, usage }: Attempt) {
  const caches = threads.flatMap(({ isSubagent, recorded }) => (isSubagent === subagent && recorded.get(model)) || []);
  const live = caches.filter(({ refreshedUntil }) => refreshedUntil > at);
  const cache = findNearest(live, ({ tokens }) => Math.abs(tokens - usage.cacheRead));
  if (cache) cache.refreshedUntil = at + cache.lifetimeMs;
}

/** The tokens of the proxy's own text in the prompt. Older records say only which contracts applied. */
export function countAddedTokens(thread: ComparedThread, { prompt, skill, contract, turn }: RequestRecord): number {
  if (prompt) return prompt.addedTokens;
  if (turn === 'side') return 0;
  if (thread.isCompacted) thread.contracts = undefined;
  if (contract ?? skill !== null) {
    const { skill: earlier, tokens } = thread.contracts ?? { skill: null, tokens: CONTRACT_TOKENS };
    const isNew = skill !== null && skill !== earlier;
    thread.contracts = { skill: skill ?? earlier, tokens: tokens + (isNew ? CONTRACT_TOKENS : 0) };
  }
  return thread.contracts?.tokens ?? 0;
}
