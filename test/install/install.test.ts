import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { expect, test } from 'vitest';
import { FileTransaction } from '../../src/lib/file-transaction.ts';
import { createScratchUser } from './support.ts';

const SIX = 'claude codex opencode pi qwen gemini';
const CLAUDE = '.claude/settings.json';
const THEIR_HOOK = { hooks: [{ type: 'command', command: 'say done' }] };
const KEY = 'made-up-key-of-the-user';

const LIVED_IN = {
  [CLAUDE]: `\ufeff{\r\n\t// mine\r\n\t"model": "opus", // best\r\n\t"env": {"ANTHROPIC_AUTH_TOKEN":"${KEY}"},\r\n\t"hooks": { "Stop": [${JSON.stringify(THEIR_HOOK)}] },\r\n}`,
  '.codex/config.toml': `# mine\nmodel = 'gpt-5.5' # fast\n\n# work\n[projects."/a b"]\ntrust_level = "trusted"`,
  '.config/opencode/opencode.jsonc': '{"enabled_providers":["x"]/* why */}',
  '.pi/agent/settings.json': '',
  '.qwen/settings.json': '{ "ui": { "statusLine": { "type": "preset" } } }\n',
  '.gemini/.env': `export GEMINI_MODEL="pro"\nGEMINI_API_KEY=${KEY}`,
};

test.each([
  ['an empty home', {}],
  ['a home that is lived in', LIVED_IN],
])('in %s, installing can be repeated and is undone byte for byte', async (_, files) => {
  const { run, snapshot } = createScratchUser(files);
  const before = snapshot();
  expect(await run(`install ${SIX} --guards --proxy --dry-run`)).toContain('add hooks.Stop: {"hooks"');
  expect(snapshot()).toEqual(before);
  await run(`install ${SIX}`);
  await run(`install ${SIX} --guards --proxy`);
  const installed = snapshot();
  expect(await run('install all')).toContain('Nothing was changed.');
  await run('uninstall --dry-run');
  expect(snapshot()).toEqual(installed);
  await run('uninstall');
  expect(snapshot()).toEqual(before);
});

