// The Spawn guard on the real Claude Code's Workflow tool.
import { expect, test } from 'vitest';
import { LIMIT_S, PORT, runAsUser, turn } from './hooks.rig.ts';

test('a long workflow is denied until there is a ledger', { timeout: (LIMIT_S + 30) * 1000 }, async () => {
  const ask = turn('claude-code', 'Run a workflow.', '--allowedTools', 'Workflow');
  const script = `
    tiergate install claude --guards --url http://127.0.0.1:${PORT}
    ${ask}; mv $OUT/requests.jsonl $OUT/denied
    mkdir -p .tiergate; echo '- [ ] Review calc.js; check: a report' >.tiergate/LEDGER.md
    ${ask}`;
  const { read } = await runAsUser('claude-code', script, {});
  const outcomes = (file: string) => [...new Set(read(file).match(/this delegation is over|Workflow launched/g))];
  expect([outcomes('denied'), outcomes('requests.jsonl')]).toEqual([
    ['this delegation is over'],
    ['Workflow launched'],
  ]);
});
