import { fingerprint, hashText } from '../tokens.ts';
import { type Incoming, isThinking, messageBlocks } from './fields.ts';
import { effortOf, thinkingType } from './models.ts';
import { type Entry, totalTokens } from './prompt.ts';

/** How many positions a breakpoint tries, its own included. */
const LOOK_BACK = 20;
const FIVE_MINUTES = 300_000;
const ONE_HOUR = 3_600_000;

export type Cache = Map<string, { usedAt: number; lifetime: number }>;

export interface CacheUse {
  fresh: number;
  read: number;
  written5m: number;
  written1h: number;
  /** Stores what was written and refreshes what was read. */
  commit(): void;
}

export function consultCache(cache: Cache, entries: Entry[], request: Incoming, now: number): CacheUse {
  const keyAt = createKeys(entries, request);
  const prefixAt = (at: number) => ({ key: keyAt(at), tokens: totalTokens(entries.slice(0, at + 1)) });
  const automatic = request.body.cache_control;
  const last = entries.findLastIndex((entry) => !isThinking(entry.block));
  const breakpoints = entries.flatMap((entry, at) => {
    const ttl = entry.ttl ?? (automatic && at === last ? (automatic.ttl ?? '5m') : undefined);
    const prefix = ttl && prefixAt(at);
    if (!prefix || prefix.tokens < request.model.minCacheable) return [];
    return [{ ...prefix, at, lifetime: ttl === '1h' ? ONE_HOUR : FIVE_MINUTES }];
  });
  const live = (key: string) => {
    const stored = cache.get(key);
    return stored && now - stored.usedAt < stored.lifetime ? stored : undefined;
  };
  const hits = breakpoints.flatMap(({ at }) => {
    const hit = entries.findLastIndex((_, tried) => tried <= at && tried > at - LOOK_BACK && live(keyAt(tried)));
    return hit < 0 ? [] : [prefixAt(hit)];
  });

  const read = Math.max(0, ...hits.map((hit) => hit.tokens));
  const longLived = breakpoints.filter(({ lifetime }) => lifetime === ONE_HOUR);
  const end1h = Math.max(read, ...longLived.map(({ tokens }) => tokens));
  const end = Math.max(end1h, ...breakpoints.map(({ tokens }) => tokens));
  return {
    fresh: totalTokens(entries) - end,
    read,
    written1h: end1h - read,
    written5m: end - end1h,
    commit() {
      for (const { key, lifetime } of breakpoints) if (!live(key)) cache.set(key, { usedAt: now, lifetime });
      for (const { key } of hits) Object.assign(cache.get(key) ?? {}, { usedAt: now });
    },
  };
}

/** Gives the key of the prompt up to a block. A setting spoils the level that it is mixed into. */
function createKeys(entries: Entry[], { body, model }: Incoming): (at: number) => string {
  const blocks = messageBlocks(body);
  const system = [body.speed === 'fast', blocks.some((block) => block.citations?.enabled)];
  const messages = [
    ...system,
    body.tool_choice ?? { type: 'auto' },
    blocks.some((block) => block.type === 'image'),
    effortOf(body, model),
    thinkingType(body, model),
    body.thinking?.budget_tokens,
  ];
  const settings = { tools: '', system: fingerprint(system), messages: fingerprint(messages) };
  const hashes = entries.map(({ hash }) => hash);
  return (at) => hashText(`${model.id} ${settings[(entries[at] as Entry).level]} ${hashes.slice(0, at + 1).join()}`);
}
