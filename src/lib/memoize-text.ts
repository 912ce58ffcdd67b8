import { LRUCache } from 'lru-cache';

const MAX_CHARS = 2_000_000;
const MAX_TEXTS = 200;
const TTL_MS = 10 * 60_000;

/** Wraps `compute` so that it does not run again for a recently seen text. Callers must not mutate the result. */
export function memoizeByText<Result extends NonNullable<unknown>>(
  compute: (text: string) => Result,
): (text: string) => Result {
  const results = new LRUCache<string, Result>({
    max: MAX_TEXTS,
    maxSize: MAX_CHARS,
    sizeCalculation: (_, text) => text.length + 1,
    ttl: TTL_MS,
    ttlResolution: 1000,
  });
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    // A slice of a longer text would keep all of that alive.
    results.set(structuredClone(text), result);
    return result;
  };
}
