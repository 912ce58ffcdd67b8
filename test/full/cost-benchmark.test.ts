import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { scratchHome } from '../support/cli.ts';
import { buildCostBenchmark, runCostBenchmark } from '../support/cost-benchmark.ts';

beforeAll(buildCostBenchmark, 240_000);

function writeSessions(text: string): string {
  const file = join(scratchHome(), 'sessions.jsonl');
  writeFileSync(file, text);
  return file;
}

async function measure(...args: string[]) {
  const { code, stdout, stderr } = await runCostBenchmark('--json', '--workers', '1', ...args);
  expect({ code, stderr }).toEqual({ code: undefined, stderr: '' });
  return JSON.parse(stdout).arms;
}

const replay = (requests, ...args: string[]) =>
  measure('--sessions', writeSessions(JSON.stringify({ id: 'one', requests })), ...args);
const BUILD = { kind: 'human', text: 'Add a --since flag to the export command', label: 'execute' };
/** The dollars for this many tokens on Opus, give or take 100 tokens. */
const written = (tokens: number) => expect.closeTo(tokens * 5e-6, 3);
const read = (tokens: number) => expect.closeTo(tokens * 0.2e-6, 4);

test('its own workload is served in every arm', async () => {
  const arms = await measure('--conversations', '2');
  expect(Object.keys(arms)).toEqual(['direct', 'pinned', 'best', 'balanced', 'thrifty']);
  for (const arm of Object.values(arms)) expect(arm).toMatchObject({ requests: arms.direct.requests, failures: [] });
  expect(arms.thrifty.usd).toBeLessThan(arms.balanced.usd);
  expect(arms.balanced.usd).toBeLessThan(arms.best.usd);
});

test('a bill is split by cause, and refreshes count, after the last request too', async () => {
  const { direct, pinned } = await replay(
    [
      { ...BUILD, prompt: 40_000, out: 500, tools: ['Read', 'Grep'] },
      { kind: 'step', gap: 10, prompt: 50_000, res: 9_000, out: 500 },
      { ...BUILD, gap: 400, prompt: 60_000, out: 500 },
      { ...BUILD, gap: 10, prompt: 61_000, keep: 20_000, out: 500 },
    ],
    '--arms',
    'pinned',
  );
  expect(direct.parts).toEqual({
    reads: read(40_000 + 20_000),
    writes: written(61_000),
    expired: written(50_000),
    breaks: written(40_000),
    output: expect.closeTo(2_000 * 20e-6, 9),
    ...{ switches: 0, unexplained: 0, refreshes: 0, judge: 0 },
  });
  expect(pinned.parts.expired).toBe(0);
  expect(pinned.refreshes).toBeGreaterThan(1);
  expect(pinned.parts.refreshes).toBeCloseTo((50_000 + (pinned.refreshes - 1) * 61_000) * 0.2e-6, 2);
});

test('the proxy sees plan mode, an approval, a subagent and a compaction', async () => {
  const { balanced } = await replay(
    [
      { ...BUILD, plan: 1, prompt: 20_000, tools: ['Agent'] },
      { kind: 'subagent', sub: 1, role: 'review', prompt: 9_000 },
      { kind: 'step', plan: 1, prompt: 21_000, tools: ['ExitPlanMode'] },
      { kind: 'step', approved: 1, prompt: 22_000 },
      { kind: 'compaction', prompt: 23_000, out: 1_000 },
      { kind: 'step', prompt: 15_000, keep: 10_000 },
    ],
    '--arms',
    'balanced',
  );
  expect(balanced.tiers).toMatchObject({ fable: { requests: 2 }, opus: { requests: 1 }, sonnet: { requests: 3 } });
});

test.each([
  [['--judge', 'on'], { onFable: 1, judged: 1, misses: {} }],
  [['--judge', 'off'], { onFable: 0, judged: 0, misses: { 'rule default, without asking the judge': 1 } }],
  [['--judge', 'down'], { onFable: 0, judged: 1, parts: { judge: 0 } }],
])('a plan that only the judge knows for one, with %s', async (flags, expected) => {
  const requests = [{ kind: 'human', text: 'and the tenants thing', label: 'plan', prompt: 20_000 }];
  expect((await replay(requests, '--arms', 'balanced', ...flags)).balanced).toMatchObject(expected);
});

test.each([
  ['', /sessions\.jsonl is empty/],
  ['\n{"id": "a",', /sessions\.jsonl:2: this line is not a JSON object/],
  ['{"id": "a", "requests": [{"kind": "step", "prompt": "9"}]}', /:1: requests\.0\.prompt: .*expected number/],
  ['{"id": "a", "requests": [{"kind": "human", "prompt": 9}]}', /:1: requests\.0: a human request needs "text"/],
])('the file %j is refused', async (text, message) => {
  const { code, stderr } = await runCostBenchmark('--sessions', writeSessions(text));
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) });
});
