import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createHookRig } from '../hooks/support.ts';
import { runCli, scratchHome } from '../support/cli.ts';

function createProject() {
  const rig = createHookRig();
  return {
    ...rig,
    run: (...args) => rig.run(args, ''),
    read: (path) => readFileSync(join(rig.cwd, path), 'utf8'),
  };
}

test('`init --skills --rules` adds to a project, and keeps what is there', async () => {
  const { run, read, write, cwd } = createProject();
  write('CLAUDE.md', '\ufeff# Ours\r\nUse tabs.');
  symlinkSync('CLAUDE.md', join(cwd, 'AGENTS.md'));
  write('.agents/skills/tiergate-tdd/SKILL.md', 'Ours.');
  const first = await run('init', '--skills', '--rules');
  expect([first.code, first.stdout]).toEqual([0, expect.stringContaining('and kept the others')]);
  expect(read('.agents/skills/tiergate-debug/SKILL.md')).toMatch(/^---\nname: tiergate-debug\ndescription: /);
  expect(read('.agents/skills/tiergate-tdd/SKILL.md')).toBe('Ours.');
  const rules = read('CLAUDE.md');
  expect(rules).toMatch(/^\ufeff# Ours\r\nUse tabs.\r\n\r\n<!--.*Work is done/s);
  expect(rules).not.toMatch(/[^\r]\n/);

  const again = await run('init', '--skills', '--rules', '--json');
  expect([JSON.parse(again.stdout).written, read('AGENTS.md')]).toEqual([[], rules]);
});

test.each([
  [[], []],
  [['--rules'], ['AGENTS.md']],
  [['--skills'], ['.agents']],
])('`init` with %j writes %j', async (flags, names) => {
  const { run, cwd } = createProject();
  expect((await run('init', ...flags)).code).toBe(0);
  expect(readdirSync(cwd).sort()).toEqual(['.git', '.tiergate', ...names].sort());
});

test('they exit 2 outside a repository, and follow no link out of one', async () => {
  const [{ run, cwd }, outside] = [createProject(), scratchHome()];
  symlinkSync(outside, join(cwd, '.agents'));
  symlinkSync(join(outside, 'notes.md'), join(cwd, 'AGENTS.md'));
  for (const flag of ['--skills', '--rules']) {
    expect(await run('init', flag)).toMatchObject({ code: 2, stderr: expect.stringContaining('leads out') });
    expect((await runCli(['init', flag], { cwd: outside })).code).toBe(2);
  }
  expect(readdirSync(outside)).toEqual([]);
});

test.each(['graph', 'recipes', 'packs'])('`%s` is that command of `skills`', async (name) => {
  const [short, long] = await Promise.all([runCli([name, '--json-v1']), runCli(['skills', name, '--json-v1'])]);
  expect([short.code, short.stdout]).toEqual([0, long.stdout]);
});

test('`install-quality-gate` is `install git`', async () => {
  const { run, read, cwd, env } = createProject();
  expect((await run('install-quality-gate')).code).toBe(0);
  expect(read('.git/hooks/pre-push')).toContain('pre-push --host git');
  await run('uninstall', 'git');
  expect(existsSync(join(cwd, '.git/hooks/pre-push'))).toBe(false);
  expect((await runCli(['install-quality-gate'], { env, cwd: scratchHome() })).code).toBe(2);
});
