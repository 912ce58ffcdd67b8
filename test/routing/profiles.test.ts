import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { getProfileFile } from '../../src/config/profile.ts';
import { PROFILES } from '../../src/core/rule.ts';
import { routeText } from '../../src/index.ts';
import { decideRoute, explainDecision, explainRoute, loadRouter, toFirstMessage } from '../../src/routing/router.ts';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

const went = ({ header }) => `${header('rule')} ${header('tier')}`;
const startWith = (profile, settings = {}) => startProxy({ settings: { routing: { profile }, ...settings } });
const tokens = (count) => 'lorem i'.repeat(count / 2);
const READ = { name: 'read', input: {} };

test.each([
  // The intent and the difficulty; then the tier and effort under best, balanced and thrifty.
  ['plan', undefined, 'fable high', 'fable high', 'fable high'],
  ['review', 'hard', 'fable high', 'fable high', 'fable high'],
  ['review', 'trivial', 'opus', 'sonnet', 'cheap'],
  ['security', undefined, 'opus high', 'opus high', 'opus high'],
  ['security', 'trivial', 'opus', 'sonnet', 'sonnet'],
  ['polish', undefined, 'opus medium', 'opus medium', 'sonnet medium'],
  ['polish', 'hard', 'opus high', 'opus high', 'sonnet high'],
  ['polish', 'trivial', 'opus', 'sonnet', 'cheap'],
  ['debug', undefined, 'opus', 'sonnet', 'sonnet'],
  ['debug', 'hard', 'opus high', 'sonnet high', 'sonnet high'],
  ['debug', 'trivial', 'opus', 'sonnet', 'cheap'],
  ['execute', undefined, 'opus', 'sonnet', 'cheap'],
  ['execute', 'hard', 'opus high', 'sonnet high', 'cheap high'],
  ['summarize', undefined, 'cheap low', 'cheap low', 'cheap low'],
  ['summarize', 'hard', 'opus high', 'sonnet high', 'cheap high'],
  ['continue', 'hard', 'opus high', 'sonnet high', 'cheap high'],
  ['continue', undefined, 'opus', 'sonnet', 'cheap'],
])('%s of difficulty %s goes to %s, %s or %s', (intent, difficulty, ...expected) => {
  const routes = PROFILES.map((profile) => {
    const router = loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() }, profile }));
    const verdict = { intent, difficulty, confidence: 1, reasons: [] };
    const { tier, effort } = explainRoute(router, 'this', { verdict });
    return `${tier} ${effort ?? ''}`.trim();
  });
  expect(routes).toEqual(expected);
});

test('the profiles differ only in who works', () => {
  const [best, balanced, thrifty] = PROFILES.map((name) => parse(readFileSync(getProfileFile(name), 'utf8')).rules);
  expect(best).toEqual(JSON.parse(JSON.stringify(balanced).replaceAll('"sonnet"', '"opus"')));

  // A handover's conditions name tiers, and thrifty has more rules for what it keeps on Sonnet.
  const withoutTiers = ({ tier, atLeast, when, ...rest }) => ({ ...rest, when: rest.name !== 'handover' && when });
  const isOwn = ({ name, tier }) =>
    ['debugging', 'security-fix'].includes(name) || (name === 'security' && tier === 'sonnet');
  expect(thrifty.filter((rule) => !isOwn(rule)).map(withoutTiers)).toEqual(balanced.map(withoutTiers));
});

test.each([
  ['best', 'opus'],
  ['thrifty', 'cheap'],
])('under %s, %s takes over from Fable and keeps the work', async (profile, tier) => {
  const proxy = await startWith(profile);
  const client = agent(proxy, { headers: IN_APP, system: tokens(120_000) });
  const answers = [
    await client.say('Plan this'),
    ...(await work(proxy.claude, client, 'Yes, go ahead', [EDIT])),
    await client.say('go on'),
    ...(await work(proxy.claude, client, 'Review the diff', [EDIT, PASSES])),
    await client.say('Review the diff again'),
    await client.say('Add a --json flag'),
  ];
  expect(answers.map(went)).toEqual([
    'decision fable',
    `handover ${tier}`,
    `tool-loop ${tier}`,
    `follow-up ${tier}`,
    'decision fable',
    `handover ${tier}`,
    `tool-loop ${tier}`,
    'decision fable',
    `default ${tier}`,
  ]);
  expect(proxy.claude.rejections).toEqual([]);
});

