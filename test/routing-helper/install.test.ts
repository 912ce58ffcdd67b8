import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { showStatus } from '../../src/agents/claude-code/mod/status-row.ts';
import { createScratchUser } from '../install/support.ts';

const ENTRY = '.claude/skills/tiergate/hooks/register.js';

test('--route is kept by a later install, and --no-route and uninstall undo it exactly', async () => {
  const user = createScratchUser({ '.claude/settings.json': '{\r\n\t"env": {"MINE":"1"}\r\n}' });
  const before = user.snapshot();
  await user.run('install claude');
  const plain = user.snapshot();
  await user.run('install claude --route');
  await user.run('install claude');
  expect(existsSync(user.at(ENTRY))).toBe(true);
  await user.run('install claude --no-route');
  expect(user.snapshot()).toEqual(plain);
  await user.run('install claude --route');
  await user.run('uninstall');
  expect(user.snapshot()).toEqual(before);
});

test('the mod has a row for who answered only where the status line is not ours', async () => {
  const user = createScratchUser();
  await user.run('install claude --route');
  async function show(settings, notice?: string) {
    const rows = [];
    const $ = { settings: { read: async () => settings }, ui: { status: (text) => rows.push(text) } };
    await showStatus($, { status: 'opus (security)', notice });
    return rows;
  }
  const installed = user.json('.claude/settings.json');
  expect(await show(installed)).toEqual([undefined]);
  expect(await show(installed, 'the window is full')).toEqual(['the window is full']);
  expect(await show({ statusLine: { command: 'git status --short' } })).toEqual(['opus (security)']);
  expect(await show({})).toEqual(['opus (security)']);
});

test('install and doctor count the files of a folder, and a dry run names each', async () => {
  const user = createScratchUser();
  expect(await user.run('install claude --route --dry-run')).toContain(user.at(ENTRY));
  const shown = await user.run('install claude --route');
  expect(shown).toMatch(/add statusLine.*create \d+ files in \S+skills\n.*commands.fable\.md/s);
  expect(shown).not.toContain('SKILL.md');
  expect((await user.attempt('doctor')).stdout).toMatch(/In place in \S+ and \S+ and \d+ more files\./);
});

test('pi is told to route only with --route and no proxy, and none of its settings is changed for that', async () => {
  const user = createScratchUser({ '.pi/agent/settings.json': '{"defaultProvider":"openai"}' });
  const read = (name) => readFileSync(user.at(`.pi/agent/${name}`), 'utf8');
  const before = user.snapshot();
  await user.run('install pi');
  const plain = user.snapshot();
  await user.run('install pi --route');
  expect(read('extensions/tiergate.js')).toContain('"route": true');
  expect(read('settings.json')).toBe('{"defaultProvider":"openai"}');
  await user.run('install pi --no-route');
  expect(user.snapshot()).toEqual(plain);
  await user.run('install pi --route --proxy');
  expect(read('extensions/tiergate.js')).not.toContain('"route"');
  await user.run('uninstall');
  expect(user.snapshot()).toEqual(before);
});

test.for([
  ['install opencode --route', 'Route opencode through the proxy'],
  ['install codex --route', 'Route codex through the proxy'],
  ['run --budget 5 -- claude', '--budget needs an API key'],
])('%s says what to do', async ([words, message]) => {
  const { code, stderr } = await createScratchUser().attempt(words);
  expect(code).toBe(2);
  expect(stderr).toContain(message);
});
