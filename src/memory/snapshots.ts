// How a conversation's state is stored. Every snapshot is whole, so a rewind or a fork needs only the nearest one.
// Every entry is encrypted under its key, which only the history or a response's id gives.

import type { Keyv, KeyvEntry } from 'keyv';
import { LRUCache } from 'lru-cache';
import type { Injection } from '../../compiler/inject.ts';
import type { PromptCacheState, Route } from '../core/route.ts';
import { decrypt, deriveEntryKey, encrypt } from '../lib/encryption.ts';
import { parseJson, writeJson } from '../lib/exact-json.ts';
import { digest } from '../lib/hash.ts';
import { DAY_MS } from '../lib/time.ts';

const MEMORY_TTL_MS = 30 * DAY_MS;

export interface Snapshot {
  conversation: string;
  /** A hash of the client's system prompt. */
  system: string;
  placements: Injection[];
  /** A hash of what was asked of the compiler at this point, which tells a retry from a new request. */
  asked?: string;
  /** Until when the same request counts as a retry, where that is not for good. */
  retryUntil?: number;
  route?: Route;
  refused: string[];
  /** `at` is the point up to which the model has read, and `under` a hash of the system prompt and tools. */
  warm: Record<string, PromptCacheState & { at: string; under: string }>;
  whereabouts: { workspace?: string; directory?: string };
  /** The point up to which evidence is on record, and when that request was answered. */
  read?: { at: string; answeredAt: number };
  hoistEffort: boolean;
  /** Thinking before this point was rejected once, and is left out. */
  thinkingFrom?: string;
  /** For a conversation known only by its history: the point that carried on from here first. */
  continuedBy?: string;
  /** Where the history is text alone: a hash of what the client asked for besides, such as a schema. */
  variant?: string;
  /** Requests of several variants led to this very history, so there is no telling whose it is. */
  ambiguous?: boolean;
}

export interface ConversationMemory {
  /** One for each key. */
  snapshots(keys: string[]): Promise<(Snapshot | undefined)[]>;
  /** Its placements hold their texts again. One whose text has been lost is left out. */
  withTexts(snapshot: Snapshot): Promise<Snapshot>;
  values<T>(keys: string[]): Promise<(T | undefined)[]>;
  /** Writes all or nothing. */
  save(snapshots: [key: string, Snapshot][], values?: [key: string, unknown][]): Promise<void>;
}

/**
 * A snapshot as it is stored for its thread. The session's id is on record and gives that key, so it must hold no point,
 * which would give the keys of the others. It is read only once the history has none of its points anyway.
 */
export function withoutPrefixHashes({ placements, read, ...snapshot }: Snapshot): Snapshot {
  return {
    ...snapshot,
    placements: placements.filter(({ at }) => at === undefined),
    warm: {},
    read: read && { ...read, at: '' },
    thinkingFrom: undefined,
  };
}

function encryptEntry(name: string, value: unknown, ttl: number): KeyvEntry {
  const key = deriveEntryKey(name);
  return { key: key.id, value: encrypt(key, writeJson(value)), ttl };
}

/** A placement's text is stored once, under its hash, however many snapshots refer to it. */
export function createMemory(keyv: Keyv): ConversationMemory {
  const texts = new LRUCache<string, string>({ maxSize: 4_000_000, sizeCalculation: (text) => text.length });
  /** Texts outlive the snapshots by a day, and are written again after half a day, so none expires while in use. */
  const recentlySaved = new LRUCache<string, string>({ max: 1000, ttl: DAY_MS / 2 });

  async function values<T>(keys: string[]): Promise<(T | undefined)[]> {
    const entryKeys = keys.map(deriveEntryKey);
    const found = keys.length > 0 ? await keyv.getMany<string>(entryKeys.map(({ id }) => id)) : [];
    return entryKeys.map((key, index) => {
      const encrypted = found[index];
      return encrypted ? (parseJson(decrypt(key, encrypted)) as T) : undefined;
    });
  }

  async function withTexts(snapshot: Snapshot): Promise<Snapshot> {
    const missing = snapshot.placements.map(({ text }) => text).filter((key) => !texts.has(key));
    const loaded = new Map((await values<string>(missing)).map((text, index) => [missing[index], text]));
    const placements = snapshot.placements.flatMap((placement) => {
      const text = texts.get(placement.text) ?? loaded.get(placement.text);
      if (text) texts.set(placement.text, text);
      return text ? [{ ...placement, text }] : [];
    });
    return { ...snapshot, placements };
  }

  const save: ConversationMemory['save'] = async (snapshots, others = []) => {
    if (snapshots.length + others.length === 0) return;
    const unsaved = new Map<string, string>();
    const byReference = (placement: Injection): Injection => {
      const key = `text:${digest(placement.text)}`;
      if (!recentlySaved.has(key)) unsaved.set(key, placement.text);
      return { ...placement, text: key };
    };
    const stored = snapshots.map(
      ([key, snapshot]) => [key, { ...snapshot, placements: snapshot.placements.map(byReference) }] as const,
    );
    await keyv.setMany([
      ...[...stored, ...others].map(([key, value]) => encryptEntry(key, value, MEMORY_TTL_MS)),
      ...[...unsaved].map(([key, value]) => encryptEntry(key, value, MEMORY_TTL_MS + DAY_MS)),
    ]);
    for (const key of unsaved.keys()) recentlySaved.set(key, key);
  };

  return { snapshots: values, withTexts, values, save };
}
