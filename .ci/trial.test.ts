// `tiergate trial` with a real agent in the sandbox, on tasks that it finds in a repository's history.
import { expect, test } from 'vitest';
import { LIMIT_S, PORT, runAsUser } from './hooks.rig.ts';
import { quietVariables, setUpUser, type WorkerAgent } from './loop.rig.ts';

const options = { timeout: (LIMIT_S + 30) * 1000 };
const STACK = { stack: 'trial.stack.ts', port: PORT };

/** The start of a script, after which the history has a task for each factor. */
function setUpTasks(agent: WorkerAgent, factors: string): string {
  return `${setUpUser(agent)}
    commit() { git add --all; git -c user.name=dev -c user.email=dev@example.com commit -qm "$1"; }
    tiergate init; echo 'env: [${quietVariables(agent)}]' >>.tiergate/loop.yaml; commit 'Set up'
    for factor in ${factors}; do
      echo "export const times$factor = (a) => a * $factor;" >>calc.js
      echo "import assert from 'node:assert'; import { times$factor } from '../calc.js';
        assert.equal(times$factor(10), $factor"'0);' >test/times$factor.test.js
      commit "Add times$factor to calc.js"
    done`;
}

test('it reports that one arm solves more, and no difference between equal arms', options, async () => {
  // Six tasks are the fewest that can show a difference.
  const script = `${setUpTasks('claude', '3 4 5 6 7 8')}
    checkout >$OUT/before
    tiergate trial --arms sonnet,opus,sonnet --test 'node {tests}' --budget 20 --json >$OUT/report
    tiergate trial status >$OUT/status; tiergate log --limit 1000 --json >$OUT/log; checkout >$OUT/after`;
  const { read, json } = await runAsUser('claude-code', script, STACK);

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

test('Codex can be the worker', options, async () => {
  const script = `${setUpTasks('codex', '3')}
    tiergate trial --arms sonnet,opus,best --test 'node {tests}' --budget 20 --json >$OUT/report`;
  const { json } = await runAsUser('codex', script, STACK);
  expect(json('report').arms).toMatchObject([
    { missed: 1, requests: { sonnet: 2 } },
    { solved: 1, requests: { opus: 2 } },
    { solved: 1, requests: { opus: 2 } },
  ]);
});
