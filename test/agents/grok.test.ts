import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { prepareLaunch } from '../../src/launch/launch.ts';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { createScratchUser } from '../install/support.ts';
import { assistant, call, note, read, user } from '../transcript/fixtures.ts';

const query = (words) => user(`<user_query>\n${words}\n</user_query>`);
const OPENING = [
  user('<user_info>\nWorkspace Path: /app\n</user_info>\n\n<rules>\nPlan a security review first.\n</rules>'),
  user(note('Two workflows exist.')),
];
const readGrok = (messages, fields = {}) => read('grok', [OPENING, ...messages], fields);

describe('its requests', () => {
  test("a turn has only the person's words, and a subagent belongs to its parent's conversation", () => {
    const main = { agent: 'grok', kind: 'human', words: 'Fix add.', session: 'g', workspace: '/app' };
    expect(readGrok([query('Fix add.')])).toMatchObject({ ...main, subagent: undefined });
    const system = 'You are a Grok Build subagent with one job.';
    expect(readGrok([user('Fix add.')], { system })).toMatchObject({ ...main, subagent: 's' });
  });

  test.each([
    ['xai-turn-summary-1', note('Give one line.'), 'side'],
    ['xai-compact-1', 'Summarise this.', 'compaction'],
    ['task-completed-1', note('Background task "1" completed (exit code: 0).'), 'step'],
    ['1', 'Stop hook feedback:\n- Run the tests.', 'step'],
  ])('the request %s with %j is a %s', (id, text, kind) => {
    const turn = readGrok([query('Fix add.'), assistant(), user(text)], { headers: { 'x-grok-req-id': id } });
    expect(turn.kind).toBe(kind);
  });

  test('a message sent during a turn is read without its framing', () => {
    const framed = `The user sent a message while you were working:\n<user_query>\nUse tabs.\n</user_query>`;
    expect(readGrok([query('Fix add.'), assistant(), user(framed)]).words).toBe('Use tabs.');
  });

  test('plan mode lasts through a rejected edit, until the plan is approved', () => {
    const planning = [
      user(note('Plan mode is active. Write nothing.')),
      query('Add division.'),
      call('write', { file_path: 'a.js' }, 'Rejected: not now.'),
    ];
    expect(readGrok(planning)).toMatchObject({ planMode: true, edited: false });
    const approval = call('exit_plan_mode', {}, 'Your plan has been approved.');
    expect(readGrok([...planning, approval])).toMatchObject({ planMode: false, planApproved: true });
  });

  test.each([
    ['grok', 'exit: 0\nexit: 1', [{ kind: 'code', code: 0 }]],
    ['grok', 'exit: 3 [truncated: 1 KB of 9 KB]\nexit: 0', [{ kind: 'code', code: 3 }]],
    ['grok', 'exit: killed (signal 9)\n', [{ kind: 'interrupted' }]],
    ['grok', '<task-id>1</task-id>\n<status>running</status>', [{ kind: 'running' }]],
    ['grok', 'Tool `run_terminal_command` was not executed: denied', []],
    ['another agent with that tool', 'Command failed with exit code 2', [{ kind: 'code', code: 2 }]],
  ])('%s: a command whose result is %j', (agent, result, exits) => {
    const effects = readToolEffects(agent, { name: 'run_terminal_command', input: { command: 'npm test' }, result });
    expect(effects.map(({ exit }) => exit)).toEqual(exits);
  });

  test.each([
    ['The file a.js has been updated.', 1],
    ['The string to replace was not found.', 0],
    ['Tool `search_replace` failed: IO Error', 0],
  ])('an edit whose result is %j', (result, count) => {
    expect(readToolEffects('grok', { name: 'search_replace', input: { file_path: 'a.js' }, result })).toHaveLength(
      count,
    );
  });
});

describe('run', () => {
  function launch(args, settings = '') {
    const { home } = createScratchUser({ '.grok/config.toml': settings });
    const env = { HOME: home, TIERGATE_HOME: home, GROK_AUTH: 'a login', ANTHROPIC_API_KEY: 'made-up' };
    const url = 'http://127.0.0.1:1';
    return prepareLaunch({
      command: ['grok', ...args],
      config: loadConfig({ env }),
      url,
      env,
      cwd: home,
      scratch: home,
    });
  }

  test.each([
    [['-c'], 'auto'],
    [['-m', 'opus', '-c', '--leader'], 'opus'],
    [['--model=tiergate', '-c', '--no-leader'], 'auto'],
  ])('%j asks for %s, and gets no login', async (args, model) => {
    const { command, env } = await launch(args, '[model.tiergate]\nmodel = "auto"\n');
    expect(command).toEqual(['grok', '--model', model, '--no-leader', '-c']);
    expect(env).toMatchObject({ GROK_XAI_API_BASE_URL: 'http://127.0.0.1:1/v1' });
    expect([env.GROK_AUTH, env.GROK_TURN_SUMMARY]).toEqual([undefined, undefined]);
    expect([existsSync(env.GROK_AUTH_PATH), existsSync(join(env.GROK_AUTH_PATH, '..'))]).toEqual([false, true]);
  });

  test.each([
    ['[endpoints]\nmodels_base_url = "http://127.0.0.1:2"', /endpoints.models_base_url in .* would make Grok bypass/],
    ['model.auto.base_url = "http://127.0.0.1:2"', /\[model.auto\] in .* would make Grok bypass/],
    ['[model', /cannot be read as TOML/],
  ])('refuses the settings %j', async (settings, message) => {
    await expect(launch([], settings)).rejects.toThrow(message);
  });
});
