// The prompts of calls whose usage never came. When such a prompt is sent again, either the first call arrived and the
// prompt is now cached, or it did not and its cache write was charged for nothing. Either way one write is enough.
import { LRUCache } from 'lru-cache';
import type { HubRequest } from '../core/hub.ts';
import { digest } from '../lib/hash.ts';

export interface SentPrompts {
  /** `name` holds the model and the prompt's size, so that a prompt is seldom hashed only to find that it is new. */
  has(name: string, hub: HubRequest): boolean;
  add(name: string, hub: HubRequest, cacheMs: number): void;
}

function hashPrompt({ tools, system, messages }: HubRequest): string {
  return digest(JSON.stringify([tools, system, messages]));
}

export function createSentPrompts(): SentPrompts {
  const fingerprints = new LRUCache<string, string>({ max: 1000 });
  return {
    has: (name, hub) => fingerprints.has(name) && fingerprints.get(name) === hashPrompt(hub),
    add: (name, hub, cacheMs) => void fingerprints.set(name, hashPrompt(hub), { ttl: cacheMs }),
  };
}
