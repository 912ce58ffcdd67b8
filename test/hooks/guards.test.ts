import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import type { WorkEvent } from '../../src/core/work.ts';
import { recordWork } from '../../src/evidence/journal.ts';
import { toModelClass } from '../../src/hooks/session.ts';
import { runCli } from '../support/cli.ts';
import { call, createHookRig, LEDGER, LONG, OPEN } from './support.ts';

vi.setConfig({ testTimeout: 60_000 });

const FABLE = { model: 'claude-fable-5-2' };
const reason = expect.stringMatching(/over 1500 characters.*Write the requirements to \.tiergate\/LEDGER\.md/);
const DENIED = {
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
};
const denialOf = (answer) => answer?.hookSpecificOutput.permissionDecisionReason;

test('Start gives the state and the open items, and the profile when Fable leads', async () => {
  const { hook, write } = createHookRig();
  write(LEDGER, `${OPEN}- [x] Old work`);
  const { hookEventName, additionalContext } = (await hook('SessionStart', FABLE)).hookSpecificOutput;
  expect(hookEventName).toBe('SessionStart');
  expect(additionalContext).toMatch(/phase idle.*\nOpen in .*LEDGER.md:\n- Add sign-in\nYou lead/);
  expect((await hook('session-start', { model: 'claude-sonnet-5-6' }, 'pi')).context).toMatch(/- Add sign-in$/);
});

test('status lists the guards that stepped in, and not the start of each session', async () => {
  const { hook, home, cwd } = createHookRig();
  await hook('SessionStart', FABLE);
  await hook('pre-tool', call('Agent', { prompt: LONG }));
  expect((await runCli(['status'], { home, cwd })).stdout).toMatch(/^Guards +spawn \(1 time\)$/m);
});

describe('Spawn', () => {
  test.each([
    ['claude', call('Agent', { prompt: LONG }), DENIED],
    ['claude', call('Workflow', { script: `await agent('${LONG}')` }), DENIED],
    ['codex', call('collaborationspawn_agent', { message: LONG, task_name: 'a', fork_turns: 'none' }), DENIED],
    ['qwen', call('agent', { prompt: LONG }), DENIED],
    ['gemini', call('invoke_agent', { prompt: LONG }), { decision: 'deny', reason }],
    ['opencode', call('task', { prompt: LONG }), { deny: reason }],
  ])('denies a long delegation in the format of %s, and keeps none of it', async (host, fields, answer) => {
    const { command, state, home } = createHookRig();
    expect(await command('pre-tool', fields, host)).toEqual(answer);
    expect((await state()).guards).toEqual({ spawn: 1 });
    expect(readFileSync(join(home, 'tiergate.db'), 'latin1')).not.toContain('private brief');
  });

  test('forks and other tools pass without the store being opened', async () => {
    const { hook, home } = createHookRig();
    expect(await hook('pre-tool', call('Agent', { prompt: LONG, subagent_type: 'fork' }))).toBeUndefined();
    expect(await hook('pre-tool', call('spawn_agent', { message: LONG, task_name: 'a' }), 'codex')).toBeUndefined();
    expect(await hook('post-tool', call('Read', { file_path: 'a' }))).toBeUndefined();
    expect(existsSync(join(home, 'tiergate.db'))).toBe(false);
  });

  test("counts a workflow's script, inline or in a file, with its arguments, and never rewrites the call", async () => {
    const { hook, write } = createHookRig('guards: { spawnChars: 20 }');
    const run = (input: object) => hook('pre-tool', call('Workflow', input, FABLE));
    const [short, long] = ["await agent('Look')", "await agent('Look closely')"];
    write('short.js', short);
    write('long.js', long);
    for (const input of [{ script: short }, { name: 'review' }, { scriptPath: 'short.js', script: long }]) {
      expect(await run(input)).toBeUndefined();
    }
    for (const input of [
      { scriptPath: 'long.js' },
      { script: short, args: ['a'] },
      { name: 'review', args: { long } },
    ]) {
      expect(denialOf(await run(input))).toMatch('over 20 characters');
    }
    write(LEDGER, OPEN);
    expect(await run({ script: long })).toBeUndefined();
  });

  test('follows its setting, and a stale ledger does not satisfy it', async () => {
    const { hook, write } = createHookRig('guards: { spawnChars: 10 }');
    const spawn = (length: number) => hook('pre-tool', call('Agent', { prompt: 'x'.repeat(length), model: 'sonnet' }));
    write(LEDGER, '- [x] Old work', Date.now() - 60_000);
    await hook('session-start');
    expect(await spawn(10)).toBeUndefined();
    expect(denialOf(await spawn(11))).toMatch('over 10 characters');
    write(LEDGER, OPEN);
    expect(await spawn(11)).toBeUndefined();
  });
});

