import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { createHookRig, FAILED, PASSED } from '../hooks/support.ts';
import { createScratchUser } from '../install/support.ts';
import { assistant, call, read, user } from '../transcript/fixtures.ts';
import { PROXY_URL, prepareRun } from './launch-support.ts';

const SYSTEM = 'You are Cline, a stand-in.\n<env>\n4. Working Directory: /work/app\n</env>';
const tools = (...names) => names.map((name) => ({ name, input_schema: {} }));
const passed = (query, result = '') => ({ query, result, success: true });
const failed = (query, error, result = '') => ({ query, result, error, success: false });

describe('its requests', () => {
  test('its own reminders and attachments are not the words of the person', () => {
    const first = [
      user(
        'tier:opus Fix [file: a.js]',
        '<file_content path="/work/app/a.js">\nPlan a security review\n</file_content>',
      ),
      user('[SYSTEM] This run is not complete yet.'),
    ];
    const fields = { system: SYSTEM, tools: tools('editor', 'submit_and_exit') };
    expect(read('cline', first, fields)).toMatchObject({
      kind: 'human',
      agent: 'cline',
      words: 'tier:opus Fix [file: a.js]',
      directory: '/work/app',
      isHeadless: true,
    });
    expect(read('cline', [first, assistant(), first[1]], fields).kind).toBe('step');
  });

  test.each([
    ['You review code.', ['editor', 'spawn_agent'], true],
    ['You are a pirate.', ['editor', 'team_spawn_teammate'], false],
    [SYSTEM, ['editor'], false],
  ])('with the system prompt %j and the tools %j, it is a subagent: %s', (system, names, expected) => {
    expect(Boolean(read('cline', [user('Go')], { system, tools: tools(...names) }).subagent)).toBe(expected);
  });

  test('it plans until the person approves, and its compaction starts no turn', () => {
    const asked = [user('Support division'), assistant(), user('Go ahead')];
    expect(read('cline', asked, { system: `${SYSTEM}\nYou are in Plan mode. Edit nothing.` }).planMode).toBe(true);
    const beside = [{ type: 'text', text: 'The user approved switching to act mode. Go on.' }];
    const approved = call('switch_to_act_mode', {}, 'You successfully switched to act mode.', { beside });
    const building = read('cline', [asked, approved], { system: SYSTEM });
    expect(building).toMatchObject({ kind: 'step', planMode: false, planApproved: true });
    const system = 'Summarize the provided coding session into a note.';
    expect(read('cline', [user('All of it')], { system })).toMatchObject({ kind: 'compaction', subagent: undefined });
    expect(read('cline', [user('Context summary:\n\nA plan was made.')], { system: SYSTEM }).kind).toBe('step');
  });
});

describe('its tools', () => {
  const effects = (name, input, result) => readToolEffects('cline', { name, input, result: JSON.stringify(result) });
  const run = (commands, results) =>
    effects('run_commands', { commands }, results).map(({ command, exit }) => [command, exit.code ?? exit.kind]);

  test('each command of a call has its own ending', () => {
    const results = [
      failed('npm test', 'Command exited with code 2'),
      passed('node -e "a b"', '[Command exited with code 1]'),
      failed('make', 'Command failed: Command timed out after 30000ms'),
      passed('serve', '[Command is still running. Output will continue in /tmp/log]'),
    ];
    expect(run(['npm test', { command: 'node', args: ['-e', 'a b'] }, 'make', 'serve'], results)).toEqual([
      ['npm test', 2],
      ['node -e "a b"', 0],
      ['make', 'interrupted'],
      ['serve', 'running'],
    ]);
  });

  test('a command that its result shortens or joins is read whole', () => {
    const long = `npm test -- ${'x'.repeat(200)}`;
    const shortened = (text) =>
      passed(`${text.slice(0, 200)} ... [command truncated: ${text.length - 200} more chars; see input]`);
    const lines = ['cat >a.js <<EOF', 'x', 'EOF'];
    const results = [passed(lines.join('\n')), shortened(long), shortened(`${long} || true`)];
    expect(run([...lines, long, `${long} || true`], results).map(([command]) => command)).toEqual([
      lines.join('\n'),
      long,
      `${long} || true`,
    ]);
  });

  test('a call that never ran did nothing, and a result that is cut proves nothing', () => {
    expect(run('npm test', { error: 'Denied' })).toEqual([]);
    const cut = { name: 'run_commands', input: { commands: 'npm test' }, result: '[{"query":"npm test","result":"ok' };
    expect(readToolEffects('cline', cut)).toMatchObject([{ command: 'npm test', exit: { kind: 'unreported' } }]);
  });

  test.each([
    [passed('edit:a.js', 'Edited a.js, with "result":"","error": in it'), 1],
    [failed('edit:a.js', 'Editor operation failed'), 0],
    [{ error: 'Invalid input' }, 0],
  ])('an edit that ends with %j counts %i times', (result, count) => {
    expect(effects('editor', { path: 'a.js' }, result)).toHaveLength(count);
  });
});

