import { expect, test } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { startAdviser, verdict } from '../support/adviser.ts';

const PLAN = ['--', process.execPath, shippedPath('bin', 'tiergate.js'), 'plan', 'Add a discount', '--json'];

test("under `run`, which keeps the key from it, a workflow is billed once and limited by the run's cap", async () => {
  const { claude, run } = await startAdviser();
  claude.next(verdict({ summary: 'Small.', verdict: 'PLAN', steps: ['Subtract it.'] }));
  const { code, stdout, stderr } = await run('run', ...PLAN);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).costUsd).toBeCloseTo(claude.billedUsd(), 6);
  expect(stderr).toMatch(/this cost (\$[\d.]+), in 1 call[\s\S]*this run spent \1 on 1 request/);
  expect(JSON.parse((await run('log', '--json')).stdout)).toMatchObject([{ skill: 'workflow:plan', outcome: 'ok' }]);

  expect(await run('run', '--budget', '0.01', ...PLAN)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('budget for this run'),
  });
  expect(claude.calls).toHaveLength(1);
});
