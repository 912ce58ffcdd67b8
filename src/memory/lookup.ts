// Finds the stored snapshots that a request may continue from. recall.ts decides what to take from them.

import { withoutAttribution } from '../core/attribution.ts';
import { type HubRequest, joinTextBlocks, type Message, stringifyTools, type Tool } from '../core/hub.ts';
import type { AgentTurn } from '../core/turn.ts';
import { digest } from '../lib/hash.ts';
import { memoizeByItems } from '../lib/memoize.ts';
import { repeatInSlices } from '../lib/slices.ts';
import { readHistory } from '../transcript/history.ts';
import { findUniqueCall, hashEarlierForms, hashPrefixes, type PrefixHash } from './prefix-hash.ts';
import { type ConversationMemory, type Snapshot, toAnsweredKey, toAskedKey, toThreadKey } from './snapshots.ts';

const EXCHANGES_PER_READ = 200;

/** Where a request stands in its conversation. It is worked out from the request alone. */
export interface HistoryPosition {
  /** The workspace, from which every prefix hash starts. */
  scope: string;
  /** The index of the message that ends each prefix, by the prefix's hash. */
  messageIndexes: Map<string, number>;
  /** The prefixes before the newest user message. */
  earlierPrefixes: PrefixHash[];
  /** All the prefixes as earlier releases hashed them, or none if that makes no difference. */
  formerPrefixes: PrefixHash[];
  /** The hash of the prefix that ends with the newest user message. */
  head: string;
  /**
   * For an opening without ids: a hash of its text with the tagged context, which `head` leaves out. An application may
   * send the same words with one document after another.
   */
  wholeOpening?: string;
  /** No model has answered yet. */
  isOpening: boolean;
  /** A hash of the system prompt. */
  system: string;
  /** A hash of the system prompt and the tools. */
  preamble: string;
  /** A hash of the agent's session and subagent ids, or without ids, of the system prompt. */
  thread: string;
  /**
   * The index of the first tool call with a random id, or Infinity. From there on, no unrelated client can have the
   * same history.
   */
  uniqueFrom: number;
}

/** An earlier request of this history, and the keys under which its snapshot may be stored. */
interface PastExchange {
  /** The index of the message that was answered. */
  index: number;
  askedKey: string;
  answeredKey?: string;
  answeredKeyWithSystem?: string;
  /** The prefix hash of the message after the answer. */
  next?: string;
  /** The history up to the answer holds a tool call with a random id. */
  isUnique: boolean;
}

export interface SnapshotMatch {
  snapshot: Snapshot;
  /** It is this client's own, or that of a fork which no other client can be mistaken for. */
  isProven: boolean;
  exchange: PastExchange;
  /** The same conversation's snapshots under the exchange's `answered` keys. */
  copies: [key: string, Snapshot][];
}

export interface FoundSnapshots {
  /** Stored by this very request, if it has come before. */
  sameRequest?: Snapshot;
  /** Stored by this request before the agent appended more text to its last message. */
  earlierForms: Snapshot[];
  /** The latest of this session and subagent, whatever the history was. */
  thread?: Snapshot;
  /** For a subagent: the latest of its parent. */
  parent?: Snapshot;
  /** That of the newest earlier request in this history that has one. */
  ancestor?: SnapshotMatch;
}

type SnapshotReader = Pick<ConversationMemory, 'snapshots'>;
type GetSnapshot = (key: string | undefined) => Snapshot | undefined;

const hashPreamble = memoizeByItems((tools: Tool[], system: string) => digest(system, stringifyTools({ tools })));

export async function locateRequest(
  request: HubRequest,
  { workspace: scope = '', session, subagent, agent }: AgentTurn,
): Promise<HistoryPosition> {
  const { prefixes, formerPrefixes } = await hashPrefixes(request.messages, readHistory(request, agent), scope);
  const headAt = prefixes.findLastIndex(({ role }) => role === 'user');
  const earlierPrefixes = prefixes.slice(0, Math.max(headAt, 0));
  const system = digest(withoutAttribution(joinTextBlocks(request.system)));
  const isOpening = !earlierPrefixes.some(({ role }) => role === 'assistant');
  const head = prefixes[headAt]?.hash ?? digest(scope);
  const whole = formerPrefixes.findLast(({ role }) => role === 'user')?.hash;
  return {
    scope,
    messageIndexes: new Map(prefixes.concat(formerPrefixes).map(({ hash, index }) => [hash, index])),
    earlierPrefixes,
    formerPrefixes,
    head,
    wholeOpening: isOpening && !session && whole !== head ? whole : undefined,
    isOpening,
    system,
    preamble: hashPreamble(request.tools ?? [], system),
    // Without ids, the system prompt is all that tells apart two agents with the same opening words.
    thread: session ? digest(session, subagent ?? '') : system,
    uniqueFrom: findUniqueCall(request.messages),
  };
}