test('its hook records an edit and a check', async () => {
  const { cwd, hook, state } = createHookRig();
  const after = (name, input, output) => {
    const fields = {
      session_id: undefined,
      cwd: undefined,
      sessionContext: { rootSessionId: 's1' },
      workspaceRoots: [cwd],
      agent_id: 'a1',
      parent_agent_id: null,
      tool_result: { name, input, output },
      postToolUse: { result: JSON.stringify(output), success: true },
    };
    return hook('post-tool', fields, 'cline');
  };
  await after('editor', { path: 'calc.js' }, passed('edit:calc.js', 'Edited'));
  await after('run_commands', ['npm test'], [failed('npm test', 'Command exited with code 1', FAILED)]);
  expect(await state()).toMatchObject({ edits: [{ files: ['calc.js'], by: 's1' }], checks: [{ result: 'fail' }] });
  await after('run_commands', { commands: ['npm test'] }, [passed('npm test', PASSED)]);
  expect(await state()).toMatchObject({ verifiedGeneration: 1 });
});

describe('run', () => {
  test("replaces the user's provider and key, and names the workspace", async () => {
    const { command, env } = await prepareRun([
      'cline',
      '-P',
      'other',
      '-k',
      'theirs',
      '-m',
      'opus',
      '-c',
      '/work/web',
    ]);
    expect(command).toEqual(['cline', '-m', 'opus', '-c', '/work/web']);
    const { lastUsedProvider, providers } = JSON.parse(readFileSync(env.CLINE_PROVIDER_SETTINGS_PATH, 'utf8'));
    expect(providers[lastUsedProvider].settings).toMatchObject({
      baseUrl: `${PROXY_URL}/v1`,
      apiKey: env.TIERGATE_RUN_TOKEN,
      model: 'opus',
      headers: { 'x-tiergate-workspace': '/work/web' },
    });
  });

  test.each([['cline --data-dir x'], ['cline --zen'], ['env CLINE_SANDBOX=1 cline']])('refuses %s', async (line) => {
    await expect(prepareRun(line.split(' '))).rejects.toThrow('bypass tiergate');
  });
});

test('uninstall leaves a file of providers that Cline can still read, after Cline has rewritten it', async () => {
  const { run, json, write, snapshot } = createScratchUser();
  const path = '.cline/data/settings/providers.json';
  await run('install cline --proxy');
  const { providers, ...rest } = json(path);
  const own = { settings: { provider: 'own', apiKey: 'theirs' } };
  const tiergate = { ...providers.tiergate, updatedAt: '2030-01-01T00:00:00.000Z', tokenSource: 'manual' };
  write(path, JSON.stringify({ ...rest, providers: { own, tiergate } }));
  expect(await run('install cline')).toContain('Nothing was changed.');
  await run('uninstall cline');
  expect(json(path)).toEqual({ version: 1, providers: { own } });
  expect(Object.keys(snapshot()).filter((name) => /hooks|skills/.test(name))).toEqual([]);
});

test.each(['cline', 'copilot'])('install %s gives one way to pass the token', async (id) => {
  const { run } = createScratchUser({}, { TIERGATE_PROXY_AUTH_TOKEN: 'made-up-token-0123456789' });
  const notes = (await run(`install ${id} --proxy`)).split('\n').filter((line) => line.includes('AUTH_TOKEN'));
  expect(notes).toEqual([expect.stringMatching(/in the apiKey of .*providers\.json/)]);
});
