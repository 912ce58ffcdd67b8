import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

/** The variables under which a command believes that it starts at this instant. */
export function clockAt(at: number) {
  const preload = JSON.stringify(join(import.meta.dirname, 'shifted-clock.cjs'));
  return { NODE_OPTIONS: `--require ${preload}`, TEST_CLOCK_AT: String(at) };
}

/** Moves this process's monotonic clock forward, until the test ends. Timers are left alone. */
export function skipAhead(ms: number) {
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => later.mockRestore());
}
