// The parts of recent request bodies, each found again by its bytes.

import { isObject } from '../../src/lib/json.ts';
import { markCacheable } from '../../src/lib/memoize.ts';

/** What is made from these bytes takes about three times as much again. */
const MAX_CACHE_BYTES = 32 * 1024 * 1024;
/** A part goes once this much has come in without it, and no sooner, or each conversation would push out the next. */
const MAX_IDLE_BYTES = 3 * MAX_CACHE_BYTES;
const MAX_IDLE_MS = 10 * 60_000;
/** Enough to reach the id of a tool call. */
const KEY_BYTES = 160;
const MAX_PARTS_PER_KEY = 16;
/** The memory that a part, and a value inside it, cost beyond their bytes. */
const PART_OVERHEAD_BYTES = 400;
const VALUE_OVERHEAD_BYTES = 16;

export interface ParsedPart {
  value: unknown;
  length: number;
  /** Counted as the limit on a body counts them: by commas and opening brackets. */
  values: number;
}

interface CachedPart extends ParsedPart {
  bytes: Buffer;
  /** Zero once it has been dropped. */
  weight: number;
  usedBy: BodyStamp;
  /** The part that came after it last time. */
  followedBy?: CachedPart;
}

/** One body, by how many bytes had come in with it, and when. */
interface BodyStamp {
  bytes: number;
  ms: number;
}

const EVICTED: Partial<CachedPart> = { weight: 0, value: undefined, bytes: Buffer.alloc(0), followedBy: undefined };

/** Its lists are spared, because V8 takes a slow path through every loop over a frozen one. */
function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  for (const inner of Object.values(value)) deepFreeze(inner);
  return Array.isArray(value) ? value : Object.freeze(value);
}

export function createPartCache() {
  const byOpening = new Map<string, CachedPart[]>();
  let weight = 0;
  let bytesSeen = 0;
  let bytesAtLastDrop = 0;

  function drop(part: CachedPart): void {
    weight -= part.weight;
    // The part in front of it may still point to it.
    Object.assign(part, EVICTED);
  }

  function dropUnused(isOld: (visit: BodyStamp) => boolean): void {
    const isUnused = (part: CachedPart) => isOld(part.usedBy);
    byOpening.forEach((parts, opening) => {
      if (!parts.some(isUnused)) return;
      parts.filter(isUnused).forEach(drop);
      const left = parts.filter((part) => part.weight > 0);
      if (left.length > 0) byOpening.set(opening, left);
      else byOpening.delete(opening);
    });
  }

  function keep(opening: string, source: Buffer, parsed: ParsedPart, usedBy: BodyStamp): CachedPart {
    // A copy of its own, so that it keeps neither the body nor a page of Node's shared pool alive.
    const bytes = Buffer.allocUnsafeSlow(source.length);
    source.copy(bytes);
    const part: CachedPart = { bytes, weight: PART_OVERHEAD_BYTES, usedBy, followedBy: undefined, ...parsed };
    weight += part.weight;
    function charge(more: number): void {
      if (part.weight === 0) return;
      part.weight += more;
      weight += more;
    }
    charge(bytes.length + parsed.values * VALUE_OVERHEAD_BYTES);
    deepFreeze(markCacheable(part.value, charge));
    const alike = [part, ...(byOpening.get(opening) ?? [])];
    alike.splice(MAX_PARTS_PER_KEY).forEach(drop);
    byOpening.set(opening, alike);
    return part;
  }

  /** Gives the value at a place in this body: one that is kept, or else what `parse` makes of it. */
  function readerOf(body: Buffer, owner: string) {
    bytesSeen += body.length;
    const visit: BodyStamp = { bytes: bytesSeen, ms: performance.now() };
    if (bytesSeen - bytesAtLastDrop > MAX_CACHE_BYTES / 4) {
      bytesAtLastDrop = bytesSeen;
      dropUnused(({ bytes }) => bytesSeen - bytes > MAX_IDLE_BYTES);
    }

    let previous: CachedPart | undefined;

    function standsAt({ bytes, length, weight, usedBy }: CachedPart, at: number): boolean {
      // Two messages of one history are never the same object, because later stages tell them apart by that.
      return weight > 0 && usedBy !== visit && at + length <= body.length && bytes.compare(body, at, at + length) === 0;
    }

    function taken(part: CachedPart): CachedPart {
      part.usedBy = visit;
      if (previous) previous.followedBy = part;
      previous = part;
      return part;
    }

    return (at: number, parse: (at: number) => ParsedPart): ParsedPart => {
      // A history comes in the same order each time, which spares reading and hashing most openings.
      const expected = previous?.followedBy;
      if (expected && standsAt(expected, at)) return taken(expected);
      const opening = `${owner}/${body.toString('latin1', at, at + KEY_BYTES)}`;
      const known = byOpening.get(opening)?.find((part) => standsAt(part, at));
      if (known) return taken(known);
      const parsed = parse(at);
      // An object, a list or a text ends by itself, so the same bytes at the start of a value are that whole value.
      const endsItself = typeof parsed.value === 'string' || Array.isArray(parsed.value) || isObject(parsed.value);
      const fits = endsItself && weight + parsed.length <= MAX_CACHE_BYTES;
      return fits ? taken(keep(opening, body.subarray(at, at + parsed.length), parsed, visit)) : parsed;
    };
  }

  const expiry = setInterval(
    () => dropUnused(({ ms }) => performance.now() - ms > MAX_IDLE_MS),
    MAX_IDLE_MS / 10,
  ).unref();
  return { readerOf, close: () => clearInterval(expiry) };
}
