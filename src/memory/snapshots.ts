// How a conversation's state is stored. Every snapshot is whole, so a rewind or a fork needs only the nearest one.
// Every entry is encrypted with its key, which can be derived only from the history or from a response's id.

import { LRUCache } from 'lru-cache';
import type { Injection } from '../../compiler/inject.ts';
import type { Effort } from '../core/model.ts';
import type { ClientEffort, PromptCacheState, PromptCount, Route } from '../core/route.ts';
import type { Classification } from '../core/turn.ts';
import { decrypt, deriveEntryKey, encrypt } from '../lib/encryption.ts';
import { parseJson, writeJson } from '../lib/exact-json.ts';
import { digest } from '../lib/hash.ts';
import { memoizeByText } from '../lib/memoize-text.ts';
import { DAY_MS } from '../lib/time.ts';
import type { ExpiringValue, ExpiringValues } from '../store/store.ts';
import type { CurrentTurn } from './current-turn.ts';

const MEMORY_TTL_MS = 30 * DAY_MS;

/** The efforts that have been sent in a conversation. The names of its fields are stored. */
export interface EffortHistory {
  /** By model id. Null if the model's first call had no effort. */
  topLevel: Record<string, Effort | null>;
  /** Each effort message follows the input that ends the prefix with the hash `at`. */
  messages: { at: string; effort: Effort }[];
  /** The stretches of the history, between prefix hashes, that were answered without the effort messages. */
  gaps: { from: string; to?: string }[];
  /** The ids of the models whose provider rejected an effort message. */
  rejectedBy?: string[];
  /**
   * The conversation began under a release that dropped the client's effort messages unless they followed a user's
   * turn. Sending those now would invalidate its cache and thinking.
   */
  dropsLoneEfforts?: boolean;
}

/** The names of its fields are stored, so they must not change. `at` is always a prefix hash. */
export interface Snapshot {
  conversation: string;
  /** A hash of the client's system prompt. */
  system: string;
  /** The text that has been injected into the conversation. */
  placements: Injection[];
  /** A hash of the injections that this request wanted, which tells a retry from a new request. */
  asked?: string;
  /** Until when the same request counts as a retry. Without it, the same request always does. */
  retryUntil?: number;
  /** Tells a retry from another opening with the same words and other tagged context. */
  wholeOpening?: string;
  route?: Route;
  turn?: CurrentTurn;
  /** The judge's verdict on the turn. Null if the turn was routed without one. */
  verdict?: Classification | null;
  /** The ids of the models that refused a turn of this history. */
  refused: string[];
  /** Prompt caches, by model id. `at` is the cached prefix, and `under` a hash of the system prompt and tools. */
  warm: Record<string, PromptCacheState & { at: string; under: string }>;
  promptCount?: PromptCount;
  whereabouts: { workspace?: string; directory?: string };
  /** The prefix whose evidence is on record, and when that request was answered. */
  read?: { at: string; answeredAt: number };
  /** Efforts inside messages are taken out. */
  hoistEffort: boolean;
  /** Snapshots of earlier releases have neither of these. */
  effort?: EffortHistory;
  clientEffort?: ClientEffort;
  /** The thinking in the prefix with this hash was rejected once, and is left out. */
  thinkingFrom?: string;
  /** For a conversation known only by its history: the prefix hash of the first request that continued it. */
  continuedBy?: string;
  /** For a history of text alone: a hash of what else the client asked for, such as a schema. */
  variant?: string;
  /** Requests of several variants led to this very history, so there is no telling whose it is. */
  ambiguous?: boolean;
}

export interface ConversationMemory {
  /** One for each key. */
  snapshots(keys: string[]): Promise<(Snapshot | undefined)[]>;
  /** Loads the texts of its injections. One whose text has been lost is left out. */
  withTexts(snapshot: Snapshot): Promise<Snapshot>;
  values<T>(keys: string[]): Promise<(T | undefined)[]>;
  /** Writes all or nothing. */
  save(snapshots: [key: string, Snapshot][], values?: [key: string, unknown][]): Promise<void>;
  /** As `save`, and in the same write adds `entry` unless its key is taken. Returns whether it did. */
  saveIfNew(
    entry: [key: string, Snapshot],
    snapshots: [key: string, Snapshot][],
    values?: [key: string, unknown][],
  ): Promise<boolean>;
}

