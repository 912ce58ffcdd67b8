// Stores a conversation's state after a request, under the keys by which the next request will look for it.
import type { Block, HubRequest } from '../core/hub.ts';
import type { PromptCacheState, PromptCount, Route } from '../core/route.ts';
import type { AgentTurn } from '../core/turn.ts';
import { digest } from '../lib/hash.ts';
import { createKeyedMutex } from '../lib/keyed-mutex.ts';
import { withFields } from '../lib/objects.ts';
import { recordAnswer } from './effort.ts';
import { type KeptCaches, leavesCachesUnread, toKeptCachesEntry } from './kept-caches.ts';
import { extendPrefixHash, fingerprintAnswer, hasUniqueCall } from './prefix-hash.ts';
import type { RecalledConversation, RecallInput } from './recall.ts';
import { type ConversationMemory, type Snapshot, toAnsweredKey, toAskedKey, withoutPrefixHashes } from './snapshots.ts';
import { type StoredThinking, toLayout, toThinkingKey } from './thinking.ts';

/** Identical answers to identical histories are stored one at a time, so that each write sees the one before. */
const answerLocks = createKeyedMutex();

/** How a request ended. */
export interface TurnOutcome {
  route: Route;
  /** The ids of the models that refused it. */
  refused: string[];
  /** The model that has read the prompt, and so has it in its cache. */
  cached?: {
    model: string;
    cache: PromptCacheState;
    /** The same model's ids on other hosts. The conversation now stays here, so their caches are left to expire. */
    replaces?: string[];
  };
  /** Set if the provider reported the prompt's size. */
  promptCount?: PromptCount;
  /** Set only if the client got a whole answer. */
  answer?: Block[];
  /** What the client's dialect needs stored, such as a response that a later request may name by its id. */
  values?: [key: string, value: unknown][];
}

/** What was recalled for a request, and what has happened to it since. */
export interface ConversationState extends RecallInput, RecalledConversation {
  memory: ConversationMemory;
  /** The evidence in this request is on record. */
  hasRecordedEvidence?: boolean;
  /** The upstream rejected the earlier thinking, and the request was sent again without it. */
  hasDroppedThinking?: boolean;
  /** The latest attempt had the conversation's effort messages in its prompt. */
  hasEffortMessages?: boolean;
  /** Set if the answer's thinking is to be stored: the hash of the prompt, and the key of the thinking before it. */
  thinking?: { prompt: string; follows?: string };
}

/** Housekeeping, such as a request for a title, reads the conversation but does not advance it. */
export function isPartOfConversation({ kind }: AgentTurn): boolean {
  return kind === 'human' || kind === 'step';
}

export async function remember(state: ConversationState, outcome: TurnOutcome): Promise<void> {
  const { memory, request, turn, position } = state;
  const { answer } = outcome;
  const values = [
    ...listThinkingEntries(state, answer),
    ...listKeptCachesEntries(state, outcome),
    ...(outcome.values ?? []),
  ];
  if (!isPartOfConversation(turn)) return memory.save([], values);

  // While a history is text alone, unrelated clients can arrive at the very same one.
  const mayBeShared = answer !== undefined && position.uniqueFrom === Infinity && !hasUniqueCall(answer);
  const variant = mayBeShared ? hashVariant(request, state.snapshot) : undefined;
  const snapshot = updateSnapshot(state, outcome, variant);
  const entries = listRequestEntries(state, snapshot, answer !== undefined);
  if (!answer) return memory.save(entries, values);

  const hash = extendPrefixHash(position.head, 'assistant', fingerprintAnswer(answer));
  if (!mayBeShared) return memory.save([[toAnsweredKey(hash), snapshot], ...entries], values);
  if (await memory.saveIfNew([toAnsweredKey(hash), snapshot], entries, values)) return;
  return answerLocks.take(hash, () => saveSharedAnswer(memory, hash, snapshot));
}

function updateCaches(
  { snapshot, position }: ConversationState,
  { model, cache, replaces = [] }: NonNullable<TurnOutcome['cached']>,
): Snapshot['warm'] {
  const caches = withFields(snapshot.warm, {
    [model]: withFields(cache, { at: position.head, under: position.preamble }),
  });
  for (const id of replaces) if (caches[id]) caches[id] = { ...caches[id], keptBy: undefined };
  return caches;
}

