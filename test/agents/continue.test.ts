import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { createScratchUser } from '../install/support.ts';
import { assistant, read, user } from '../transcript/fixtures.ts';
import { PROXY_URL, prepareRun } from './launch-support.ts';

const CONFIG = '.continue/config.yaml';
const HEAD = 'name: Mine\nversion: 0.1.0\nschema: v1\n';
const SYSTEM = 'Help out.\n<env>\nWorking directory: /srv/app\n</env>';
const readContinue = (messages, system = SYSTEM, agent = 'Continue-CLI') =>
  read('unknown', messages, { system, headers: { 'user-agent': agent } });

test('reads turns, plan mode, housekeeping and subagents', () => {
  const ask = user('Rename it.');
  expect(readContinue([ask])).toMatchObject({
    agent: 'continue',
    kind: 'human',
    directory: '/srv/app',
    planMode: false,
    isHeadless: false,
    subagent: undefined,
  });
  expect(readContinue([ask], `${SYSTEM}\n<context name="planMode">Only read.</context>`).planMode).toBe(true);
  expect(readContinue([ask], `${SYSTEM}\n\nIMPORTANT: You are running in headless mode.`).isHeadless).toBe(true);
  expect(readContinue([user('Given the following... please reply with a title.\n\nDone.')], '').kind).toBe('side');
  const summarise = user('Please provide a concise summary of our conversation so far, capturing the key facts.');
  expect(readContinue([ask, assistant(), summarise]).kind).toBe('compaction');
  expect(readContinue([ask], SYSTEM, 'Continue-CLI (subagent)').subagent).toEqual(expect.any(String));
});

test.each([
  ['1 failed', { kind: 'unreported' }],
  ['Error executing tool Bash: Error (exit code 2): no such script', { kind: 'code', code: 2 }],
  ['Error executing tool Bash: Error (exit code null): killed', { kind: 'interrupted' }],
  ['1 passed\n\n[Command timed out after 180 seconds of no output]', { kind: 'interrupted' }],
  ['Command moved to background. Job ID: bg-1\nOutput so far:\n', { kind: 'running' }],
  ['Permission denied by user', undefined],
])('a command that gives %j ends as %j', (result, exit) => {
  expect(readToolEffects('continue', { name: 'Bash', input: { command: 'npm test' }, result })[0]?.exit).toEqual(exit);
});

test.each([
  ['Write', { filepath: 'a.js' }, 'Successfully created file: a.js', 1],
  ['MultiEdit', { file_path: 'a.js' }, 'Successfully edited a.js with 2 edits', 1],
  ['Edit', { file_path: 'a.js' }, 'Edit at index 0: string not found in file: "x"', 0],
  ['Edit', { file_path: 'a.js' }, 'You must use the Read tool to read a.js before editing it.', 0],
  ['Write', { filepath: 'a.js' }, 'Command blocked by security policy', 0],
])('%s with %j and the result %j is %i edits', (name, input, result, count) => {
  expect(readToolEffects('continue', { name, input, result })).toHaveLength(count);
});

test('run keeps the rules and the subagents, and leaves no other provider', async () => {
  const { home, at } = createScratchUser({
    [CONFIG]: `${HEAD}rules: [Be brief., { uses: ./style.yaml }]
models:
  - { name: own, provider: anthropic, apiKey: sk-made-up }
  - { name: scout, provider: ollama, roles: [subagent], chatOptions: { baseSystemMessage: Look. } }`,
  });
  const { command, env } = await prepareRun(['cn', '--model', 'opus', '-p', 'hi'], {}, home);
  expect(command).toEqual(['cn', '--config', expect.any(String), '-p', 'hi']);
  const text = readFileSync(command[2], 'utf8');
  const proxy = {
    model: 'opus',
    apiBase: `${PROXY_URL}/v1`,
    apiKey: expect.stringContaining('secrets.TIERGATE_RUN_TOKEN'),
  };
  expect(parse(text)).toMatchObject({
    name: 'Mine',
    rules: ['Be brief.', { uses: `file://${at('.continue/style.yaml')}` }],
    models: [proxy, { ...proxy, name: 'scout', chatOptions: { baseSystemMessage: 'Look.' } }],
  });
  expect(text).not.toContain('sk-made-up');
  expect(env.TIERGATE_RUN_TOKEN).toBeTruthy();
});