test.each([
  ['best', 'Review the diff', FABLE, OPUS],
  ['balanced', 'Make the landing page look better', OPUS, SONNET],
  ['thrifty', 'Audit the login code for vulnerabilities', OPUS, HAIKU],
])('under %s, new work after "%s" leaves a large warm cache', async (profile, words, ...expected) => {
  const client = agent(await startWith(profile), { system: tokens(180_000) });
  const answers = [await client.say(words), await client.say('Add a --json flag')];
  expect(answers.map(({ model }) => model)).toEqual(expected);
});

test('a copy of the released rules file still routes a plan and its work', async () => {
  const rules = join(import.meta.dirname, 'released-dispatch.yaml');
  const proxy = await startProxy({ settings: { routing: { rules } } });
  const client = agent(proxy, { headers: IN_APP });
  const answers = [await client.say('Plan this'), ...(await work(proxy.claude, client, 'Yes, go ahead', [EDIT]))];
  expect(answers.map(went)).toEqual(['decision fable', 'handover sonnet', 'tool-loop sonnet']);
});

test.each([
  ['Review the diff', 'Yes, go ahead', undefined, 'handover sonnet'],
  ['Plan this', 'Yes, go ahead', { intent: 'continue', difficulty: 'hard' }, 'handover sonnet high'],
  ['Plan this', 'Yes, please', { intent: 'review' }, 'decision fable high'],
  ['Plan this', 'go on', undefined, 'follow-up fable high'],
])('after "%s", "%s" with the verdict %j goes by %s', (first, second, judged, expected) => {
  const router = loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() } }));
  const past = { refused: [], warm: {}, route: decideRoute(router, toFirstMessage(first)).nextRoute };
  const verdict = judged && { ...judged, confidence: 0.9, reasons: [] };
  const { rule, tier, effort } = explainDecision(decideRoute(router, { ...toFirstMessage(second, { verdict }), past }));
  expect(`${rule} ${tier} ${effort ?? ''}`.trim()).toBe(expected);
});

describe('under thrifty', () => {
  test('Sonnet takes over after a miss, until the check passes', async () => {
    const proxy = await startWith('thrifty');
    const steps = [EDIT, FAILS, EDIT, FAILS, EDIT, FAILS, EDIT, PASSES];
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Add a --json flag', steps);
    expect(answers.slice(5).map(({ model }) => model)).toEqual([HAIKU, SONNET, SONNET, HAIKU]);
  });

  test('Opus looks into security, and Sonnet makes the changes', async () => {
    const proxy = await startWith('thrifty');
    const words = 'Audit the login code for vulnerabilities';
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), words, [[READ, 'ok'], EDIT, EDIT]);
    expect(answers.map(went)).toEqual(['security opus', 'tool-loop opus', 'security-fix sonnet', 'tool-loop sonnet']);
    expect(answers.at(-1).header('skill')).toBe('security');
  });

  test('Sonnet takes a complaint, and new work goes back down however long the history is', async () => {
    const client = agent(await startWith('thrifty'), { system: tokens(150_000) });
    const models = [];
    for (const words of ['Add a --json flag', 'still broken', 'Write tests for the parser']) {
      models.push((await client.say(words)).model);
    }
    expect(models).toEqual([HAIKU, SONNET, HAIKU]);
  });

  test('a conversation that outgrows the cheap model moves to a larger one of its class, and stays there', async () => {
    const proxy = await startWith('thrifty', { tiers: { cheap: SMALL }, models: { [SMALL]: { context: 30_000 } } });
    const client = agent(proxy);
    proxy.host.next({ calls: [READ] });
    const answers = [
      await client.say('Add a --json flag'),
      await client.report(tokens(40_000)),
      await client.say('go on'),
    ];
    expect(answers.map(({ model }) => model)).toEqual([SMALL, HAIKU, HAIKU]);
    expect([proxy.host.calls.length, proxy.claude.rejections]).toEqual([1, []]);
  });
});

