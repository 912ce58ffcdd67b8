import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startServer } from '../../routes/server.ts';
import { createLogger } from '../../src/cli/logger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { startAnthropic } from '../support/simulators.ts';
import { soon } from '../support/wait.ts';

async function start(settings?: string, variables = {}) {
  const claude = await startAnthropic();
  onTestFinished(claude.close);
  const home = scratchHome(settings);
  const env = { ANTHROPIC_API_KEY: 'sk-test-anthropic', TIERGATE_ANTHROPIC_BASE_URL: claude.url, TIERGATE_PORT: '0' };
  const server = await serveCli({ home, env: { ...env, ...variables } });
  const post = (path, body) => fetch(server.url + path, { method: 'POST', body: JSON.stringify(body) });
  const json = async (command) => {
    const result = await runCli([command, '--json'], { home, env, cwd: home });
    return { ...result, data: JSON.parse(result.stdout) };
  };
  return {
    ...server,
    write: (name, text) => writeFileSync(join(home, name), text),
    ask: () => post('/v1/messages', { model: 'opus', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] }),
    route: async (text) => (await post('/tiergate/route', { text })).json(),
    health: async () => (await fetch(`${server.url}/health`)).json(),
    cost: () => json('cost'),
    doctor: async () => (await json('doctor')).data.checks.find(({ check }) => check === 'server'),
  };
}

it.each([
  ['is edited', 'budgets: { dailyUsd: 5 }'],
  ['is first written', undefined],
])('enforces a lowered cap when the file %s', async (_, settings) => {
  const server = await start(settings);
  expect((await server.ask()).status).toBe(200);
  server.write('tiergate.yaml', 'budgets: { dailyUsd: 0 }');
  await soon(async () => expect((await server.health()).budgets[0].limitUsd).toBe(0));
  const stopped = await server.ask();
  expect([stopped.status, await stopped.text()]).toEqual([402, expect.stringContaining('$0.00 daily budget')]);
});

it('keeps the earlier settings after a bad edit, and says so in the log, /health, cost and doctor', async () => {
  const server = await start('budgets: { dailyUsd: 5 }');
  server.write('tiergate.yaml', 'budgets: { dailyUsd: plenty }');
  await soon(() => expect(server.output.stderr).toMatch(/earlier settings stay in force.*line 1: budgets.dailyUsd/));
  expect(await server.health()).toMatchObject({
    status: 'degraded',
    budgets: [{ limitUsd: 5 }],
    settings: { error: expect.stringContaining('dailyUsd') },
  });
  const [cost, doctor] = await Promise.all([server.cost(), server.doctor()]);
  expect(cost).toMatchObject({ data: { budgets: [{ limitUsd: 5 }] }, stderr: expect.stringContaining('line 1') });
  expect(doctor).toMatchObject({ status: 'warn', detail: expect.stringContaining('$5.00 a day') });

  server.write('tiergate.yaml', '');
  await soon(() => expect(server.output.stderr).toContain('tiergate.yaml is empty'));
  rmSync(join(server.home, 'tiergate.yaml'));
  await soon(() => expect(server.output.stderr).toContain('tiergate.yaml is gone'));
  expect((await server.health()).budgets[0].limitUsd).toBe(5);

  server.write('tiergate.yaml', 'budgets: { dailyUsd: 7 }\nstore: { url: other.db }');
  await soon(() => expect(server.output.stderr).toContain('Restart tiergate to apply the change to store'));
  expect(await server.health()).toMatchObject({
    status: 'ok',
    budgets: [{ limitUsd: 7 }],
    settings: { needsRestart: ['store'] },
  });
});

it('says so when the first settings are saved under a slightly wrong name', async () => {
  const server = await start();
  // By then the check that follows the start is over.
  await pause(1000);
  server.write('tiergate.yaml.txt', 'budgets: { dailyUsd: 5 }');
  await soon(async () => expect((await server.health()).settings.error).toContain('tiergate.yaml.txt is not read'));
  renameSync(join(server.home, 'tiergate.yaml.txt'), join(server.home, 'tiergate.yaml'));
  await soon(async () => expect(await server.health()).toMatchObject({ status: 'ok', budgets: [{ limitUsd: 5 }] }));
});

it('reloads rules and skills, also when they are written after the settings name them', async () => {
  const server = await start('');
  server.write('tiergate.yaml', 'routing: { rules: rules.yaml }\ncontracts: { dirs: [skills] }');
  await soon(async () => expect((await server.health()).settings.error).toMatch(/skills/));
  mkdirSync(join(server.home, 'skills'));
  server.write('one.yaml', 'rules: [{ name: all, tier: opus }]');
  symlinkSync('one.yaml', join(server.home, 'rules.yaml'));
  await soon(async () => expect(await server.route('add a flag')).toMatchObject({ rule: 'all', tier: 'opus' }));

  // As a container's mounted settings are updated: the link is swapped.
  server.write('two.yaml', 'rules: [{ name: all, tier: cheap }]');
  symlinkSync('two.yaml', join(server.home, 'next'));
  renameSync(join(server.home, 'next'), join(server.home, 'rules.yaml'));
  mkdirSync(join(server.home, 'skills', 'pottery'));
  server.write(
    'skills/pottery/SKILL.md',
    '---\nname: pottery\ndescription: Kilns.\ntriggers: [kiln]\n---\nFire it slowly.',
  );
  await soon(async () => expect(await server.route('add a kiln')).toMatchObject({ tier: 'cheap', skill: 'pottery' }));
});

it('reloads rules that are written at the moment when they are found to be missing', async () => {
  const home = scratchHome('{}');
  const load = () => loadConfig({ port: '0', env: { TIERGATE_HOME: home } });
  const writeRules = vi.fn(() => writeFileSync(join(home, 'rules.yaml'), 'rules: [{ name: all, tier: opus }]'));
  const log = createLogger(load(), { write: (line) => line.includes('earlier settings stay') && writeRules() });
  const server = await startServer(load(), log, { source: { load, createLogger: () => log } });
  onTestFinished(() => server.close(0));

  writeFileSync(join(home, 'tiergate.yaml'), 'routing: { rules: rules.yaml }');
  const route = () => fetch(`${server.url}/tiergate/route`, { method: 'POST', body: '{"text":"add a flag"}' });
  await soon(async () => expect(await (await route()).json()).toMatchObject({ rule: 'all' }));
  expect(writeRules).toHaveBeenCalledOnce();
});

it("shows the running server's cap in cost and doctor, and the file's once the server has died", async () => {
  const server = await start('budgets: { dailyUsd: 30 }', { TIERGATE_DAILY_USD: '3' });
  const [cost, doctor] = await Promise.all([server.cost(), server.doctor()]);
  expect(cost).toMatchObject({ data: { budgets: [{ limitUsd: 3 }] }, stderr: expect.stringContaining('$30.00 a day') });
  expect(doctor).toMatchObject({ status: 'warn', detail: expect.stringMatching(/\$3.00 a day.*\$30.00 a day/) });
  server.child.kill('SIGKILL');
  await server.exited;
  expect(await server.cost()).toMatchObject({ data: { budgets: [{ limitUsd: 30 }] }, stderr: '' });
});