test.each([
  [['--config', 'acme/assistant'], 'must name a file'],
  [['review'], 'would bypass tiergate'],
])('run refuses %j', async (args, message) => {
  await expect(prepareRun(['cn', ...args])).rejects.toThrow(message);
});

const LAYOUTS = {
  'an indented list': `${HEAD}models:\n  # mine\n  - name: own # cheap\n    prompt: |\n      Hi.\n\n# end\nrules: []\n`,
  'a list at the margin, with CRLF': `${HEAD}models:\n- name: own\nmcpServers:\n- name: db`.replaceAll('\n', '\r\n'),
  'flow lists': `${HEAD}models: [{ name: own }, ]\nmcpServers: []\n`,
  'a blank key and an anchor': `%YAML 1.1\n---\n${HEAD}base: &base { name: own }\nmcpServers: # later\nmodels:\n  - <<: *base\n`,
  JSON: '{"name": "Mine", "version": "0.1.0", "schema": "v1", "models": [{"name": "own"}]}',
};

test.each(Object.entries(LAYOUTS))(
  'install extends %s, and uninstall undoes it, also after an edit',
  async (_, text) => {
    const { run, read, write, json } = createScratchUser({ [CONFIG]: text });
    const listNames = (key) => (parse(read(CONFIG))[key] ?? []).map(({ name }) => name);
    const servers = listNames('mcpServers');
    await run('install cn --proxy');
    expect([listNames('models'), listNames('mcpServers')]).toEqual([
      ['own', 'tiergate'],
      [...servers, 'tiergate'],
    ]);
    expect(json('.continue/index/globalContext.json')).toEqual({ cliSelectedModel: 'tiergate' });
    const installed = read(CONFIG);
    await run('uninstall cn');
    expect(read(CONFIG)).toBe(text);

    await run('install cn --proxy');
    write(CONFIG, installed.replace('Mine', 'Ours'));
    await run('uninstall cn');
    expect([parse(read(CONFIG)).name, listNames('models'), listNames('mcpServers')]).toEqual([
      'Ours',
      ['own'],
      servers,
    ]);
    expect(parse(read(CONFIG)).mcpServers).not.toBeNull();
  },
);

test('install leaves no config.yaml without a model, which would replace the default models', async () => {
  const { run, read, write, snapshot } = createScratchUser();
  expect(await run('install cn')).toContain('no MCP tools until');
  expect(snapshot()[CONFIG]).toBeUndefined();
  await run('install cn --proxy');
  await run('install cn --no-proxy');
  expect(snapshot()[CONFIG]).toBeUndefined();
  write(CONFIG, `${HEAD}models: [{ name: own }]\n`);
  await run('install cn');
  expect(parse(read(CONFIG)).mcpServers).toMatchObject([{ name: 'tiergate' }]);
});

test('a file that install made keeps its required fields once the user has added to it', async () => {
  const { run, read, write } = createScratchUser();
  await run('install cn');
  await run('install cn --proxy');
  write(CONFIG, `${read(CONFIG)}rules: [Be brief.]\n`);
  await run('uninstall cn');
  expect(parse(read(CONFIG))).toEqual({ name: 'Local Config', version: '1.0.0', schema: 'v1', rules: ['Be brief.'] });
});

test.each([
  ['apiKey: "sk-made-up\nmodels: [', 'config.yaml, line'],
  ['- sk-made-up', 'key: value'],
  ['mine: &list []\nmcpServers: *list', 'mcpServers comes from a YAML alias'],
  ['mine: &all { mcpServers: [{ name: db }] }\n<<: *all', 'mcpServers comes from a YAML alias'],
])('install refuses %j, and quotes no key', async (text, message) => {
  const { attempt, read } = createScratchUser({ [CONFIG]: text });
  const { code, stderr } = await attempt('install cn --proxy');
  expect([code, stderr.includes('sk-made-up'), read(CONFIG)]).toEqual([2, false, text]);
  expect(stderr).toContain(message);
});

test('a hook for it is refused with the reason', async () => {
  const { stderr } = await createScratchUser().attempt('hook stop --host cn');
  expect(stderr).toContain('--host cn has no stop');
});
