// The history cache's storage: the parsed parts of recent request bodies, looked up by their bytes.

import { isObject } from '../../src/lib/json.ts';
import { markCacheable, type Origin } from '../../src/lib/memoize.ts';
import type { ParsedPart } from './parse-part.ts';

/** The parsed values and memoized results take about three times as much again. */
const MAX_CACHE_BYTES = 32 * 1024 * 1024;
/**
 * A part is evicted once this many bytes have arrived without it. With plain LRU, conversations that take turns would
 * evict each other.
 */
const MAX_IDLE_BYTES = 3 * MAX_CACHE_BYTES;
const MAX_IDLE_MS = 10 * 60_000;
/** Once a part has found no room, conversations that have ended or paused give way to it this soon. */
const MAX_IDLE_WHEN_FULL_MS = 60_000;
const EXPIRY_INTERVAL_MS = 30_000;
/** A part's key is its first bytes. This many reach the id of a tool call. */
const KEY_BYTES = 160;
const MAX_PARTS_PER_KEY = 16;
/** The memory that a part, and a value inside it, cost beyond their bytes. */
const PART_OVERHEAD_BYTES = 400;
const VALUE_OVERHEAD_BYTES = 16;

type ReadPart = Pick<ParsedPart, 'value' | 'bytes' | 'values'>;

interface CachedPart extends ReadPart {
  origin?: Origin;
  /** The bytes that it is charged for. Zero once it has been evicted. */
  chargedBytes: number;
  lastUsed: BodyStamp;
  /** The part that came after it last time. */
  next?: CachedPart;
}

/** The arrival of a body: how many bytes had been received by then, and the time. */
interface BodyStamp {
  bytes: number;
  ms: number;
}

const EVICTED: Partial<CachedPart> = {
  chargedBytes: 0,
  value: undefined,
  origin: undefined,
  bytes: Buffer.alloc(0),
  next: undefined,
};

/** Arrays are not frozen, because V8 takes a slow path in every loop over a frozen one. */
function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  for (const inner of Object.values(value)) deepFreeze(inner);
  return Array.isArray(value) ? value : Object.freeze(value);
}

/** A part that is not stored is marked too, so that the stages of its own request share their work on it. */
function markPart({ value, bytes, strings }: ParsedPart, charge?: Origin['charge']): Origin {
  const origin = { bytes: bytes.length, strings, isReused: false, charge };
  deepFreeze(markCacheable(value, origin));
  return origin;
}

export function createPartCache() {
  const byKey = new Map<string, CachedPart[]>();
  let chargedBytes = 0;
  let bytesSeen = 0;
  let bytesAtLastSweep = 0;
  let wasFull = false;

  function evict(part: CachedPart): void {
    chargedBytes -= part.chargedBytes;
    // The previous part may still point to this one, so its contents are released here.
    Object.assign(part, EVICTED);
  }

  function evictUnused(isOld: (stamp: BodyStamp) => boolean): void {
    const isUnused = (part: CachedPart) => isOld(part.lastUsed);
    byKey.forEach((parts, key) => {
      if (!parts.some(isUnused)) return;
      parts.filter(isUnused).forEach(evict);
      const left = parts.filter((part) => part.chargedBytes > 0);
      if (left.length > 0) byKey.set(key, left);
      else byKey.delete(key);
    });
  }

  function store(key: string, parsed: ParsedPart, lastUsed: BodyStamp): CachedPart {
    const { value, bytes, values } = parsed;
    const origin = markPart(parsed, charge);
    const part: CachedPart = {
      value,
      bytes,
      values,
      origin,
      chargedBytes: PART_OVERHEAD_BYTES,
      lastUsed,
      next: undefined,
    };
    chargedBytes += part.chargedBytes;
    function charge(more: number): void {
      if (part.chargedBytes === 0) return;
      part.chargedBytes += more;
      chargedBytes += more;
    }
    charge(bytes.length + values * VALUE_OVERHEAD_BYTES);
    const bucket = [part, ...(byKey.get(key) ?? [])];
    bucket.splice(MAX_PARTS_PER_KEY).forEach(evict);
    byKey.set(key, bucket);
    return part;
  }

  /** Returns a function that gives the value at an offset in this body, from the cache or else from `parse`. */
  function createReader(body: Buffer, owner: string) {
    bytesSeen += body.length;
    const stamp: BodyStamp = { bytes: bytesSeen, ms: performance.now() };
    if (bytesSeen - bytesAtLastSweep > MAX_CACHE_BYTES / 4) {
      bytesAtLastSweep = bytesSeen;
      evictUnused(({ bytes }) => bytesSeen - bytes > MAX_IDLE_BYTES);
    }

    let previous: CachedPart | undefined;

    /** A part is used once in a body, because later stages tell messages apart by object identity. */
    const used = new Set<CachedPart>();

    function matchesAt(part: CachedPart, at: number): boolean {
      const end = at + part.bytes.length;
      return part.chargedBytes > 0 && end <= body.length && !used.has(part) && part.bytes.compare(body, at, end) === 0;
    }

    function reuse(part: CachedPart): CachedPart {
      if (part.origin) part.origin.isReused = true;
      return markUsed(part);
    }

    function markUsed(part: CachedPart): CachedPart {
      used.add(part);
      part.lastUsed = stamp;
      if (previous) previous.next = part;
      previous = part;
      return part;
    }

    return (at: number, parse: (at: number) => ParsedPart): ReadPart => {
      // A history has the same order each time, so trying the previous successor first saves most lookups.
      const expected = previous?.next;
      if (expected && matchesAt(expected, at)) return reuse(expected);
      const key = `${owner}/${body.toString('latin1', at, at + KEY_BYTES)}`;
      const known = byKey.get(key)?.find((part) => matchesAt(part, at));
      if (known) return reuse(known);
      const parsed = parse(at);
      // Objects, arrays and strings have a closing character, so matching bytes are the whole value. A number could go
      // on.
      const isDelimited = typeof parsed.value === 'string' || Array.isArray(parsed.value) || isObject(parsed.value);
      const fits = isDelimited && chargedBytes + parsed.bytes.length <= MAX_CACHE_BYTES;
      if (fits) return markUsed(store(key, parsed, stamp));
      wasFull ||= isDelimited;
      markPart(parsed);
      return parsed;
    };
  }

  function expire(): void {
    const oldest = performance.now() - (wasFull ? MAX_IDLE_WHEN_FULL_MS : MAX_IDLE_MS);
    wasFull = false;
    evictUnused(({ ms }) => ms < oldest);
  }

  const expiry = setInterval(expire, EXPIRY_INTERVAL_MS).unref();
  return { createReader, close: () => clearInterval(expiry) };
}
