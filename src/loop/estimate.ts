// What a stage is likely to cost, before it has run.
import { priceUsage } from '../budget/price.ts';
import { isTier } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { NO_USAGE, type Usage } from '../core/record.ts';
import type { LoopContext } from './context.ts';

/** Assumptions, not measurements: a small fix in a repository of middling size. bench/README.md repeats them. */
export const ASSUMED_TOKENS = {
  triage: { input: 4000, output: 300 },
  conduct: { cacheWrite5m: 12_000, cacheRead: 16_000, output: 2500 },
  work: { cacheWrite5m: 45_000, cacheRead: 500_000, output: 8000 },
  verify: { input: 4000, output: 1500 },
};

export function estimateStageCost({ services: { config } }: LoopContext, name: string, tokens: Partial<Usage>): Nanos {
  const { catalogue } = config;
  const model = isTier(name) ? catalogue.tiers[name] : catalogue.models.get(name);
  return model ? priceUsage(model, { ...NO_USAGE, ...tokens }) : 0;
}