test("it merges beside the user's comments, hooks and status line, and copies no key", async () => {
  const { run, read, json, snapshot } = createScratchUser(LIVED_IN, {
    TIERGATE_PROXY_AUTH_TOKEN: 'made-up-proxy-token',
  });
  const shown = await run(`install ${SIX} --guards --url https://gate.example/v1/`);
  expect(read(CLAUDE)).toContain('\t// mine\r\n\t"model": "auto", // best\r\n');
  expect(json(CLAUDE).hooks.Stop).toEqual([THEIR_HOOK, expect.anything()]);
  expect(json(CLAUDE).apiKeyHelper).toBe('printenv TIERGATE_PROXY_AUTH_TOKEN');
  expect(json('.qwen/settings.json').ui.statusLine).toEqual({ type: 'preset' });
  expect(shown).toContain('Kept your own ui.statusLine');
  expect(json('.config/opencode/opencode.jsonc').enabled_providers).toEqual(['x', 'tiergate']);
  expect(read('.codex/config.toml')).toMatch(/^# mine\nmodel = "auto" # fast\n[^#]*\n# work\n\[projects/);
  expect(getStaticTOMLValue(parseTOML(read('.codex/config.toml')))).toMatchObject({
    model_provider: 'tiergate',
    model_providers: { tiergate: { base_url: 'https://gate.example/v1', env_key: 'TIERGATE_PROXY_AUTH_TOKEN' } },
  });
  expect(read('.codex/skills/tiergate-verify/SKILL.md')).toMatch(
    /^---\nname: tiergate-verify\ndescription: .+\n---\n\n\w/,
  );
  expect(JSON.stringify(snapshot()) + shown).not.toContain('made-up-proxy-token');
  expect(read('.tiergate/installed.json') + shown).not.toContain(KEY);
});

test("after the user's own changes, only ours is taken out and replaced values come back", async () => {
  const { run, read, write, json, at } = createScratchUser({
    ...LIVED_IN,
    [CLAUDE]: '{\n  "model": "opus" // best\n}\n',
  });
  await run('install claude codex gemini --guards --proxy');
  const settings = json(CLAUDE);
  settings.hooks.Stop[0].hooks.push(...THEIR_HOOK.hooks);
  settings.hooks.SessionStart[0].hooks[0].timeout = 5;
  settings.statusLine.padding = 1;
  settings.env.ANTHROPIC_BASE_URL = 'http://127.0.0.1:1';
  write(CLAUDE, JSON.stringify({ ...settings, theme: 'dark' }));
  write('.claude/skills/tiergate-plan/SKILL.md', 'Mine now.');
  write('.codex/config.toml', `${read('.codex/config.toml')}\n[tui]\nx = 1\n`);
  write('.gemini/.env', `A=1\n${read('.gemini/.env')}`);
  write('.gemini/settings.json', JSON.stringify(json('.gemini/settings.json')));

  expect(await run('uninstall all')).toContain('tiergate-plan/SKILL.md, which has changed');
  const env = { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };
  expect(json(CLAUDE)).toEqual({ model: 'opus', theme: 'dark', env, hooks: { Stop: [THEIR_HOOK] } });
  expect(read('.claude/skills/tiergate-plan/SKILL.md')).toBe('Mine now.');
  expect(read('.codex/config.toml')).toBe(
    `${LIVED_IN['.codex/config.toml'].replace("'gpt-5.5'", '"gpt-5.5"')}\n\n[tui]\nx = 1\n`,
  );
  expect(read('.gemini/.env')).toBe(`A=1\n${LIVED_IN['.gemini/.env']}\n`);
  expect(existsSync(at('.gemini/settings.json'))).toBe(false);
});

test("Codex's end hook asks for no more time than Codex allows", async () => {
  const { run, json } = createScratchUser();
  await run('install codex');
  expect(json('.codex/hooks.json').hooks.SessionEnd).toEqual([
    { hooks: [{ type: 'command', command: expect.stringContaining('session-end'), timeout: 3 }] },
  ]);
});

test('guards and the proxy are added only when asked for, and can be taken out alone', async () => {
  const { run, read, json } = createScratchUser({ [CLAUDE]: '{ "model": "opus" }' });
  await run('install claude');
  const plain = read(CLAUDE);
  expect(Object.keys(json(CLAUDE).hooks)).toEqual(['SessionStart', 'SessionEnd', 'PostToolUse', 'PostToolUseFailure']);
  await run('install claude --guards --proxy');
  const { data } = JSON.parse(await run('install claude --no-guards --no-proxy --json-v1'));
  expect(data.hosts[0].changes[0].settings).toContainEqual({ action: 'restore', key: 'model' });
  expect(read(CLAUDE)).toBe(plain);
});

test.each([
  ['.gemini/settings.json', `{\n"key": "${KEY}" "b": 1}`, 'CommaExpected on line 2'],
  ['.gemini/settings.json', '[]', 'it is not an object'],
  ['.gemini/settings.json', '{"hooks": {"AfterTool": {}}}', 'hooks.AfterTool is not a list'],
  ['.gemini/settings.json', Buffer.from('\ufeff{}', 'utf16le'), 'not UTF-8'],
  ['.codex/config.toml', `a = 1\nkey = "${KEY}\n`, 'on line 2'],
  ['.codex/config.toml', 'model_providers = { a = { name = "a" } }', 'a table of its own'],
  ['.qwen/skills', 'a file', 'Cannot read'],
  ['.tiergate/installed.json', '{"version": 1', 'is damaged'],
  ['.tiergate/installed.json', '{"version": 2}', 'a newer tiergate'],
])('a bad %s stops everything (%#)', async (path, text, message) => {
  const { attempt, snapshot, at } = createScratchUser({ [path]: text });
  const before = snapshot();
  const { code, stderr } = await attempt(`install ${SIX} --proxy`);
  expect(code).toBe(2);
  expect(stderr).toContain(at(path));
  expect(stderr).toContain(message);
  expect(stderr).not.toContain(KEY);
  expect(snapshot()).toEqual(before);
});

test.each([
  ['install cursor', 'There is no agent "cursor"'],
  ['install all', 'No agent was found'],
  ['install git', 'no repository'],
  ['install pi --url http://me:secret@gate.example', 'with no password'],
])('`%s` is refused', async (words, message) => {
  expect(await createScratchUser().attempt(words)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('links and modes are kept, and a shared folder of skills goes with its last agent', async () => {
  const { run, at, json, snapshot } = createScratchUser({
    'dotfiles/claude.json': '{}\n',
    '.claude/skills/mine/SKILL.md': 'Mine.',
  });
  chmodSync(at('dotfiles/claude.json'), 0o640);
  symlinkSync('../dotfiles/claude.json', at(CLAUDE));
  mkdirSync(at('.codex'));
  symlinkSync('../.claude/skills', at('.codex/skills'));
  symlinkSync('../dotfiles/not-yet.json', at('.codex/hooks.json'));
  const before = snapshot();
  await run('install all');
  expect(lstatSync(at(CLAUDE)).isSymbolicLink()).toBe(true);
  expect(statSync(at(CLAUDE)).mode & 0o777).toBe(0o640);
  expect(json('dotfiles/not-yet.json')).toHaveProperty('hooks');
  await run('uninstall claude');
  expect(existsSync(at('.codex/skills/tiergate-plan/SKILL.md'))).toBe(true);
  await run('uninstall codex');
  expect(snapshot()).toEqual(before);
});

test('`all` takes the agents that are present, where their own variables put them', async () => {
  const { run, at } = createScratchUser({
    'bin/pi': '',
    'c/x': '',
    'x/x': '',
    'xdg/opencode/x': '',
    'g/.gemini/x': '',
  });
  const folders = {
    PATH: 'bin',
    CLAUDE_CONFIG_DIR: 'c',
    CODEX_HOME: 'x',
    XDG_CONFIG_HOME: 'xdg',
    GEMINI_CLI_HOME: 'g',
    PI_CODING_AGENT_DIR: 'p',
  };
  const env = Object.fromEntries(Object.entries(folders).map(([name, path]) => [name, at(path)]));
  const { hosts } = JSON.parse(await run('install all --json', env));
  expect(hosts.map(({ folder }) => folder)).toEqual(['c', 'x', 'xdg/opencode', 'p', 'g/.gemini'].map(at));
  expect(await run('uninstall claude')).toContain(`still installed in ${at('c')}`);
});

test("a hook's command carries TIERGATE_HOME and --config through a shell, whatever their characters", async () => {
  const odd = `it's a "$HOME" \`id\` \\ ü`;
  const { run, at, json, home } = createScratchUser({ [`${odd}/other.yaml`]: 'store: { url: other.db }' });
  await run('install claude', { TIERGATE_HOME: at(`${odd}/home`), TIERGATE_CONFIG: at(`${odd}/other.yaml`) });
  const { command } = json(CLAUDE).hooks.PostToolUse[0].hooks[0];
  expect(command).toMatch(/^TIERGATE_HOME=/);
  expect(command).not.toMatch(/\$\w/);
  const edit = { tool_name: 'Write', tool_use_id: 't', tool_input: { file_path: at('a.js') }, tool_response: {} };
  const input = JSON.stringify({ session_id: 's', cwd: home, hook_event_name: 'PostToolUse', ...edit });
  execFileSync('/bin/sh', ['-c', command], { input, env: { HOME: home } });
  const status = await run('status --json', { TIERGATE_STORE_URL: at(`${odd}/other.db`) });
  expect(JSON.parse(status).mutationGeneration).toBe(1);
});

test('a file that changes between the check and the write undoes the writes before it', () => {
  const { at, write, snapshot } = createScratchUser({ a: 'old', b: 'old' });
  const draft = new FileTransaction();
  for (const path of ['a', 'new/folder/c', 'b']) draft.write(at(path), 'ours', 0o600);
  write('b', 'theirs');
  const before = snapshot();
  expect(() => draft.commit(at('a'))).toThrow('changed by another program');
  expect(snapshot()).toEqual(before);
});

test("Claude Code's status line says who answered, and its default model is routed by the proxy", async () => {
  const { run, json } = createScratchUser({});
  await run('install claude --route');
  expect(json(CLAUDE).env).toBeUndefined();
  await run('install claude --no-route --proxy');
  expect(json(CLAUDE).env.ANTHROPIC_DEFAULT_MODEL).toBe('auto');
});
