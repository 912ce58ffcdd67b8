// The prompts of calls that never reported their usage, and so were charged an estimated cache write. If such a prompt
// is sent again, either the first call arrived and the prompt is now cached, or it did not and that write was charged
// for nothing. Either way, the write must not be charged twice.
import { LRUCache } from 'lru-cache';
import type { HubRequest } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { RequestSize } from '../core/request-size.ts';
import { digest } from '../lib/hash.ts';

export interface SentPrompts {
  has(model: Model, size: RequestSize, hub: HubRequest): boolean;
  add(model: Model, size: RequestSize, hub: HubRequest, cacheMs: number): void;
}

function hashPrompt({ tools, system, messages }: HubRequest): string {
  return digest(JSON.stringify([tools, system, messages]));
}

export function createSentPrompts(): SentPrompts {
  // They are found by model and size first, so that a new prompt is seldom hashed.
  const hashes = new LRUCache<string, string>({ max: 1000 });
  const toKey = (model: Model, size: RequestSize) => `${model.id} ${size.tokens}`;
  return {
    has(model, size, hub) {
      const known = hashes.get(toKey(model, size));
      return known !== undefined && known === hashPrompt(hub);
    },
    add: (model, size, hub, cacheMs) => void hashes.set(toKey(model, size), hashPrompt(hub), { ttl: cacheMs }),
  };
}
