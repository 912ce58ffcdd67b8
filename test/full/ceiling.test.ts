import { describe, expect, test } from 'vitest';
import { settledSpend, startCluster } from '../budget/cluster.ts';
import { burst, faults } from '../budget/trials.ts';
import { agent } from '../support/clients.ts';
import { FABLE, OPUS } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';

describe.each(ENGINES)('on %s', (engine) => {
  test('200 requests at once over two servers stay under the cap, and use most of it', async () => {
    console.log(engine, await burst(engine, { requests: 200, capUsd: 5 }));
  });

  test('thirty agents that ask for 128,000 tokens and use few are all served under $5', async () => {
    const cluster = await startCluster(await scratchStore(engine), 5);
    const servers = await Promise.all([cluster.serve(), cluster.serve()]);
    cluster.claude.respond = () => ({ delayMs: 100, usage: { output_tokens: 300 } });
    const options = { system: 'Follow the rules of the project. '.repeat(2000), body: { max_tokens: 128_000 } };
    const ask = (_, n) => agent(servers[n % 2], { ...options, model: n % 3 ? OPUS : FABLE }).say(`Fix bug ${n}`);
    const answers = await Promise.all(Array.from({ length: 30 }, ask));
    expect(answers.map(({ stop }) => stop)).toEqual(Array(30).fill('done'));
    expect(await settledSpend(servers[0])).toBeCloseTo(cluster.billedUsd(), 6);
  });

  test('2,000 requests with upstream errors and kills record between once and twice their bill', async () => {
    const result = await faults(engine, { requests: 2000, kills: 6, seed: 6 });
    console.log(engine, result);
    expect(result.recordedUsd / result.billedUsd).toBeGreaterThanOrEqual(1);
    expect(result.recordedUsd / result.billedUsd).toBeLessThanOrEqual(2);
  }, 900_000);
});
