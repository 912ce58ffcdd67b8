// The real Claude Code and Codex under every value of `use`. A new provider is an entry in providers.ts.
import { expect, test } from 'vitest';
import { shipped } from '../src/config/shipped.ts';
import { sum } from '../test/support/tokens.ts';
import { finishes, nothingFails } from './agents.checks.ts';
import { runAgent, type Scenario, TURN_LIMIT_S } from './agents.rig.ts';
import { PROVIDERS } from './providers.ts';

const CASES = Object.keys(shipped.uses).flatMap((use) => [
  ['claude-code', use],
  ['codex', use],
]);

test.for(CASES)('%s with use: %s', { timeout: 3 * TURN_LIMIT_S * 1000 }, async ([agent, use]) => {
  const turns = ['fix', 'why'];
  const scenario = { agent, use, upstream: 'anthropic', server: 'simulator', turns, runFlags: [] } as Scenario;
  const run = await runAgent(scenario);
  finishes(run, scenario);
  nothingFails(run, scenario);

  const steps = run.calls.filter(({ usage }) => usage).flatMap((call) => PROVIDERS[use].readStep(call) ?? []);
  const shares = steps.slice(1).map(({ cacheRead, prompt }) => cacheRead / prompt);
  const billed = sum(run.calls.map(({ costUsd }) => costUsd));
  const percents = shares.map((share) => `${(100 * share).toFixed(1)}%`).join(', ');
  console.log(`${[...new Set(steps.map(({ model }) => model))]}: $${billed.toFixed(6)}; from the cache: ${percents}`);

  expect(steps.length).toBeGreaterThanOrEqual(6);
  expect.soft(Math.min(...shares), 'the least share of a later step that was cached').toBeGreaterThanOrEqual(0.9);
  expect.soft(steps.filter(({ reasons }) => !reasons)).toEqual([]);
  expect.soft(billed).toBeGreaterThan(0);
  expect.soft(run.cost).toMatchObject({ totalUsd: expect.closeTo(billed, 8), estimatedUsd: 0 });
});
