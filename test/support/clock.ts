import { join } from 'node:path';

/** The variables under which a command believes that it starts at this instant. */
export function clockAt(at: number) {
  const preload = JSON.stringify(join(import.meta.dirname, 'shifted-clock.cjs'));
  return { NODE_OPTIONS: `--require ${preload}`, TEST_CLOCK_AT: String(at) };
}
