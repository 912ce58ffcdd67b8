import type { Json } from '../simulator-types.ts';
import { fingerprint, MEDIA_TOKENS, sum, tokensIn } from '../tokens.ts';

const MIN_CACHEABLE = 1024;
const CACHE_STEP = 128;
const LIFETIME_MS = 600_000;

/** When each prefix was last sent. */
export type Cache = Map<string, number>;

export interface Prefix {
  key: string;
  tokens: number;
  isMarked?: boolean;
}

/** The prompt up to the end of the tools, and up to the end of each message. */
export function prefixesOf(body: Json): Prefix[] {
  let key = fingerprint([body.model, body.tools, body.response_format]);
  let tokens = body.tools ? tokensIn(JSON.stringify(body.tools)) : 0;
  const prefixes: Prefix[] = [{ key, tokens }];
  for (const message of body.messages) {
    const { content } = message;
    const parts: Json[] = typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
    const calls: Json[] = message.tool_calls ?? [];
    key = fingerprint([key, { ...message, content: parts.map(({ cache_control, ...part }) => part) }]);
    tokens += sum(parts.map((part) => (part.image_url || part.file ? MEDIA_TOKENS : tokensIn(part[part.type]))));
    tokens += sum(calls.map((call) => tokensIn(call.function.name + call.function.arguments)));
    prefixes.push({ key, tokens, isMarked: parts.some((part) => part.cache_control) });
  }
  return prefixes;
}

/** Caching is automatic: returns how many tokens were sent lately, and remembers this prompt. */
export function passThroughCache(cache: Cache, prefixes: Prefix[], now: number): number {
  const seen = prefixes.findLast(({ key }) => now - (cache.get(key) ?? -Infinity) < LIFETIME_MS)?.tokens ?? 0;
  for (const { key } of prefixes) cache.set(key, now);
  return seen < MIN_CACHEABLE ? 0 : seen - (seen % CACHE_STEP);
}
