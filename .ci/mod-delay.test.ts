// A benchmark, run on request: the time from one answer to the real Claude Code's next request, with and without the mod.
import { expect, test } from 'vitest';
import { median } from '../bench/overhead/statistics.ts';
import { LIMIT_S, runAsUser, turn } from './hooks.rig.ts';

test('the time that the mod adds to a step', { timeout: (LIMIT_S + 30) * 1000 }, async () => {
  const task = turn('claude-code', 'Add a total to each of the part files.');
  const script = `
    for part in $(seq 0 39); do seq $part 1500 >part$part.txt; done
    for round in 1 2 3; do
      tiergate install claude --no-route; ${task}
      tiergate install claude --route; ${task}
    done`;
  const { read } = await runAsUser('claude-code', script, { stack: 'mod-delay.stack.ts' });
  const steps = read('steps.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  // Opus is Claude Code's own model, and routing gives this task to Sonnet.
  const [plain, routed] = ['opus', 'sonnet'].map((tier) => steps.filter(({ model }) => model.includes(tier)));
  expect([plain.length, routed.length]).toEqual([120, 120]);
  for (const [first, last] of [
    [1, 10],
    [31, 40],
    [1, 40],
  ]) {
    const [without, withMod] = [plain, routed].map((arm) =>
      median(arm.filter(({ step }) => step >= first && step <= last).map(({ ms }) => ms)),
    );
    console.log(
      `steps ${first} to ${last}: ${without.toFixed(1)} ms without the mod, ${withMod.toFixed(1)} ms with it`,
    );
  }
});
