import { expect, test } from 'vitest';
import { createVirtualClock } from '../../bench/cost/virtual-clock.ts';
import { serveCli } from '../support/cli.ts';
import { agent, SYSTEM } from '../support/clients.ts';
import { OPUS, startProxy } from '../support/proxy.ts';

const MIB = 1024 * 1024;

test('kept bodies stay within their bound, and the oldest are dropped', async () => {
  const { now, schedule, advance } = createVirtualClock(Date.now());
  const settings = { budgets: { dailyUsd: null } };
  const proxy = await startProxy({ settings, clock: { now, schedule }, anthropic: { now } });
  const system = SYSTEM.repeat(Math.ceil((2 * MIB) / SYSTEM.length));
  for (let index = 0; index < 34; index++) {
    const headers = { 'x-tiergate-conversation': `conversation-${index}` };
    expect((await agent(proxy, { model: OPUS, system, headers }).say('Fix the bug')).status).toBe(200);
    proxy.claude.calls.length = 0;
  }
  await advance(5 * 60_000);
  // Each body is a little over 2 MiB, so 31 fit in 64 MiB.
  const records = await proxy.get('/tiergate/requests?limit=100');
  const refreshed = records.filter(({ rule }) => rule === 'keep-warm').map(({ conversation }) => conversation);
  expect(refreshed.reverse()).toEqual(Array.from({ length: 31 }, (_, index) => `conversation-${index + 3}`));
});

test('a refresh that is due later does not keep `serve` from exiting', async () => {
  const { claude } = await startProxy();
  const env = { TIERGATE_ANTHROPIC_BASE_URL: claude.url, ANTHROPIC_API_KEY: 'sk-test-anthropic' };
  const { url, child, exited } = await serveCli({ env });
  const messages = [{ role: 'user', content: 'Fix the bug' }];
  const tools = [{ name: 'read', input_schema: { type: 'object' } }];
  const response = await fetch(`${url}/v1/messages`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-tiergate-conversation': 'one' },
    body: JSON.stringify({ model: OPUS, max_tokens: 2000, system: SYSTEM.repeat(15), tools, messages }),
  });
  expect(await response.json()).toMatchObject({ stop_reason: 'end_turn' });
  child.kill('SIGTERM');
  expect([(await exited).code, claude.calls.length]).toEqual([0, 1]);
});