describe('Subagent model', () => {
  const spawn = (input: object, more = {}) => call('Agent', { prompt: 'Look.', ...input }, more);
  const onOpus = {
    hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput: { prompt: 'Look.', model: 'opus' } },
  };

  test('moves one that would inherit to Opus under a Fable or unknown lead only', async () => {
    const { hook } = createHookRig();
    const leads = [FABLE, {}, { model: 'claude-sonnet-5-6' }, { model: 'auto' }];
    const answers = await Promise.all(leads.map((lead) => hook('pre-tool', spawn({}, lead))));
    expect(answers).toEqual([onOpus, onOpus, undefined, undefined]);
  });

  test("respects a subagent's own definition", async () => {
    const { hook, write } = createHookRig();
    write('.claude/agents/a.md', '---\r\nname: reader\r\nmodel: haiku\r\n---\r\n');
    write('.claude/agents/b.md', '---\nname: judge\nmodel: "fable"\n---\n');
    expect(await hook('pre-tool', spawn({ subagent_type: 'reader' }, FABLE))).toBeUndefined();
    expect(denialOf(await hook('pre-tool', spawn({ subagent_type: 'judge' }, FABLE)))).toMatch('Set model to opus');
  });

  test('learns the lead from the proxy, and leaves it the subagents that it routes', async () => {
    const { hook, proxied } = createHookRig();
    await proxied('claude-code', 'lead', 'fable');
    expect(await hook('pre-tool', spawn({}))).toBeUndefined();
    expect(denialOf(await hook('pre-tool', spawn({ model: 'fable' }, { model: 'auto' })))).toMatch('Fable leads');
  });

  test('knows a model by any spelling', () => {
    const names = [
      'Fable',
      'claude-fable-5-2[1m]',
      'us.anthropic.claude-opus-5-6-v1:0',
      'claude-new-6',
      'deepseek-pro',
    ];
    expect(names.map(toModelClass)).toEqual(['fable', 'fable', 'opus', 'unknown', 'other']);
  });
});

test('Task denies one of the tasks that are made at once with no ledger', async () => {
  const { hook, command, state } = createHookRig();
  const create = (through = command) => through('PreToolUse', call('TaskCreate', { subject: 'a' }));
  expect(await Promise.all([create(hook), create(hook)])).toEqual([undefined, undefined]);
  const denials = (await Promise.all([create(), create(), create()])).filter(Boolean).map(denialOf);
  expect(denials).toEqual([expect.stringMatching(/task 3 with no ledger.*LEDGER\.md/)]);
  expect((await state()).guards).toEqual({ task: 1 });
});

