// The prompt cache of GPT-5.6 and later: a request writes one entry, at the end of its input, and reads the longest
// entry that it starts with. The request's own effort is a part of the prefix.
import type { Json } from '../simulator-types.ts';
import { fingerprint, MEDIA_TOKENS, sum, tokensIn } from '../tokens.ts';

const MIN_CACHEABLE = 1024;
const LIFETIME_MS = 30 * 60_000;

/** When each entry was last written or read. */
export type Cache = Map<string, number>;

export interface Prefix {
  key: string;
  tokens: number;
}

function countParts(content: Json): number {
  if (typeof content === 'string') return tokensIn(content);
  const count = (part: Json) => (/image|file/.test(part.type) ? MEDIA_TOKENS : tokensIn(part.text ?? part.refusal));
  return sum((content ?? []).map(count));
}

function countItem({ content, output, name = '', input, arguments: json, tools }: Json): number {
  const call = input ?? (typeof json === 'object' ? JSON.stringify(json) : json) ?? '';
  return countParts(content ?? output) + tokensIn(name + call) + (tools ? tokensIn(JSON.stringify(tools)) : 0);
}

/** The prompt up to the end of each item. `decrypt` gives the text of a reasoning item. */
export function prefixesOf(body: Json, input: Json[], decrypt: (item: Json) => string): Prefix[] {
  const { model, prompt_cache_key: cacheKey, instructions, tools, text, reasoning } = body;
  let key = fingerprint([model, cacheKey, instructions, tools, text, reasoning?.effort]);
  let tokens = countItem({ content: instructions ?? '', tools });
  return input.map((item) => {
    key = fingerprint([key, { ...item, id: undefined, status: undefined }]);
    tokens += item.type === 'reasoning' ? tokensIn(decrypt(item)) : countItem(item);
    return { key, tokens };
  });
}

export function passThroughCache(cache: Cache, prefixes: Prefix[], now: number, writes: boolean) {
  const hit = prefixes.findLast(({ key }) => now - (cache.get(key) ?? -Infinity) < LIFETIME_MS);
  if (hit) cache.set(hit.key, now);
  const whole = prefixes.at(-1);
  const read = hit?.tokens ?? 0;
  if (!writes || whole.tokens < MIN_CACHEABLE) return { read, written: 0 };
  cache.set(whole.key, now);
  return { read, written: whole.tokens - read };
}