function updateSnapshot(
  state: ConversationState,
  { route, refused, cached, promptCount }: TurnOutcome,
  variant?: string,
): Snapshot {
  const { snapshot, turn, now } = state;
  const { head } = state.position;
  // A step that got no answer leaves the turn on the model that answered last.
  const answered = route.answered ?? (turn.kind === 'step' ? snapshot.route?.answered : undefined);
  return withFields(snapshot, {
    route: withFields(route, { answered }),
    refused: [...new Set([...snapshot.refused, ...refused])],
    warm: cached ? updateCaches(state, cached) : snapshot.warm,
    promptCount: promptCount ?? snapshot.promptCount,
    read: state.hasRecordedEvidence ? { at: head, answeredAt: now } : snapshot.read,
    effort: cached ? recordAnswer(snapshot.effort, head, Boolean(state.hasEffortMessages)) : snapshot.effort,
    thinkingFrom: state.hasDroppedThinking && cached ? head : snapshot.thinkingFrom,
    variant,
  });
}

/** The entries that are written whether or not the request was answered. */
function listRequestEntries(state: ConversationState, snapshot: Snapshot, isAnswered: boolean): [string, Snapshot][] {
  const { turn, position, threadKey, inheritedRefusals, continued } = state;
  // Without ids, the same words after a whole answer are more likely another conversation than a retry.
  const forRetry =
    isAnswered && !turn.session
      ? { ...snapshot, refused: inheritedRefusals, retryUntil: snapshot.retryUntil === undefined ? undefined : 0 }
      : snapshot;
  const entries: [string, Snapshot][] = [[toAskedKey(position.thread, position.head), forRetry]];
  if (threadKey) entries.push([threadKey, withoutPrefixHashes(snapshot)]);
  return [...entries, ...continued];
}

/** Tells every process which of the thread's caches are still worth a refresh. */
function listKeptCachesEntries(state: ConversationState, { cached, answer }: TurnOutcome): [string, KeptCaches][] {
  const { threadName, turn, position } = state;
  if (!threadName || !cached || !(isPartOfConversation(turn) || turn.kind === 'compaction')) return [];
  const awaitsTools = answer?.some(({ type }) => type === 'tool_use') ?? false;
  const isOver = leavesCachesUnread(turn, { awaitsTools, isOpening: position.isOpening });
  const caches = isOver ? {} : updateCaches(state, cached);
  const requests = Object.values(caches).flatMap(({ keptBy }) => keptBy ?? []);
  return [toKeptCachesEntry(threadName, { requests, lastModel: cached.model, awaitsTools })];
}

function listThinkingEntries({ thinking }: ConversationState, answer?: Block[]): [string, StoredThinking][] {
  const layout = answer && toLayout(answer);
  if (!thinking || !answer || !layout) return [];
  return [[toThinkingKey(thinking.prompt, answer), { layout, follows: thinking.follows }]];
}

/** Tells apart two requests with the same words. A contract counts by its name, since its wording may be edited. */
function hashVariant(
  { model, output_config }: HubRequest,
  { placements, effort }: ConversationState['snapshot'],
): string {
  const added = placements.map(({ at, core, skill, text }) => [at, core || skill ? skill : text]);
  return digest(JSON.stringify([model, output_config?.format, added, ...effort.messages]));
}

/**
 * Stores the answer to a history that has had the same answer before. From now on each client's snapshot is also kept
 * with the hash of its system prompt in its key. An entry is ambiguous if a different request wrote it first.
 */
async function saveSharedAnswer(memory: ConversationMemory, hash: string, snapshot: Snapshot): Promise<void> {
  const [sharedKey, ownKey] = [toAnsweredKey(hash), toAnsweredKey(hash, snapshot.system)];
  const [shared, own] = await memory.snapshots([sharedKey, ownKey]);
  const markedAgainst = (other?: Snapshot) =>
    other && (other.ambiguous || other.system !== snapshot.system || other.variant !== snapshot.variant)
      ? { ...snapshot, ambiguous: true }
      : snapshot;
  const isSameSystem = shared?.system === snapshot.system;
  const entries: [string, Snapshot][] = [
    [sharedKey, markedAgainst(shared)],
    [ownKey, markedAgainst(own ?? (isSameSystem ? shared : undefined))],
  ];
  if (!shared || shared.ambiguous || isSameSystem) return memory.save(entries);
  // The first client may have no entry but the one that is being replaced.
  await memory.saveIfNew([toAnsweredKey(hash, shared.system), await memory.withTexts(shared)], entries);
}
