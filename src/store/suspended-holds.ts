// A suspended process reports no progress, but its connections stay open and the provider keeps generating. So while it
// is known to be alive, other processes raise what it would be charged if it died, by the time that passes.
import type { HoldProgress, HoldRecord } from './store.ts';

/** A holder that is running reports several times in this span. */
const SILENCE_MS = 3000;

export function watchSilentHolds() {
  /** The running time that each hold last showed, and since when it has shown that, by the monotonic clock. */
  let seen = new Map<string, { ms: number; since: number; isSilent?: boolean }>();
  return {
    /** Takes the open holds of live processes, and returns estimated progress for those that have stopped reporting. */
    extend(claims: HoldRecord[]): HoldProgress[] {
      const [earlier, now] = [seen, performance.now()];
      seen = new Map();
      return claims.flatMap(({ hold, ifAbandoned, costPerSecond, ended }) => {
        const attempt = ifAbandoned.attempts.at(-1);
        if (!attempt || !costPerSecond || ended || attempt.cost >= hold.amount) return [];
        const before = earlier.get(hold.id);
        const { since, isSilent } = before?.ms === attempt.ms ? before : { since: now, isSilent: false };
        seen.set(hold.id, { ms: attempt.ms, since });
        const silentMs = Math.floor(now - since);
        // Once a hold is known to be silent it is raised at every check, so that a kill loses little of that time.
        if (!isSilent && silentMs < SILENCE_MS) return [];
        const cost = Math.min(attempt.cost + Math.ceil((costPerSecond * silentMs) / 1000), hold.amount);
        const ms = attempt.ms + silentMs;
        seen.set(hold.id, { ms, since: now, isSilent: true });
        return [{ holdId: hold.id, cost, estimated: true, usage: attempt.usage, ms }];
      });
    },
    /** Call this when the store was unreachable, since no process was known to be alive during that time. */
    forget: () => seen.clear(),
  };
}
