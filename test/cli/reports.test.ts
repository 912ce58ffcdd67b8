import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { openStore } from '../../src/store/open.ts';
import { runCli, scratchHome } from '../support/cli.ts';

const attempt = (tier, outcome, cost) => ({
  tier,
  model: `${tier}-1`,
  outcome,
  cost,
  estimated: false,
  usage: NO_USAGE,
  notes: [],
  ms: 1,
});

const SETTINGS = `
budgets: { timezone: Asia/Tokyo }
tiers: { fable: big }
models: { big: { provider: anthropic, prices: { input: 20, output: 50, cacheRead: 1 }, context: 9000, maxOutput: 900 } }`;

async function homeWithRequests(workspaces = []) {
  const home = scratchHome(SETTINGS);
  const store = await openStore(loadConfig({ env: { TIERGATE_HOME: home } }).store);
  const request = {
    dialect: 'chat',
    agent: null,
    subagent: false,
    rule: 'decision',
    skill: 'plan',
    reasons: [],
    outcome: 'ok',
  };
  const fellBack = [attempt('fable', 'refused', 0), attempt('opus', 'ok', 1.25e9)];
  const at = Date.now() - 60_000;
  await store.saveRequest({
    ...request,
    id: 'a',
    at,
    conversation: 'one',
    workspace: '/a\u001b[2J\u009b\nb',
    attempts: fellBack,
  });
  await store.saveRequest({
    ...request,
    id: 'b',
    at: at + 1,
    conversation: 'two',
    workspace: '/c',
    key: 'ci',
    attempts: [
      { ...attempt('sonnet', 'ok', 10e9), estimated: true, usage: { ...NO_USAGE, input: 1e6, cacheRead: 3e6 } },
    ],
  });
  await store.changeKey('ci', () => ({ name: 'ci', hash: 'h', createdAt: 0 }));
  for (const workspace of workspaces) {
    await store.saveRequest({ ...request, id: workspace, at, conversation: 'three', workspace, attempts: [] });
  }
  await store.close();
  return home;
}

describe('cost', () => {
  it('prints an aligned table with no control characters', async () => {
    const { stdout } = await runCli(['cost', '--since', '1h', '--by', 'workspace'], { home: await homeWithRequests() });
    expect(stdout).toMatch(/^\$11.25 for 2 requests since .* \(Asia\/Tokyo\)\n\$10.00 of that is an estimate/);
    expect(stdout).toContain(`
workspace  requests    cost  cache hits
/c                1  $10.00         75%
/a[2J b           1   $1.25           -
`);
    expect(stdout).toContain('$0.00 of that went on 1 refusal.\n75% of prompt tokens were read from a cache.');
    expect(stdout).toContain(
      'claude-opus-5-6 alone, with no proxy and its own cache, would have cost about $5.60. tiergate cost $5.65 more (101%).',
    );
    expect(stdout).toMatch(/daily +\$50.00 .* \d{4}-\d\d-\d\d 00:00:00\n/);
  });

  it('prints CSV in which names stay text and numbers stay numbers', async () => {
    const formulas = ['=1+1', '+a', '-a', '@a', '  =a', '\u00a0=a', '\uff1da', "'a", '#N/A'];
    const values = ['007', '1e5', '.5', '$5', '(5)', '2026-12-01', '1/2', 'Mar-1', 'sept2', 'TRUE'];
    const home = await homeWithRequests([...formulas, ...values, '\t=a', 'a,"b";=c', 'marketing-2']);
    const { stdout } = await runCli(['cost', '--since', '1h', '--by', 'workspace', '--csv'], { home });
    expect(stdout.split('\n').slice(0, 2)).toEqual([
      'workspace,requests,usd,estimatedUsd,refusals,refusedUsd,cacheHitRate,fableAloneEstimateUsd,input,output,cacheRead,cacheWrite5m,cacheWrite1h,subscriptionUsd',
      '"/c",1,10,10,0,0,0.75,23,1000000,0,3000000,0,0,0',
    ]);
    for (const name of [...formulas, ...values, ' =a']) expect(stdout).toContain(`\n"'${name}",1,0,`);
    for (const cell of ['"a,""b"";=c"', '"marketing-2"']) expect(stdout).toContain(`\n${cell},1,0,`);
  });

  it("takes a key and an end, and leaves a CSV's periods as dates", async () => {
    const flags = ['--since', '1h', '--until', '0m', '--key', 'ci', '--by', 'day', '--csv'];
    const { stdout } = await runCli(['cost', ...flags], { home: await homeWithRequests() });
    expect(stdout).toMatch(/^day,.*\n\d{4}-\d\d-\d\d,1,10,.*\n$/);
  });

  it('exits 1 on a damaged store', async () => {
    const home = scratchHome();
    writeFileSync(join(home, 'tiergate.db'), 'not a database');
    expect(await runCli(['cost'], { home })).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('damaged'),
    });
  });
});

describe('log', () => {
  it('shows the attempts of one conversation', async () => {
    const { stdout } = await runCli(['log', '--conversation', 'one'], { home: await homeWithRequests() });
    expect(stdout).toMatch(/^time .*\n.* one +decision +plan +ok +\$1.25 {2}fable-1 \(refused\) > opus-1\n$/);
  });

  it("exports one key's requests", async () => {
    const { stdout } = await runCli(['log', '--key', 'ci', '--csv'], { home: await homeWithRequests() });
    expect(stdout).toMatch(/^at,id,key,.*\n[^,]+Z,"b","ci","two","\/c",.*,"sonnet-1",10,10,1000000,0,3000000,0,0,0\n$/);
  });

  it('lists the newest first', async () => {
    const { stdout } = await runCli(['log', '--limit', '1', '--json'], { home: await homeWithRequests() });
    expect(JSON.parse(stdout)).toMatchObject([{ id: 'b', costUsd: 10 }]);
  });
});

describe('budget add', () => {
  it("raises today's cap for every process, also with settings that could not serve", async () => {
    const options = { home: scratchHome(), env: { TIERGATE_HOST: '0.0.0.0' } };
    expect((await runCli(['budget', 'add', '2.50'], options)).stdout).toContain('It is $52.50');
    const { stdout } = await runCli(['cost', '--json'], options);
    expect(JSON.parse(stdout).budgets).toMatchObject([{ scope: 'daily', limitUsd: 52.5 }]);
  });

  it.each(['-5', '1,000'])('refuses %s', async (amount) => {
    expect(await runCli(['budget', 'add', amount])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('above 0'),
    });
  });
});
