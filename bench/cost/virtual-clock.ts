import type { Clock } from '../../src/gateway/clock.ts';

export interface VirtualClock extends Pick<Clock, 'now' | 'monotonic' | 'schedule'> {
  /** Runs what falls due on the way, each callback at its own time and to its end. */
  advance(ms: number): Promise<void>;
}

export function createVirtualClock(start: number): VirtualClock {
  let now = start;
  const timers = new Set<{ at: number; callback(): Promise<void> }>();
  const findDue = (until: number) => [...timers].filter(({ at }) => at <= until).sort((a, b) => a.at - b.at)[0];
  return {
    now: () => now,
    monotonic: () => now - start,
    schedule(callback, delayMs) {
      const timer = { at: now + Math.max(0, delayMs), callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    async advance(ms) {
      const until = now + ms;
      for (let timer = findDue(until); timer; timer = findDue(until)) {
        timers.delete(timer);
        now = timer.at;
        await timer.callback();
      }
      now = until;
    },
  };
}
