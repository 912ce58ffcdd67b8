// Two instances on one store, behind a balancer that sends each request to the other one.
import { describe, expect, test } from 'vitest';
import { addKey, caller, WITH_TOKEN } from '../client-keys/support.ts';
import { runCli } from '../support/cli.ts';
import { agent, extendsPrompt, WIRES } from '../support/clients.ts';
import { FABLE, SONNET, startProxy } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

describe.each(ENGINES)('%s', (engine) => {
  async function startCluster() {
    const env = { ...WITH_TOKEN, TIERGATE_STORE_URL: await scratchStore(engine) };
    const one = await startProxy({ env, anthropic: { reads: () => true } });
    const two = await startProxy({ env: { ...env, TIERGATE_ANTHROPIC_BASE_URL: one.claude.url } });
    let sent = 0;
    const balancer = { post: (...args) => (sent++ % 2 ? two : one).post(...args) };
    return { env, one, two, balancer, key: await addKey(one, 'dev', {}, env) };
  }

  test.each(WIRES)('a conversation in $name keeps its prompt, thinking, route and evidence', async (wire) => {
    const { one, two, balancer, key } = await startCluster();
    const client = agent(balancer, { wire, headers: { ...key.headers, ...IN_APP } });
    const answers = [
      ...(await work(one.claude, client, 'Plan the new storage layer', [FAILS])),
      ...(await work(one.claude, client, 'Yes, go ahead', [EDIT, PASSES])),
    ];
    expect(answers.map(({ model }) => model)).toEqual([FABLE, FABLE, SONNET, SONNET, SONNET]);
    const { calls } = one.claude;
    expect(calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2, 3, 4]);
    expect(calls.slice(1).every((call, index) => extendsPrompt(calls[index].body, call.body))).toBe(true);
    for (const instance of [one, two]) {
      const { get } = caller(instance, key.secret);
      expect(await get('/tiergate/status?workspace=/srv/app')).toMatchObject({ verified: true });
      expect(new Set((await get('/tiergate/requests')).map(({ conversation }) => conversation)).size).toBe(1);
      const cost = await get('/tiergate/cost?by=key');
      expect(cost.rows).toMatchObject([{ name: 'dev', requests: 5 }]);
      expect(cost.totalUsd).toBeCloseTo(one.claude.billedUsd(), 8);
      expect(cost.fableAloneEstimateUsd).toBeGreaterThan(cost.totalUsd);
    }
  });

  test('a revoked key stops at once on every instance', async () => {
    const { env, balancer, key } = await startCluster();
    const status = async () => (await agent(balancer, { headers: key.headers }).say('Hello')).status;
    expect([await status(), await status()]).toEqual([200, 200]);
    expect((await runCli(['keys', 'revoke', 'dev'], { env })).code).toBe(0);
    expect([await status(), await status()]).toEqual([401, 401]);
  });
});
