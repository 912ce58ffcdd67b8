// The hooks of Grok and Antigravity, whose input is not in the common form.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call, createHookRig, LONG } from './support.ts';

describe('Grok', () => {
  // A session's id, and the group that Grok 1.0.41 sent with its requests.
  const SESSION = '01a2d561-b113-7a03-abce-19a938978bda';
  const GROUP = 'f68d2ce8-7771-583d-95a7-3b1107be7d75';
  const common = { hookEventName: 'post_tool_use', session_id: SESSION };
  const edit = (more = {}) =>
    call('write', { file_path: 'a.js' }, { ...common, tool_response: { EditsApplied: {} }, ...more });
  const stop = (more = {}) => ({ ...common, hook_event_name: 'Stop', reason: 'end_turn', ...more });

  test("records work under the conversation of its requests, also a subagent's", async () => {
    const { hook, state, write, cwd } = createHookRig();
    write(`sessions/${SESSION}/subagents/child/meta.json`, '{}');
    const transcript_path = join(cwd, 'sessions/child/updates.jsonl');
    await hook('post-tool', edit({ tool_response: { NoMatchesFound: {} } }), 'grok');
    expect((await state()).edits).toEqual([]);
    await hook('post-tool', edit({ session_id: 'child', subagentType: 'plan', transcript_path }), 'grok');
    expect((await state()).edits).toMatchObject([{ by: GROUP, subagent: 'child', files: ['a.js'] }]);
  });

  test('reads an input and a result that were truncated', async () => {
    const { hook, state } = createHookRig();
    const cut = (value) => `${JSON.stringify(value).slice(0, -8)} [truncated]`;
    const tool_input = cut({ file_path: 'big.js', content: LONG });
    await hook('post-tool', edit({ tool_input, tool_response: cut({ EditsApplied: { new_string: LONG } }) }), 'grok');
    const tool_response = cut({ output_for_prompt: `exit: 1\n${LONG}` });
    await hook(
      'post-tool',
      call('run_terminal_command', { command: 'npm test' }, { ...common, tool_response }),
      'grok',
    );
    expect(await state()).toMatchObject({ edits: [{ files: ['big.js'] }], checks: [{ result: 'fail' }] });
  });

  test('blocks only the end of a turn, and denies a long delegation', async () => {
    const { hook } = createHookRig();
    await hook('post-tool', edit(), 'grok');
    const waiting = { backgroundTasks: [{ status: 'running', agentType: 'explore' }] };
    for (const more of [{ reason: 'shutdown' }, { stopHookActive: true }, waiting]) {
      expect(await hook('stop', stop(more), 'grok')).toBeUndefined();
    }
    expect(await hook('stop', stop(), 'grok')).toMatchObject({ decision: 'block' });
    const delegations = [
      call('spawn_subagent', { prompt: LONG }, common),
      call('workflow', { source: { script: LONG } }, common),
    ];
    for (const fields of delegations)
      expect(await hook('pre-tool', fields, 'grok')).toMatchObject({ decision: 'deny' });
  });

  test("Claude Code's hooks do nothing when Grok runs them", async () => {
    const { hook, state } = createHookRig();
    const before = await state();
    expect(await hook('session-start', common, 'claude')).toBeUndefined();
    expect(await state()).toEqual(before);
  });
});

describe('Antigravity', () => {
  function createRig() {
    const rig = createHookRig();
    const other = createHookRig().cwd;
    const after = (name, args, error = '') => {
      const fields = { conversationId: 'c', workspacePaths: [other, rig.cwd], toolCall: name && { name, args }, error };
      return rig.hook('post-tool', { ...fields, session_id: undefined, cwd: undefined }, 'antigravity');
    };
    return { ...rig, after };
  }

  test('records an edit in the workspace that holds the file, and says nothing', async () => {
    const { after, state, cwd } = createRig();
    await after('write_to_file', { TargetFile: join(cwd, 'no.js') }, 'the user denied it');
    await after(undefined, {});
    expect(await after('replace_file_content', { TargetFile: join(cwd, 'a.js') })).toBeUndefined();
    expect((await state()).edits).toMatchObject([{ by: 'c', files: ['a.js'] }]);
  });

  test('records a failed check, and never a pass', async () => {
    const { after, state, cwd } = createRig();
    await after('run_command', { CommandLine: 'npm test', Cwd: cwd }, 'exit status 1');
    await after('run_command', { CommandLine: 'npm test', Cwd: cwd });
    expect((await state()).checks).toMatchObject([{ name: 'npm test', result: 'fail' }]);
  });
});