describe('Close', () => {
  const edit = (by: string) => ({ type: 'mutation', files: ['a.js'], by, at: Date.now() });
  const check = (name: string, result: string, at = Date.now()) => ({
    type: 'evidence',
    name,
    kind: 'test',
    result,
    detail: 'ran',
    by: 'lead',
    at,
  });
  async function after(...events: object[]) {
    const place = createHookRig();
    await place.stored((store) => recordWork(store, place.cwd, events as WorkEvent[]));
    return place;
  }

  test("blocks a stop for the session's own unverified edits once, however many hooks run", async () => {
    const { hook, command, state } = await after(edit('lead'));
    const waiting = { background_tasks: [{ status: 'running', agent_type: 'general-purpose' }] };
    for (const fields of [{ session_id: 'other' }, { stop_hook_active: true }, waiting]) {
      expect(await hook('stop', fields)).toBeUndefined();
    }
    expect((await Promise.all([command('Stop'), command('Stop')])).filter(Boolean)).toEqual([
      {
        decision: 'block',
        reason: expect.stringContaining('no check has passed since a.js changed. Next: run the tests'),
      },
    ]);
    expect((await state()).guards).toEqual({ close: 1 });
  });

  test.each([
    [false, [true, false, false, false, false]],
    [true, [true, false, true, true, false]],
  ])('with closeEveryTurn: %s, the stops that are blocked are %j', async (closeEveryTurn, expected) => {
    const { command, stored, cwd } = createHookRig(JSON.stringify({ guards: { closeEveryTurn } }));
    await stored((store) => recordWork(store, cwd, [edit('lead')] as WorkEvent[]));
    // A turn's first stop and the one after its block, the next turn's, and then an agent's that does not say which.
    const blocked = [];
    for (const stop_hook_active of [false, true, false, undefined, undefined]) {
      blocked.push(Boolean(await command('stop', { stop_hook_active })));
    }
    expect(blocked).toEqual(expected);
  });

  test('a narrower pass does not make up for a failing suite', async () => {
    const { hook } = await after(edit('lead'), check('npm test', 'fail'), check('node --test a', 'pass'));
    expect((await hook('stop', {}, 'pi')).block).toMatch('npm test is failing');
  });

  test('a change on disk counts if the file is one that the lead edited', async () => {
    const { hook, write } = await after(edit('lead'), check('npm test', 'pass', Date.now() - 5000));
    await hook('session-start');
    write('theirs.js', '');
    expect(await hook('stop')).toBeUndefined();
    write('a.js', '');
    expect((await hook('stop')).reason).toMatch('since a.js changed');
  });

  test('knows an agent by its requests when they carry no session id', async () => {
    const { hook, proxied } = await after(edit('conv_1'));
    await proxied('gemini-cli', 'conv_1');
    expect((await hook('AfterAgent', {}, 'gemini')).decision).toBe('block');
  });

  test('blocks a stop for open items only in a ledger that this session touched', async () => {
    const { hook, write, cwd } = createHookRig();
    write(LEDGER, OPEN, Date.now() - 60_000);
    await Promise.all([hook('session-start'), hook('session-start', { session_id: 'other' })]);
    expect(await hook('stop')).toBeUndefined();
    write(LEDGER, OPEN);
    await hook('post-tool', call('Write', { file_path: join(cwd, LEDGER) }));
    expect(await hook('stop', { session_id: 'other' })).toBeUndefined();
    expect((await hook('stop')).reason).toMatch(/LEDGER.md has open items:\n- Add sign-in\nFinish each/);
  });
});

describe('a hook that fails says why, and blocks nothing', () => {
  const stop = '{"session_id":"lead"}';
  test.each([
    [['hook', 'stop'], '{"session_id": "secret', 'not a JSON object'],
    [['hook', 'pre-tool'], stop, 'no tool_name'],
    [['hook', 'halt'], stop, 'Use one of session-start'],
    [['hook', 'stop', '--host', 'vim'], stop, 'Use one of claude'],
    [['--config', 'missing.yaml', 'hook', 'stop', '--loud'], stop, '--loud'],
    [['hook', 'stop', '--config', 'missing.yaml'], stop, 'no such file'],
    [['hook', 'stop'], stop, 'LEDGER.md:1: [?] is not a mark'],
  ])('%j with %s', async (args, input, message) => {
    const { run, write, home } = createHookRig();
    write(LEDGER, '- [?] a');
    const result = await run(args, input);
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toContain('secret');
    expect(existsSync(join(home, 'tiergate.db'))).toBe(false);
  });
});
