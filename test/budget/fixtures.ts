import { onTestFinished } from 'vitest';
import { createBudget } from '../../src/budget/budget.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { attempt, open, record, storePath } from '../store/fixtures.ts';

export const NOON = Date.parse('2026-12-25T12:00:00Z');

/** From dollars per million tokens. */
export function prices(input, output, cacheRead, cacheWrite5m = input * 1.25, cacheWrite1h = input * 2) {
  const usd = { input, output, cacheRead, cacheWrite5m, cacheWrite1h };
  return Object.fromEntries(Object.entries(usd).map(([kind, price]) => [kind, Math.round(price * 1e6)]));
}

export function model(id, listed, fields = {}) {
  return { id, baseId: id, sentId: id, provider: { api: 'anthropic' }, prices: listed, priceKnown: true, ...fields };
}

/** Its host has no surcharges, so 20,000 tokens of output hold exactly $1. */
export const BIG = model('big', prices(10, 50, 1), { provider: { api: 'openai-chat' } });

export function ask(fields = {}) {
  const { signal } = new AbortController();
  return {
    record: record({ at: NOON }),
    tier: 'fable',
    model: BIG,
    inputTokens: 0,
    maxOutput: 20_000,
    estimate: { cost: 0.25e9, usage: NO_USAGE },
    costPerSecond: 0,
    signal,
    ...fields,
  };
}

export function caps(fields = {}) {
  return { tierDaily: {}, timezone: 'UTC', ...fields };
}

export async function setUp(limits = {}, { path = storePath(), at = NOON, ...options } = {}) {
  const store = await open(path);
  const clock = { at };
  const warnings = [];
  const budgets = caps(limits);
  const now = () => clock.at;
  const budget = createBudget({ store, budgets, now, warn: (message) => warnings.push(message), ...options });
  onTestFinished(() => budget.close());

  /** Reserves, and adds `settle(usd)` to the answer. */
  async function reserve(fields = {}) {
    const asked = ask({ record: record({ at: clock.at }), ...fields });
    const reservation = await budget.reserve(asked);
    const settle = (usd) => budget.settle(reservation.hold, { ...asked.record, attempts: [attempt(usd)] });
    return { ...reservation, settle };
  }

  const spend = async (usd, fields = {}) => (await reserve({ maxOutput: 1, ...fields })).settle(usd);
  const daily = async () => (await budget.listStatuses())[0];
  const catalogue = { models: new Map(), tiers: {}, unlisted: () => undefined };
  return { path, store, catalogue, budget, budgets, now, clock, warnings, reserve, spend, daily };
}