/** A request's own key. It serves a retry, and a next request whose client did not keep the answer whole. */
export function toAskedKey(thread: string, prefixHash: string): string {
  return `asked:${digest(thread, prefixHash)}`;
}

/**
 * An answer's key, whichever thread asks. It serves forks, and clients that send no ids. While unrelated clients could
 * have the same history, the snapshot is stored a second time with the hash of the system prompt in its key.
 */
export function toAnsweredKey(prefixHash: string, system?: string): string {
  return `answered:${system === undefined ? prefixHash : digest(system, prefixHash)}`;
}

/** The key of a thread's latest state. It serves a history that was compacted or rewritten. */
export function toThreadKey(session: string, subagent = ''): string {
  return `thread:${digest(session, subagent)}`;
}

/**
 * A snapshot as it is stored under a thread's key. Anyone who reads the records has the session's id, and so that key.
 * It must therefore hold no prefix hash, from which the other keys could be derived. It needs none, since it is used
 * only when the history no longer has any of them.
 */
export function withoutPrefixHashes({ placements, read, ...snapshot }: Snapshot): Snapshot {
  return {
    ...snapshot,
    placements: placements.filter(({ at }) => at === undefined),
    warm: {},
    read: read && { ...read, at: '' },
    thinkingFrom: undefined,
    effort: { topLevel: {}, messages: [], gaps: [], rejectedBy: snapshot.effort?.rejectedBy },
  };
}

function encryptEntry(name: string, value: unknown, ttl: number, ifAbsent = false): ExpiringValue {
  const key = deriveEntryKey(name);
  return { key: key.id, value: encrypt(key, writeJson(value)), ttl, ifAbsent };
}

const toTextKey = memoizeByText((text) => `text:${digest(text)}`);

/** An injection's text is stored once, under its hash, however many snapshots refer to it. */
export function createMemory(store: ExpiringValues): ConversationMemory {
  const texts = new LRUCache<string, string>({ maxSize: 4_000_000, sizeCalculation: (text) => text.length });
  /** Texts outlive the snapshots by a day, and are written again after half a day, so none expires while in use. */
  const recentlySaved = new LRUCache<string, string>({ max: 1000, ttl: DAY_MS / 2 });

  async function values<T>(keys: string[]): Promise<(T | undefined)[]> {
    const entryKeys = keys.map(deriveEntryKey);
    const found = keys.length > 0 ? await store.getMany<string>(entryKeys.map(({ id }) => id)) : [];
    return entryKeys.map((key, index) => {
      const encrypted = found[index];
      return encrypted ? (parseJson(decrypt(key, encrypted)) as T) : undefined;
    });
  }

  async function withTexts(snapshot: Snapshot): Promise<Snapshot> {
    const missing = snapshot.placements.map(({ text }) => text).filter((key) => !texts.has(key));
    const loaded = new Map((await values<string>(missing)).map((text, index) => [missing[index], text]));
    const placements = snapshot.placements.flatMap((injection) => {
      const text = texts.get(injection.text) ?? loaded.get(injection.text);
      if (text) texts.set(injection.text, text);
      return text ? [{ ...injection, text }] : [];
    });
    return { ...snapshot, placements };
  }

  /** The snapshot under `newKey` is left out if that key is taken, and the result is then false. */
  async function write(snapshots: [string, Snapshot][], others: [string, unknown][], newKey?: string) {
    if (snapshots.length + others.length === 0) return true;
    const unsaved = new Map<string, string>();
    const byReference = (injection: Injection): Injection => {
      const key = toTextKey(injection.text);
      if (!recentlySaved.has(key)) unsaved.set(key, injection.text);
      return { ...injection, text: key };
    };
    const entries = snapshots.map(([key, snapshot]) => {
      const stored = { ...snapshot, placements: snapshot.placements.map(byReference) };
      return encryptEntry(key, stored, MEMORY_TTL_MS, key === newKey);
    });
    for (const [key, value] of others) entries.push(encryptEntry(key, value, MEMORY_TTL_MS));
    for (const [key, text] of unsaved) entries.push(encryptEntry(key, text, MEMORY_TTL_MS + DAY_MS));
    const isWhole = await store.setMany(entries);
    for (const key of unsaved.keys()) recentlySaved.set(key, key);
    return isWhole;
  }

  return {
    snapshots: values,
    withTexts,
    values,
    save: async (snapshots, others = []) => void (await write(snapshots, others)),
    saveIfNew: (entry, snapshots, others = []) => write([entry, ...snapshots], others, entry[0]),
  };
}
