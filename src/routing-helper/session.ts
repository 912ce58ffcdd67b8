// What the helper keeps while its agent runs. All that a resumed session needs is in the store.
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { withRoutingProfile } from '../config/profile.ts';
import { DEFAULT_CACHE_TTL_MS } from '../core/cache-lifetime.ts';
import type { Config } from '../core/config.ts';
import type { Profile } from '../core/rule.ts';
import { openServices, type Services } from '../gateway/services.ts';
import { loadRouter } from '../routing/router.ts';
import type { Router } from '../routing/types.ts';
import { BILLED_PAYER, openPayer, type Payer } from './payer.ts';
import { openRecorder, type Recorder } from './recorder.ts';
import type { OpenStep, ThreadState } from './types.ts';

export interface RoutingSession {
  services: Services;
  payer: Payer;
  recorder: Recorder;
  /** The rules of the profiles that a usage window has stepped down to. */
  routers: LRUCache<Profile, Router>;
  threads: Map<string, ThreadState>;
  /** By request id. */
  steps: Map<string, OpenStep>;
  /** By model id: why it is not to be called, in words that follow its name, and until when. */
  excluded: Map<string, { reason: string; until: number; isOutage?: boolean }>;
  /** By model id: when a probe last succeeded. */
  probedAt: Map<string, number>;
  /** How long the provider keeps the agent's prompts, as its latest cache write showed. */
  cacheMs: number;
}

export async function openSession(config: Config, log: Logger, isAlwaysBilled = false): Promise<RoutingSession> {
  const services = await openServices(config, log);
  const payer = isAlwaysBilled ? BILLED_PAYER : await openPayer(services);
  const loadProfile = (profile: Profile) => loadRouter(withRoutingProfile(config, profile));
  return {
    services,
    payer,
    recorder: openRecorder(services, payer),
    routers: new LRUCache<Profile, Router>({ max: 2, memoMethod: loadProfile }),
    threads: new Map(),
    steps: new Map(),
    excluded: new Map(),
    probedAt: new Map(),
    cacheMs: DEFAULT_CACHE_TTL_MS,
  };
}

export function explainExcluded({ excluded, services }: RoutingSession, modelId: string): string | undefined {
  const exclusion = excluded.get(modelId);
  return exclusion && exclusion.until > services.clock.now() ? exclusion.reason : undefined;
}
