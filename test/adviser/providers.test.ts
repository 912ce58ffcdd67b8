// The workflows under each value of `use` but the default.
import { expect, onTestFinished, test } from 'vitest';
import { NAMES, startCloud } from '../clouds/rig.ts';
import { reads, startAdviser } from '../support/adviser.ts';
import { startGoogle } from '../support/gemini/proxy.ts';
import { OPENROUTER_KEY, startOpenRouter } from '../support/openrouter.ts';
import { startOpenAIProvider } from '../support/responses/proxy.ts';
import { answers, QUESTION } from './consult-support.ts';
import { PLAN, SHIP, TASK } from './plan-answers.ts';

async function startProvider(use) {
  if (use !== 'openrouter') return { openai: startOpenAIProvider, google: startGoogle }[use]?.() ?? startCloud(use);
  const openrouter = await startOpenRouter();
  onTestFinished(openrouter.close);
  const settings = { use, providers: { openrouter: { baseUrl: `${openrouter.url}/api/v1` } } };
  return { openrouter, settings, env: { OPENROUTER_API_KEY: OPENROUTER_KEY } };
}

test.each(['openai', 'google', 'openrouter', ...NAMES])('with use: %s, consult, plan and review work', async (use) => {
  const { settings, env, ...started } = await startProvider(use);
  const simulator = started.cloud ?? started.gemini ?? started[use];
  const { run, write, claude } = await startAdviser({ settings, env });
  simulator.next(...answers(), reads('src/cart.ts'), PLAN, reads('src/cart.ts'), SHIP);
  expect(await run('consult', '--question', QUESTION)).toMatchObject({ code: 0 });
  expect(await run('plan', TASK)).toMatchObject({ code: 0, stdout: expect.stringContaining('Multiply') });
  write('src/cart.ts', 'export const total = () => 0;\n');
  expect((await run('review')).stdout).toContain('SHIP');
  expect([simulator.calls.length, simulator.rejections, claude.calls]).toEqual([6, [], []]);
  const costs = JSON.parse((await run('cost', '--json', '--against', 'none')).stdout);
  expect(costs.budgets[0].spentUsd).toBeCloseTo(simulator.billedUsd(), 5);
});
