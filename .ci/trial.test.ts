// `tiergate trial` with a real agent in the sandbox, on tasks that it finds in a repository's history.
import { expect, test } from 'vitest';
import { LIMIT_S, PORT, runAsUser } from './hooks.rig.ts';
import { quietVariables, setUpUser } from './loop.rig.ts';

const AGENT = 'claude';

test('it reports that one arm solves more, and no difference between equal arms', {
  timeout: (LIMIT_S + 30) * 1000,
}, async () => {
  // Six tasks are the fewest that can show a difference.
  const script = `${setUpUser(AGENT)}
    commit() { git add --all; git -c user.name=dev -c user.email=dev@example.com commit -qm "$1"; }
    tiergate init; echo 'env: [${quietVariables(AGENT)}]' >>.tiergate/loop.yaml; commit 'Set up'
    for factor in 3 4 5 6 7 8; do
      echo "export const times$factor = (a) => a * $factor;" >>calc.js
      echo "import assert from 'node:assert'; import { times$factor } from '../calc.js';
        assert.equal(times$factor(10), $factor"'0);' >test/times$factor.test.js
      commit "Add times$factor to calc.js"
    done
    checkout >$OUT/before
    tiergate trial --arms sonnet,opus,sonnet --test 'node {tests}' --budget 20 --json >$OUT/report
    tiergate trial status >$OUT/status; tiergate log --limit 1000 --json >$OUT/log; checkout >$OUT/after`;
  const { read, json } = await runAsUser('claude-code', script, { stack: 'trial.stack.ts', port: PORT });

  const { arms, comparisons, spentUsd } = json('report');
  expect(arms).toMatchObject([
    { name: 'sonnet', solved: 0, missed: 6, usdPerSolve: null },
    { name: 'opus', solved: 6, missed: 0 },
    { name: 'sonnet#2', solved: 0, missed: 6 },
  ]);
  expect(comparisons).toMatchObject([
    { arm: 'opus', pairs: 6, difference: 1, finding: 'more' },
    { arm: 'sonnet#2', pairs: 6, difference: 0, finding: 'unclear' },
  ]);
  expect(read('status')).toContain('opus solves more tasks than sonnet.');
  expect(read('status')).toContain('No difference is shown between sonnet#2 and sonnet.');
  const sum = (rows: { costUsd: number }[]) => rows.reduce((total, { costUsd }) => total + costUsd, 0);
  expect(spentUsd).toBeGreaterThan(0);
  expect(sum(arms)).toBeCloseTo(spentUsd, 7);
  expect(sum(json('log'))).toBeCloseTo(spentUsd, 7);
  expect(read('after')).toBe(read('before'));
});
