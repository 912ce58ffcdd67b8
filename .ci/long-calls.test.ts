// Real agents meet four slow tool calls: one that ends, one that breaks off, one that is refused and one that is cut.
import { expect, test } from 'vitest';
import { runAgent, TURN_LIMIT_S } from './agents.rig.ts';
import type { AgentName } from './shared.ts';

/** Qwen Code gets whole calls, so its retry and its fallback come inside one request. */
const AGENTS: AgentName[] = ['claude-code', 'codex', 'opencode', 'pi', 'qwen-code'];

// The agents mostly wait, so they run side by side.
test('no agent runs an unfinished call, and each goes on by itself', { timeout: 2 * TURN_LIMIT_S * 1000 }, async () => {
  const scenario = { upstream: 'anthropic', server: 'simulator', script: 'writesSlowly' } as const;
  const runs = await Promise.all(AGENTS.map((agent) => runAgent({ ...scenario, agent, turns: ['fix'] })));
  for (const [index, { calc, log }] of runs.entries()) {
    const agent = AGENTS[index];
    const attempts = log.map((record) => record.attempts.map(({ tier, outcome }) => `${tier} ${outcome}`).join(', '));
    expect.soft(calc, agent).toMatch(/^export const add = \(a, b\) => a \+ b;\nexport const mul = .*;\n$/);
    const retry = agent === 'qwen-code' ? ', ' : ' | ';
    expect
      .soft(attempts.join(' | '), agent)
      .toContain(`sonnet ok | sonnet failed${retry}sonnet ok | sonnet refused${retry}opus ok`);
  }
});
