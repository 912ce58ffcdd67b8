import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { findAgent } from '../../src/agents/index.ts';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { traceEffects } from '../../src/transcript/trace-effects.ts';
import { createHookRig, FAILED } from '../hooks/support.ts';
import { assistant, call, read, user } from '../transcript/fixtures.ts';
import { PROXY_URL, prepareRun } from './launch-support.ts';

const system = '* Current working directory: /work/app\nSession folder: /home/me/.copilot/session-state/ab-12\n';
const dated = (text) => user(`<current_datetime>2030-01-01T00:00:00Z</current_datetime>\n\n${text}`);

describe('its requests', () => {
  test('name the session, the directory and the words of the person', () => {
    const asked = dated('Look at @a.js\n\n<tagged_files>\n* a.js\n</tagged_files>');
    expect(read('copilot', [asked], { system })).toMatchObject({
      kind: 'human',
      agent: 'copilot',
      words: 'Look at @a.js',
      session: 'ab-12',
      directory: '/work/app',
      planMode: false,
    });
  });

  test.each([
    ['subagent', { kind: 'human', subagent: expect.any(String) }],
    ['compaction', { kind: 'compaction' }],
    ['background', { kind: 'side' }],
  ])('are labelled conversation-%s', (kind, expected) => {
    const headers = { 'x-interaction-type': `conversation-${kind}` };
    expect(read('copilot', [dated('Go')], { system, headers })).toMatchObject(expected);
  });

  test.each([
    ['You have not yet marked the task as complete.', 'step'],
    ['Some of the conversation history has been summarized here.', 'step'],
    ['Please create a detailed summary of the conversation so far. The history is being compacted.', 'compaction'],
  ])('start no turn with %j after the date', (text, kind) => {
    expect(read('copilot', [dated('Go'), assistant(), dated(text)])).toMatchObject({ kind, words: 'Go' });
  });

  test('are in plan mode for a marked turn, until its plan is approved', () => {
    const asked = dated('<mode_changed_notice>\n\nSome rules.\n</mode_changed_notice>\n\n[[PLAN]] tier:opus Divide');
    expect(read('copilot', [asked])).toMatchObject({ planMode: true, words: 'tier:opus Divide' });
    const saved = call('create', { path: '/home/me/.copilot/session-state/ab-12/plan.md' }, 'Created file');
    expect(read('copilot', [asked, saved])).toMatchObject({ planMode: true, edited: false });
    const approved = call('exit_plan_mode', {}, 'Plan approved!');
    expect(read('copilot', [asked, approved])).toMatchObject({ planMode: false, planApproved: true });
    expect(read('copilot', [asked, assistant(), dated('What does [[PLAN]] mean?')]).planMode).toBe(false);
  });
});

describe('its tools', () => {
  test.each([
    ['<shellId: 0 completed with exit code 0>\n<shellId: 0 completed with exit code 1>', [1]],
    ['<command started in detached background with shellId: 6>', ['running']],
    ['So far\n<command with shellId: 3 is still running after 30 seconds. Wait.>', ['running']],
    ['<shellId: 0 completed with exit code 0>\nand more', ['unreported']],
    ['Permission to run this tool was denied by a rule', []],
  ])('a command that ends with %j', (result, expected) => {
    const effects = readToolEffects('copilot', { name: 'bash', input: { command: 'npm test' }, result });
    expect(effects.map(({ exit }) => exit.code ?? exit.kind)).toEqual(expected);
  });

  test.each([
    ['File a.js updated with changes.', 1],
    ['No match found: old_str not found', 0],
    ['Ambiguous match for old_str in a.js', 0],
    ['Path a.js already exists as a file.', 0],
  ])('an edit that ends with %j counts %i times', (result, count) => {
    expect(readToolEffects('copilot', { name: 'edit', input: { path: 'a.js' }, result })).toHaveLength(count);
  });

  test('the end of a background command reaches that command, and starts no turn', () => {
    const messages = [
      dated('Test it'),
      ...call('bash', { command: 'npm test' }, '<command started in background with shellId: s2>'),
      assistant(),
      user('<system_notification>\nA command has ended.\n</system_notification>'),
      ...call('read_bash', { shellId: 's2' }, '1 failed\n<shellId: s2 completed with exit code 1>'),
    ];
    expect(read('copilot', messages.slice(0, 5)).kind).toBe('step');
    expect(traceEffects(messages, 5, [findAgent('copilot').traffic.tools])).toMatchObject([
      { effect: { command: 'npm test', output: '1 failed\n', exit: { code: 1 } } },
    ]);
  });
});

test("its hooks count a subagent's work as the session's, and what they say starts no turn", async () => {
  const { hook, state, write } = createHookRig();
  const subagent = { session_id: 'child', agent_id: 'child', parent_agent_id: 'lead' };
  const after = (tool_name, tool_input, text) =>
    hook('post-tool', { ...subagent, tool_name, tool_input, tool_result: { text_result_for_llm: text } }, 'copilot');
  const { additionalContext } = await hook('session-start', {}, 'copilot');
  write('calc.js', 'x');
  await after('Write', { path: 'calc.js' }, 'Created file calc.js');
  await after('Bash', { command: 'npm test' }, `${FAILED}\n<shellId: 1 completed with exit code 1>`);
  expect(await state()).toMatchObject({ edits: [{ files: ['calc.js'], by: 'lead' }], checks: [{ result: 'fail' }] });

  const { decision, reason } = await hook('stop', {}, 'copilot');
  expect(decision).toBe('block');
  const history = [user(additionalContext), dated('Fix it'), assistant(), dated(reason)];
  expect(read('copilot', history.slice(0, 2)).words).toBe('Fix it');
  expect(read('copilot', history)).toMatchObject({ kind: 'step', words: 'Fix it' });
});

test("run leaves nothing of the user's own providers", async () => {
  const names = ['BEARER_TOKEN', 'API_KEY', 'API_KEY_COMMAND', 'HEADERS', 'WIRE_MODEL', 'TYPE', 'BASE_URL'];
  const own = Object.fromEntries(names.map((name) => [`COPILOT_PROVIDER_${name}`, 'theirs']));
  const { env } = await prepareRun(['npx', '@github/copilot@latest', '--model', 'opus'], own);
  expect(Object.values(env)).not.toContain('theirs');
  expect(env).toMatchObject({
    COPILOT_PROVIDER_BASE_URL: `${PROXY_URL}/v1`,
    COPILOT_PROVIDER_API_KEY: env.TIERGATE_RUN_TOKEN,
    COPILOT_PROVIDER_WIRE_MODEL: 'opus',
  });
  expect(readFileSync(env.COPILOT_PROVIDERS_CONFIG, 'utf8')).toBe('{}');
});
