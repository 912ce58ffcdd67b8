// The agents in more-agents/, each through `tiergate run`. CI runs the first case, and MATRIX=1 the others too.
import { describe, expect, test } from 'vitest';
import { findAgent } from '../src/agents/index.ts';
import {
  costAgrees,
  finishes,
  isNotVerified,
  keepsThinkingAndCache,
  nothingFails,
  stopsAtBudget,
} from './agents.checks.ts';
import { runAgent, type Scenario, TURN_LIMIT_S } from './agents.rig.ts';
import { MORE_AGENTS } from './more-agents/index.ts';

const options = { timeout: 4 * TURN_LIMIT_S * 1000 };

describe.for(Object.keys(MORE_AGENTS))('%s', (agent) => {
  const usual = { agent, upstream: 'anthropic', server: 'simulator', runFlags: [] };

  test('fixes, explains and plans, on one model in each turn', options, async () => {
    const scenario = { ...usual, turns: ['fix', 'why', 'Plan how to support division.'] } as Scenario;
    const run = await runAgent(scenario);
    for (const check of [finishes, nothingFails, costAgrees, keepsThinkingAndCache, isNotVerified])
      check(run, scenario);
    const main = run.log.filter(({ rule }) => rule !== 'side-request');
    expect(main.map(({ turn, attempts }) => `${turn} ${attempts[0].tier}`)).toEqual([
      'human sonnet',
      ...Array(4).fill('step sonnet'),
      'human sonnet',
      'human fable',
    ]);
    expect(main.map((record) => record.agent)).toEqual(main.map(() => findAgent(agent)?.name));
  });

  test.runIf(process.env.MATRIX)('stops at a spent budget', options, async () => {
    const scenario = { ...usual, turns: ['fix'], script: 'spends100Usd', runFlags: ['--budget', '50'] } as Scenario;
    stopsAtBudget(await runAgent(scenario), scenario);
  });
});
