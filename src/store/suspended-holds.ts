// A process that is suspended reports no progress, but its connections stay open and the provider goes on writing.
// So while it is seen to be alive, the other processes add the passing time to what it would be charged if it died.
import type { HoldProgress, HoldRecord } from './store.ts';

/** A holder that is running reports several times in this span. */
const SILENCE_MS = 3000;

export function watchSilentHolds() {
  /** The running time that each hold last showed, and since when it has shown that, by the monotonic clock. */
  let seen = new Map<string, { ms: number; since: number }>();
  return {
    /** Takes the open claims of living holders, and returns the progress to write for those that are silent. */
    extend(claims: HoldRecord[]): HoldProgress[] {
      const [earlier, now] = [seen, performance.now()];
      seen = new Map();
      return claims.flatMap(({ hold, ifAbandoned, costPerSecond, ended }) => {
        const attempt = ifAbandoned.attempts.at(-1);
        if (!attempt || !costPerSecond || ended || attempt.cost >= hold.amount) return [];
        const before = earlier.get(hold.id);
        const since = before?.ms === attempt.ms ? before.since : now;
        seen.set(hold.id, { ms: attempt.ms, since });
        const silentMs = Math.floor(now - since);
        if (silentMs < SILENCE_MS) return [];
        const cost = Math.min(attempt.cost + Math.ceil((costPerSecond * silentMs) / 1000), hold.amount);
        const ms = attempt.ms + silentMs;
        seen.set(hold.id, { ms, since: now });
        return [{ holdId: hold.id, cost, estimated: true, usage: attempt.usage, ms }];
      });
    },
    /** Call it when the store was out of reach, since nobody was seen to be alive meanwhile. */
    forget: () => seen.clear(),
  };
}