/** Nearly every request finds its snapshot at the exchange before it, so older ones are read only after a miss. */
export async function loadSnapshots(
  memory: SnapshotReader,
  request: HubRequest,
  { session, subagent, agent }: AgentTurn,
  position: HistoryPosition,
): Promise<FoundSnapshots> {
  const sameRequestKey = toAskedKey(position.thread, position.head);
  const threadKey = session ? toThreadKey(session, subagent) : undefined;
  const parentKey = session && subagent ? toThreadKey(session) : undefined;
  const formKeys = listEarlierFormKeys(readHistory(request, agent), position);
  const latest = listExchanges(position, 1).map((place) => toExchange(position, place));
  const get = await readBatch(memory, [sameRequestKey, threadKey, parentKey, ...formKeys, ...latest.flatMap(listKeys)]);

  const client = { hasIds: Boolean(session), system: position.system };
  let ancestor = findNewestMatch(latest, client, get);
  if (!ancestor) {
    const older = [...listExchanges(position).slice(1), ...listFormerExchanges(position)];
    older.sort((a, b) => b.asked.index - a.asked.index);
    await repeatInSlices(async () => {
      const batch = older.splice(0, EXCHANGES_PER_READ).map((place) => toExchange(position, place));
      ancestor = findNewestMatch(batch, client, await readBatch(memory, batch.flatMap(listKeys)));
      return !ancestor && older.length > 0;
    });
  }
  const sameWords = get(sameRequestKey);
  return {
    sameRequest: sameWords?.wholeOpening === position.wholeOpening ? sameWords : undefined,
    earlierForms: formKeys.flatMap((key) => (key === sameRequestKey ? [] : (get(key) ?? []))),
    thread: get(threadKey),
    parent: get(parentKey),
    ancestor,
  };
}

/** Reads all the keys in one call to the store. */
async function readBatch(memory: SnapshotReader, wanted: (string | undefined)[]): Promise<GetSnapshot> {
  const keys = wanted.filter((key) => key !== undefined);
  const snapshots = await memory.snapshots(keys);
  const byKey = new Map(keys.map((key, index) => [key, snapshots[index]]));
  return (key) => (key === undefined ? undefined : byKey.get(key));
}

function listEarlierFormKeys(history: Message[], position: HistoryPosition): string[] {
  const newest = history[position.messageIndexes.get(position.head) ?? -1];
  const previous = position.earlierPrefixes.at(-1)?.hash ?? digest(position.scope);
  return hashEarlierForms(newest, previous).map((hash) => toAskedKey(position.thread, hash));
}

/** A user message, and the two prefixes after it. */
interface ExchangePlace {
  asked: PrefixHash;
  answer?: PrefixHash;
  next: string;
}

/** Newest first. */
function listExchanges(
  { earlierPrefixes: prefixes, head }: Pick<HistoryPosition, 'earlierPrefixes' | 'head'>,
  limit = Infinity,
): ExchangePlace[] {
  const places: ExchangePlace[] = [];
  for (let at = prefixes.length - 1; at >= 0 && places.length < limit; at--) {
    const asked = prefixes[at];
    if (asked?.role !== 'user') continue;
    const answer = prefixes[at + 1]?.role === 'assistant' ? prefixes[at + 1] : undefined;
    places.push({ asked, answer, next: prefixes[at + 2]?.hash ?? head });
  }
  return places;
}

function toExchange(
  { thread, system, uniqueFrom }: HistoryPosition,
  { asked, answer, next }: ExchangePlace,
): PastExchange {
  const isUnique = (answer ?? asked).index >= uniqueFrom;
  return {
    index: asked.index,
    askedKey: toAskedKey(thread, asked.hash),
    answeredKey: answer && toAnsweredKey(answer.hash),
    answeredKeyWithSystem: answer && !isUnique ? toAnsweredKey(answer.hash, system) : undefined,
    next: answer && next,
    isUnique,
  };
}

function listFormerExchanges({ formerPrefixes }: HistoryPosition): ExchangePlace[] {
  const headAt = formerPrefixes.findLastIndex(({ role }) => role === 'user');
  const head = formerPrefixes[headAt]?.hash;
  return head ? listExchanges({ earlierPrefixes: formerPrefixes.slice(0, headAt), head }) : [];
}

function listKeys({ askedKey, answeredKey, answeredKeyWithSystem }: PastExchange): (string | undefined)[] {
  return [askedKey, answeredKey, answeredKeyWithSystem];
}

interface ClientIdentity {
  /** The agent sends a session id. */
  hasIds: boolean;
  system: string;
}

function findNewestMatch(
  exchanges: PastExchange[],
  client: ClientIdentity,
  get: GetSnapshot,
): SnapshotMatch | undefined {
  for (const exchange of exchanges) {
    const chosen = chooseSnapshot(exchange, client, get);
    if (!chosen) continue;
    const copies = [exchange.answeredKey, exchange.answeredKeyWithSystem].flatMap((key): SnapshotMatch['copies'] => {
      const copy = get(key);
      return key && copy?.conversation === chosen.snapshot.conversation ? [[key, copy]] : [];
    });
    return { ...chosen, exchange, copies };
  }
  return undefined;
}

/** Of the snapshots under an exchange's keys, the one that is most surely this client's. */
function chooseSnapshot(
  exchange: PastExchange,
  client: ClientIdentity,
  get: GetSnapshot,
): Pick<SnapshotMatch, 'snapshot' | 'isProven'> | undefined {
  const asked = get(exchange.askedKey);
  const answered = get(exchange.answeredKey);
  // Only this thread writes under its `asked` key, while any client with the same history writes under `answered`.
  if (client.hasIds && asked) return { snapshot: asked, isProven: true };
  if (exchange.isUnique && answered) return { snapshot: answered, isProven: true };
  const sameSystem = get(exchange.answeredKeyWithSystem) ?? (answered?.system === client.system ? answered : undefined);
  if (sameSystem) return { snapshot: sameSystem, isProven: true };
  // A snapshot with a variant was also stored under its answer. That answer was not this one, or it would have been
  // found above.
  if (asked && !(answered && asked.variant)) return { snapshot: asked, isProven: exchange.isUnique };
  // Either the client has changed its system prompt, or it is another client.
  return answered && { snapshot: answered, isProven: false };
}
