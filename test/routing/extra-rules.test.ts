import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { explainRoute, loadRouter } from '../../src/routing/router.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { agent, chatWire } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

const went = ({ header }) => `${header('rule')} ${header('tier')}`;
const startWith = (rule, routing = {}) =>
  startProxy({ settings: { routing: { extraRules: [{ name: 'mine', ...rule }], ...routing } } });
const load = (settings, home = scratchHome(settings)) =>
  loadRouter(loadConfig({ env: { TIERGATE_HOME: home, HOME: '/home/me' } }));
const routerFor = (when) => load(JSON.stringify({ routing: { extraRules: [{ when, tier: 'opus' }] } }));

test.each([
  ['migration', 'Add a MIGRATION.', true],
  ['migration', 'Squash the migrations', true],
  ['migration', 'Add an immigration form', false],
  ['index', 'Drop both indexes', true],
  ['plan', 'Draw two planes', false],
  ['migrat*', 'Start migrating users', true],
  ['feature flag', 'Add a feature\n  flag', true],
  ["don't ship", 'Add it, but don’t ship', true],
  ['c++', 'Port it to C++20', true],
  ['.env', 'Add it to app/.env', true],
  ['Überweisung', 'Baue die u\u0308berweisung ein', true],
  ['weisung', 'Baue die Überweisung ein', false],
  ['迁移', '添加数据库迁移脚本', true],
  ['(a+)+b', `Add ${'a'.repeat(100)}`, false],
  ['migration', `Add this:\n${'x '.repeat(50_000)}\nas a migration`, true],
  [`${'a '.repeat(99)}b`, 'a '.repeat(2_000_000), false],
])('`text` matches whole words (case %#)', (text, message, matches) => {
  expect(explainRoute(routerFor({ text }), message).rule === 'extra-1').toBe(matches);
});

test.each([
  ['/srv/pay', '/srv/pay/api', true],
  ['/srv/pay/', '/srv/payroll', false],
  ['pay', '/home/me/src/pay', true],
  ['~/src/*-api', '/home/me/src/orders-api/lib', true],
  ['~/src/*-api', '/home/you/src/orders-api', false],
  ['/srv/**/infra', '/srv/a/b/infra', true],
  ['C:\\Work\\Pay', 'c:/work/pay/api', true],
  ['pay', undefined, false],
  [`${'**/a/'.repeat(30)}${'*a'.repeat(20)}b`, `${'/a'.repeat(100)}/${'a'.repeat(200)}`, false],
])('`workspace` matches a folder and those under it (case %#)', (pattern, workspace, matches) => {
  expect(explainRoute(routerFor({ workspace: pattern }), 'Add a flag', { workspace }).rule === 'extra-1').toBe(matches);
});

test('`route` knows its folder, also by a link that is named relative to the settings', async () => {
  const home = scratchHome('routing: { extraRules: [{ when: { workspace: ./link }, tier: opus }] }');
  mkdirSync(join(home, 'real'));
  symlinkSync(join(home, 'real'), join(home, 'link'));
  const { stdout } = await runCli(['route', 'Add a flag', '--json'], { home, cwd: join(home, 'real') });
  expect(JSON.parse(stdout)).toMatchObject({ rule: 'extra-1', tier: 'opus', skill: 'execute' });
});

test('a rules file can match words too', () => {
  const home = scratchHome('routing: { rules: mine.yaml }');
  writeFileSync(join(home, 'mine.yaml'), 'rules: [{ name: sql, when: { text: [sql, schema] }, tier: opus }]');
  const router = load('', home);
  expect(['Add a schema', 'Add a flag'].map((text) => explainRoute(router, text).rule)).toEqual(['sql', 'default']);
});

describe('an extra rule', () => {
  test('holds through edits and follow-ups, until the next request', async () => {
    const proxy = await startWith({ when: { text: 'migration' }, tier: 'cheap' });
    const client = agent(proxy, { headers: IN_APP });
    const answers = await work(proxy.claude, client, 'Add a migration', [EDIT, PASSES]);
    answers.push(await client.say('Add a --json flag'));
    expect(answers.map(went)).toEqual(['mine cheap', 'tool-loop cheap', 'tool-loop cheap', 'default sonnet']);
  });

  test.each([{ text: 'migration' }, { workspace: '/srv/app' }, undefined])('on %j takes no title', async (when) => {
    const proxy = await startWith({ when, tier: 'opus' });
    const headers = { ...IN_APP, 'user-agent': 'opencode/1' };
    const title = agent(proxy, { wire: chatWire, headers, system: 'You are a title generator.', tools: [] });
    expect(went(await title.say('Add a migration'))).toBe('side-request cheap');
  });

  test('does not undo an escalation', async () => {
    const proxy = await startWith({ when: { workspace: '/srv/app' }, tier: 'sonnet' });
    const client = agent(proxy, { headers: IN_APP });
    const answers = await work(proxy.claude, client, 'Fix the bug', [EDIT, FAILS, EDIT, FAILS, EDIT]);
    answers.push(await client.say('go on'));
    expect(answers.slice(3).map(went)).toEqual([
      'tool-loop sonnet',
      'escalation opus',
      'tool-loop opus',
      'escalation opus',
    ]);
  });

  test.each([
    [200_000, 'fable'],
    [0, 'opus'],
  ])('that chose Fable is handed over at the first edit (cold limit %i)', async (fableColdTokens, tier) => {
    const proxy = await startWith({ when: { text: 'rfc' }, tier: 'fable' }, { fableColdTokens });
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Add the RFC', [PASSES, EDIT]);
    expect(answers.map(went)).toEqual([`mine ${tier}`, `tool-loop ${tier}`, 'handover sonnet']);
  });

  test.each([
    [{ intent: 'plan' }, 'opus', 'handover sonnet'],
    [{ text: 'cache' }, 'fable', 'handover sonnet'],
    [{ text: 'cache' }, 'opus', 'mine opus'],
  ])('on %j for %s leads from an approved plan to %s', async (when, tier, expected) => {
    const proxy = await startWith({ when, tier });
    const client = agent(proxy, { headers: { 'x-claude-code-session-id': 's' } });
    proxy.claude.next({ calls: [{ name: 'ExitPlanMode', input: {} }] });
    client.type('Plan a cache').history.push({ role: 'system', content: 'Plan mode is active. Do not edit.' });
    expect(went(await client.send())).toBe(`mine ${tier}`);
    const approved = await client.report('User has approved your plan. Start.');
    expect([went(approved), approved.header('skill')]).toEqual([expected, 'execute']);
  });

  test.each([
    ['{ when: { text: "a|b" }, tier: opus }', /text.*plain words.*write a list/],
    ['{ when: { text: /migrat/i }, tier: opus }', /text.*plain words/],
    ['{ when: { text: "" }, tier: opus }', /must not be empty/],
    ['{ when: { text: 404 }, tier: opus }', /put it in quotes/],
    ['{ when: { workspace: $HOME/pay }, tier: opus }', /Write ~/],
    ['{ when: { workspce: pay }, tier: opus }', /Did you mean "workspace"/],
    ['{ when: { text: a } }', /tier: missing/],
    ['{ when: {}, tier: opus }', /would match everything/],
    ['{ name: decision, tier: opus }', /another rule is called decision/],
    ['{ tier: opus, skill: nonsense }', /no such skill/],
  ])('%s is refused with its line and the fix', (rule, message) => {
    const start = () => load(`routing:\n  extraRules:\n    - ${rule}`);
    expect(start).toThrow(/tiergate\.yaml, line 3: routing\.extraRules\[0\]/);
    expect(start).toThrow(message);
  });
});
