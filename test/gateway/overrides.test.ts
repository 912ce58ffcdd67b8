import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { FABLE, SONNET, startProxy } from '../support/proxy.ts';

const overrides = { tier: 'sonnet', allowedTiers: ['opus', 'sonnet'], workspace: 'shop', stage: 'work', skill: 'tdd' };

test("a server's overrides replace the client's model, workspace, skill and stage", async () => {
  const proxy = await startProxy({ overrides });
  const headers = { 'x-tiergate-workspace': 'other', 'x-tiergate-skill': 'plan', 'x-tiergate-stage': 'review' };
  const answer = await agent(proxy, { model: FABLE, headers }).say('Plan the migration');
  expect(answer.header('model')).toBe(SONNET);
  expect(JSON.stringify(proxy.claude.calls[0].body)).toContain('Skill contract: tdd');
  const { stdout } = await runCli(['log', '--json'], { home: proxy.home });
  expect(JSON.parse(stdout)).toMatchObject([{ workspace: 'shop', stage: 'work' }]);
});

test('a tier outside the allowed ones is refused, and so is a request for records', async () => {
  const proxy = await startProxy({ overrides });
  expect((await agent(proxy).say('tier:fable Plan the migration')).status).toBe(402);
  expect(proxy.claude.calls).toEqual([]);
  expect((await fetch(`${proxy.url}/tiergate/requests`)).status).toBe(403);
});
