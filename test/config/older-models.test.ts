import { expect, test } from 'vitest';
import { agent, chatWire } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

test.each([
  { model: 'claude-opus-4-7', effort: 'xhigh', temperature: undefined },
  { model: 'claude-opus-4-6', effort: 'max', temperature: 0.2 },
  { model: 'claude-sonnet-4-6', effort: 'max', temperature: 0.2 },
  { model: 'claude-mythos-5-1', effort: 'xhigh', temperature: undefined },
])('$model answers when it is named, at its own price', async ({ model, effort, temperature }) => {
  const proxy = await startProxy();
  const client = agent(proxy, { wire: chatWire, model, body: { reasoning_effort: 'xhigh', temperature: 0.2 } });
  await client.say('Name a colour');
  client.type('Name another').history.push({ role: 'system', content: 'Be brief.' });
  expect([(await client.send()).model, proxy.claude.rejections]).toEqual([model, []]);
  const { body, costUsd } = proxy.claude.calls.at(-1);
  expect([body.output_config.effort, body.temperature]).toEqual([effort, temperature]);
  expect((await proxy.last()).costUsd).toBeCloseTo(costUsd, 8);
});

test.each(['gpt-6-luna', 'gpt-6.2-sol'])('%s is routed to above its standard price band', async (model) => {
  const settings = { models: { [model]: { provider: 'host' } }, tiers: { cheap: model } };
  const proxy = await startProxy({ settings });
  const client = agent(proxy, { system: 'Keep to the conventions. '.repeat(45_000), tools: [] });
  expect((await client.say('Summarise this: the build passed.')).model).toBe(model);
});
