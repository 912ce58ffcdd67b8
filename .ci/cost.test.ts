// On the shapes of real sessions, Fable takes the decisions, and the bill stays under each profile's bar.
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import type { Report } from '../bench/cost/report.ts';
import { buildCostBenchmark, runCostBenchmark } from '../test/support/cost-benchmark.ts';

const SESSIONS = fileURLToPath(new URL('../../shared/sessions/dev.jsonl', import.meta.url));
/** Half of them, since the whole file takes over four minutes on two cores. */
const SAMPLE = ['--conversations', '48'];

let arms: Required<Report['arms']>;

beforeAll(async () => {
  buildCostBenchmark();
  const run = await runCostBenchmark('--sessions', SESSIONS, ...SAMPLE, '--arms', 'pinned,balanced,thrifty', '--json');
  expect(run.stderr).toBe('');
  arms = JSON.parse(run.stdout).arms;
  console.table(arms, ['usd', 'ratio', 'onFable', 'judged', 'refreshes', 'baseline']);
}, 900_000);

test.each(['direct', 'pinned', 'balanced', 'thrifty'] as const)('%s serves every request', (arm) => {
  expect(arms[arm]).toMatchObject({ requests: 3_729, failures: [] });
});

test('balanced opens 85% of plans and reviews on Fable', () => {
  expect(arms.balanced.onFable).toBeGreaterThanOrEqual(0.85);
});

test('balanced costs at most 0.72 of Opus with no proxy', () => {
  expect(arms.balanced.ratio).toBeLessThanOrEqual(0.72);
});

test('thrifty opens 85% of plans and reviews on Fable, for at most 0.50 of Opus with no proxy', () => {
  expect(arms.thrifty.onFable).toBeGreaterThanOrEqual(0.85);
  expect(arms.thrifty.ratio).toBeLessThanOrEqual(0.5);
});

test('a pin on Opus costs at most 0.92 of Opus with no proxy', () => {
  expect(arms.pinned.ratio).toBeLessThanOrEqual(0.92);
});

test.each(['pinned', 'balanced', 'thrifty'] as const)(
  'the baseline that %s reports is close to the direct bill, and does not flatter it',
  (arm) => {
    expect(arms[arm].baseline).toBeGreaterThanOrEqual(0.95);
    expect(arms[arm].baseline).toBeLessThanOrEqual(1.005);
  },
);