describe('the choice of a profile', () => {
  function homeWithRules(more = '') {
    const home = scratchHome(`routing:\n  rules: mine.yaml\n${more}`);
    writeFileSync(join(home, 'mine.yaml'), 'rules: [{ name: mine, tier: fable }]');
    return home;
  }

  test("is the flag's, then the variable's, then the file's", async () => {
    const home = scratchHome('routing: { profile: Thrifty }');
    const tier = (env) => routeText('Add a --json flag', { env: { TIERGATE_HOME: home, ...env } }).tier;
    expect([tier({}), tier({ TIERGATE_PROFILE: 'BEST' })]).toEqual(['cheap', 'opus']);
    const args = ['route', 'Add a flag', '--json', '--profile', 'balanced'];
    expect(JSON.parse((await runCli(args, { home, env: { TIERGATE_PROFILE: 'best' } })).stdout).tier).toBe('sonnet');
  });

  test('by a flag or variable replaces a rules file, and both in the file is an error', () => {
    const env = { TIERGATE_HOME: homeWithRules(), TIERGATE_PROFILE: 'thrifty' };
    expect(routeText('Add a --json flag', { env }).tier).toBe('cheap');
    expect(() => loadConfig({ env: { TIERGATE_HOME: homeWithRules('  profile: best') } })).toThrow(
      /line 3: routing\.profile.*Remove one/,
    );
  });

  test('holds for the agent that `run` starts, beside a server with another, and a wrong name starts nothing', async () => {
    const home = scratchHome();
    const server = await serveCli({ home, env: { TIERGATE_PROFILE: 'best' } });
    const ask = `Promise.all([process.env.ANTHROPIC_BASE_URL, '${server.url}'].map((url) => fetch(url + '/tiergate/route', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY, 'content-type': 'application/json' },
      body: '{"text": "Add a flag"}',
    }).then((reply) => reply.json()))).then((routes) => console.log(...routes.map(({ tier }) => tier), process.env.TIERGATE_PROFILE))`;
    const env = { ANTHROPIC_BASE_URL: server.url };
    const run = (profile) => runCli(['run', '--profile', profile, '--', process.execPath, '-e', ask], { home, env });
    const [right, wrong] = await Promise.all([run('thrifty'), run('thrifyt')]);
    expect(right.stdout).toBe('cheap opus thrifty\n');
    expect(wrong).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/--profile.*"thrifty"/) });
  });
});

describe('Fable reads', () => {
  const withHistory = (proxy, count, options = {}) => {
    const client = agent(proxy, options).type(tokens(count));
    client.history.push({ role: 'assistant', content: 'I have read it.' });
    return client;
  };

  test.each([
    [195_000, FABLE],
    [205_000, OPUS],
  ])('a history of %i tokens that it has not seen: %s', async (count, model) => {
    const client = withHistory(await startProxy(), count, { body: { max_tokens: 128_000 } });
    expect((await client.say('Plan this')).model).toBe(model);
  });

  test('no long history that the cap has no room for, which Opus then takes', async () => {
    const proxy = await startProxy({ settings: { budgets: { dailyUsd: 2 } } });
    expect(await withHistory(proxy, 195_000).say('Plan this')).toMatchObject({ model: OPUS, stop: 'done' });
  });

  test('no mass of new material where Opus may not be used either', () => {
    const router = loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() } }));
    const paste = `Review this diff\n\`\`\`\n${tokens(60_000)}\n\`\`\``;
    expect(explainRoute(router, paste, { allowedTiers: ['fable', 'sonnet'] }).tier).toBe('sonnet');
  });

  test('no mass of new material, pasted or from a tool, unless it is named', async () => {
    const proxy = await startProxy();
    const paste = `Review this diff\n\`\`\`\n${tokens(60_000)}\n\`\`\``;
    expect(went(await agent(proxy).say(paste))).toBe('decision opus');
    expect((await proxy.last()).reasons.join()).toContain('new tokens');
    expect((await agent(proxy).say(`tier:fable ${paste}`)).model).toBe(FABLE);
    const answers = await work(proxy.claude, agent(proxy), 'Review the diff', [
      [READ, tokens(60_000)],
      [READ, 'ok'],
    ]);
    expect(answers.map(({ model }) => model)).toEqual([FABLE, OPUS, OPUS]);
  });
});
