import fc from 'fast-check';
import type { Wire } from '../support/clients.ts';

/** A dialect, which a counterexample shows by its name. */
export const anyOf = (wires: Wire[]) =>
  fc.constantFrom(...wires.map((wire) => ({ ...wire, [fc.toStringMethod]: () => wire.name })));

/** Seeded and quick. For a longer search: PROPERTY_SCALE=100 PROPERTY_SEED=2 npx vitest run test/properties --testTimeout=0 */
export function assertProperty<T>(
  cases: fc.Arbitrary<T>,
  runs: number,
  check: (value: T) => Promise<void>,
): Promise<void> {
  const { PROPERTY_SCALE = '1', PROPERTY_SEED = '1' } = process.env;
  const numRuns = runs * Number(PROPERTY_SCALE);
  return fc.assert(fc.asyncProperty(cases, check), { seed: Number(PROPERTY_SEED), numRuns });
}

/** No search is long enough to spend this. */
export const ROOMY = {
  settings: { budgets: { dailyUsd: 100_000 } },
  env: { TIERGATE_LOG_LEVEL: 'error' },
  clock: { retryMs: 0 },
};
