import { rmSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseTomlSettings } from '../../src/lib/toml.ts';
import { createScratchUser } from './support.ts';

const KEY = { ANTHROPIC_API_KEY: 'made-up', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };

async function diagnose({ attempt }, host) {
  const { checks } = JSON.parse((await attempt('doctor --json', KEY)).stdout);
  return Object.fromEntries(checks.filter(({ check }) => check.endsWith(`:${host}`)).map((one) => [one.check, one]));
}

test('Grok keeps its own settings, and gets them back', async () => {
  const user = createScratchUser({
    '.grok/config.toml': '# Mine\n[models]\ndefault = "grok-4.6"\n\n[ui]\ntheme = "a"\n',
  });
  const before = user.snapshot();
  await user.run('install grok --proxy --guards', KEY);
  expect(parseTomlSettings(user.read('.grok/config.toml'), '')).toMatchObject({
    models: { default: 'tiergate' },
    model: { tiergate: { model: 'auto', base_url: 'http://127.0.0.1:8080/v1', api_key: 'unused' } },
    ui: { theme: 'a', status_line: { type: 'command' } },
    mcp_servers: { tiergate: { args: expect.arrayContaining(['mcp']) } },
  });
  expect(user.json('.grok/hooks/tiergate.json').hooks.Stop[0].hooks[0].command).toContain('hook stop --host grok');
  await user.run('uninstall grok');
  expect(user.snapshot()).toEqual(before);
});

test("Grok gets an auth provider with the proxy's token, so that it never falls back on its login", async () => {
  const user = createScratchUser();
  const before = user.snapshot();
  await user.run('install grok --proxy', { ...KEY, TIERGATE_PROXY_AUTH_TOKEN: 'made-up-proxy-token' });
  expect(parseTomlSettings(user.read('.grok/config.toml'), '')).toMatchObject({
    model: { tiergate: { env_key: 'TIERGATE_PROXY_AUTH_TOKEN', auth_provider: 'tiergate' } },
    auth_provider: { tiergate: { command: 'printenv TIERGATE_PROXY_AUTH_TOKEN' } },
  });
  await user.run('uninstall grok');
  expect(user.snapshot()).toEqual(before);
});

test('Antigravity gets no hook that could deny a call, even with --guards', async () => {
  const user = createScratchUser({
    '.gemini/config/hooks.json': '{"mine": {"Stop": []}}',
    '.gemini/antigravity-cli/settings.json': '{"theme": "a"}',
  });
  const before = user.snapshot();
  const said = await user.run('install antigravity --proxy --guards', KEY);
  expect(said).toContain('This is untested');
  expect(said).toContain('GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:8080 ');
  const hooks = [{ type: 'command', command: expect.stringContaining('post-tool --host antigravity'), timeout: 30 }];
  expect(user.json('.gemini/config/hooks.json')).toEqual({
    mine: { Stop: [] },
    tiergate: { PostToolUse: [{ matcher: expect.stringContaining('run_command'), hooks }] },
  });
  expect(user.json('.gemini/config/mcp_config.json').mcpServers.tiergate.args).toContain('mcp');
  expect(user.json('.gemini/antigravity-cli/settings.json')).toEqual({ theme: 'a', modelProvider: 'gemini' });
  expect(user.read('.gemini/config/skills/tiergate-debug/SKILL.md')).toContain('name: tiergate-debug');
  await user.run('uninstall antigravity');
  expect(user.snapshot()).toEqual(before);
});

test('doctor finds the parts of each', async () => {
  const user = createScratchUser();
  await user.run('install grok antigravity');
  for (const host of ['grok', 'antigravity']) {
    const findings = await diagnose(user, host);
    expect(['hooks', 'mcp', 'skills'].map((part) => findings[`${part}:${host}`].status)).toEqual(Array(3).fill('pass'));
  }
});

describe('--dir', () => {
  const SKILL = 'mine/skills/tiergate-debug/SKILL.md';

  test('writes the skills and the core contract, and is undone for that folder alone', async () => {
    const user = createScratchUser();
    const empty = user.snapshot();
    await user.run('install --dir a --dry-run');
    expect(user.snapshot()).toEqual(empty);
    await user.run('install --dir a');
    const before = user.snapshot();
    await user.run('install --dir ~/new/b');
    expect(user.read('new/b/skills/tiergate-debug/SKILL.md')).toContain('name: tiergate-debug');
    expect(user.read('new/b/tiergate-core.md')).toContain('Work is done when a check has passed');
    expect(await user.run('install --dir new/b/')).toContain('Nothing was changed.');
    await user.run('uninstall --dir new/b');
    expect(user.snapshot()).toEqual(before);
    await user.run('uninstall');
    expect(user.snapshot()).toEqual(empty);
  });

  test("keeps the user's files and links, and those that they edit later", async () => {
    const user = createScratchUser({ [SKILL]: 'Mine', 'rules.md': 'My rules' });
    symlinkSync('../rules.md', user.at('mine/tiergate-core.md'));
    expect(await user.run('install --dir mine')).toContain(`Kept your own ${user.at(SKILL)}`);
    const edited = SKILL.replace('debug', 'plan');
    user.write(edited, 'Edited');
    await user.run('install --dir mine');
    await user.run('uninstall --dir mine');
    const paths = [SKILL, edited, 'rules.md', 'mine/tiergate-core.md'];
    expect(paths.map(user.read)).toEqual(['Mine', 'Edited', 'My rules', 'My rules']);
  });

  test("leaves the skills that it shares with an agent's install", async () => {
    const user = createScratchUser();
    await user.run('install qwen');
    const before = user.snapshot();
    await user.run('install --dir .qwen');
    await user.run('uninstall --dir .qwen');
    expect(user.snapshot()).toEqual(before);
  });

  test('doctor says how to restore a lost file', async () => {
    const user = createScratchUser();
    await user.run('install --dir mine');
    rmSync(user.at(SKILL));
    expect(await diagnose(user, 'dir')).toEqual({
      'skills:dir': expect.objectContaining({ fix: `Run \`tiergate install --dir ${user.at('mine')}\`.` }),
    });
  });

  test.each([
    ['--dir file', 'is not a folder'],
    ['--dir file/a', 'not a directory'],
    ['--dir=', '--dir needs a folder'],
    ['--dir a --proxy', 'Name an agent for --proxy'],
  ])('refuses %s', async (words, message) => {
    const user = createScratchUser({ file: '' });
    const before = user.snapshot();
    expect(await user.attempt(`install ${words}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(user.snapshot()).toEqual(before);
  });
});
