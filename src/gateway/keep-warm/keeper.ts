// Keeps the last request that each conversation sent to each model, and refreshes its cache shortly before it expires.
import { LRUCache } from 'lru-cache';
import type { Block } from '../../core/hub.ts';
import type { Bill } from '../../core/record.ts';
import type { PromptCacheState } from '../../core/route.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { Timeline } from '../../monitoring/timeline.ts';
import type { OutgoingAttempt } from '../attempt.ts';
import type { RoutedRequest } from '../route-request.ts';
import type { Services } from '../services.ts';
import { type KeptRequest, toKeptRequest } from './kept-request.ts';
import { refreshCache } from './refresh.ts';
import { LEAD_MS } from './saving.ts';

/** Beyond this total, the bodies that were used longest ago are forgotten. */
const MAX_KEPT_BYTES = 64 * 1024 * 1024;
/** Rate limits are counted by the minute. */
const RATE_LIMIT_MS = 60_000;

/** Takes the reports of one real request. */
export interface RequestWatch {
  /** Call it as each attempt goes out. */
  onSent(attempt: OutgoingAttempt): void;
  /** The client got the last attempt's answer, or a part of it. Returns its cache, if that is being kept warm. */
  onAnswered(bill: Bill, answer?: Block[]): Pick<PromptCacheState, 'until' | 'keptBy'> | undefined;
  /** Call it however the request ended. */
  onEnd(): void;
}

export interface CacheKeeper {
  watch(request: RoutedRequest): RequestWatch;
  /** `listener` is called with each refresh that was sent. */
  onRefresh(listener: (ended: Timeline) => void): void;
  /** Forgets every body, and resolves once the refreshes in flight have been cut short and settled. */
  close(): Promise<void>;
}

/** The provider compacted the history or passed it to another model, so the next request will not read this cache. */
function replacesPrompt({ type }: Block): boolean {
  return type === 'compaction' || type === 'fallback';
}

function toSlot({ origin, thread, options }: KeptRequest): string {
  return `${origin.key ?? ''} ${thread} ${options.model.id}`;
}

/** `current` returns the operator's services under the newest settings. */
export function createCacheKeeper(current: () => Services): CacheKeeper {
  const timers = new Map<KeptRequest, () => void>();
  /** Requests whose answers are still coming. A long answer can outlast the cache, so these are refreshed too. */
  const answering = new Set<KeptRequest>();
  const idle = new LRUCache<string, KeptRequest>({
    maxSize: MAX_KEPT_BYTES,
    sizeCalculation: ({ sent }) => sent.body.length,
    dispose: cancelTimer,
  });
  const refreshing = new Set<Promise<void>>();
  const rateLimitedUntil = new Map<string, number>();
  const closing = new AbortController();
  let notify: (ended: Timeline) => void = () => {};

  function cancelTimer(kept: KeptRequest): void {
    timers.get(kept)?.();
    timers.delete(kept);
  }

  function forget(kept: KeptRequest): void {
    cancelTimer(kept);
    answering.delete(kept);
    if (idle.peek(toSlot(kept)) === kept) idle.delete(toSlot(kept));
  }

  function startTimer(kept: KeptRequest): void {
    const { clock } = current();
    function run(): Promise<void> {
      const running = refresh(kept).finally(() => refreshing.delete(running));
      refreshing.add(running);
      return running;
    }
    timers.set(kept, clock.schedule(run, Math.max(0, kept.expiresAt - LEAD_MS - clock.now())));
  }

  function noteRateLimits({ attempts }: Timeline): void {
    for (const { errorStatus, provider } of attempts) {
      if (errorStatus === 429) rateLimitedUntil.set(provider.name, current().clock.now() + RATE_LIMIT_MS);
    }
  }

  function maySend(kept: KeptRequest): boolean {
    const now = current().clock.now();
    // A timer is this late after the machine has slept. The cache may be gone, and a refresh would pay to write it.
    const isOnTime = Math.abs(kept.expiresAt - LEAD_MS - now) <= LEAD_MS / 2;
    const isReplaced = [...answering].some((other) => other !== kept && toSlot(other) === toSlot(kept));
    const isRateLimited = now < (rateLimitedUntil.get(kept.options.model.provider.name) ?? 0);
    return timers.has(kept) && isOnTime && !isReplaced && !isRateLimited;
  }

  function onSettled(timeline: Timeline): void {
    noteRateLimits(timeline);
    notify(timeline);
  }

  /** A refresh that is left out or fails is the last for its body, because the cache then expires. */
  async function refresh(kept: KeptRequest): Promise<void> {
    const services = current();
    const control = { signal: closing.signal, maySend: () => maySend(kept), onSettled };
    const isRenewed = await refreshCache(services, kept, control).catch((error: unknown) => {
      services.log.warn({ id: kept.id }, `The cache of this request was not refreshed. ${getErrorMessage(error)}`);
      return false;
    });
    if (isRenewed && timers.has(kept)) startTimer(kept);
    else forget(kept);
  }

  function watch(request: RoutedRequest): RequestWatch {
    /** The attempt that is under way. */
    let kept: KeptRequest | undefined;
    return {
      onSent(attempt) {
        if (kept) forget(kept);
        const { config, clock } = current();
        const isOn = config.cache.keepWarmMinutes > 0 && !closing.signal.aborted;
        kept = isOn ? toKeptRequest(request, attempt, clock.now()) : undefined;
        if (!kept) return;
        answering.add(kept);
        startTimer(kept);
      },
      onAnswered(bill, answer) {
        if (!kept || !timers.has(kept) || answer?.some(replacesPrompt)) return undefined;
        answering.delete(kept);
        // The attempt's own function would keep the whole request in memory.
        kept.getBill = toConstant(bill);
        kept.answeredAt = current().clock.now();
        idle.set(toSlot(kept), kept);
        return { until: kept.expiresAt, keptBy: kept.id };
      },
      onEnd() {
        noteRateLimits(request.timeline);
        if (kept && answering.has(kept)) forget(kept);
      },
    };
  }

  return {
    watch,
    onRefresh(listener) {
      notify = listener;
    },
    async close() {
      closing.abort();
      for (const kept of [...timers.keys()]) forget(kept);
      await Promise.all(refreshing);
    },
  };
}

function toConstant<T>(value: T): () => T {
  return () => value;
}
