import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { callKeys, recordWork } from '../../src/evidence/journal.ts';
import { call, createHookRig, FAILED, PASSED } from './support.ts';

vi.setConfig({ testTimeout: 60_000 });

const npmTest = { command: 'npm test' };
const file = { file_path: 'calc.js' };
const patch = { command: '*** Begin Patch\n*** Update File: calc.js\n@@\n-a\n+b\n*** End Patch' };
const qwenShell = (output: string, code: number) =>
  `Command: npm test\nDirectory: (root)\nOutput: ${output}\nError: (none)\nExit Code: ${code}\nSignal: (none)\nProcess Group PGID: (none)`;
const geminiShell = (output: string) => ({
  tool_response: { llmContent: `<untrusted_context>\nOutput: ${output}\nProcess Group PGID: 73\n</untrusted_context>` },
});

/** An edit, a failing run and a passing one, in the shapes that each host sends. */
const TURNS = {
  claude: [
    call('Edit', file, { tool_response: { filePath: 'calc.js' } }),
    call('Bash', npmTest, { error: `Exit code 1\n${FAILED}`, is_interrupt: false }),
    call('Bash', npmTest, { tool_response: { stdout: PASSED, stderr: '', interrupted: false }, duration_ms: 900 }),
  ],
  codex: [
    call('apply_patch', patch, {
      tool_response:
        'Exit code: 0\nWall time: 0.2 seconds\nOutput:\nSuccess. Updated the following files:\nM calc.js\n',
    }),
    call('Bash', npmTest, { tool_response: FAILED }),
    call('Bash', npmTest, { tool_response: PASSED }),
  ],
  qwen: [
    call('edit', file, { tool_response: { llmContent: 'The file: calc.js has been updated.' } }),
    call('run_shell_command', npmTest, { error: qwenShell(FAILED, 1) }),
    call('run_shell_command', npmTest, { tool_response: { llmContent: qwenShell(PASSED, 0) } }),
  ],
  gemini: [
    call('replace', file, { tool_response: { llmContent: 'Successfully modified file: calc.js (1 replacements).' } }),
    call('run_shell_command', npmTest, geminiShell(`${FAILED}\nExit Code: 1`)),
    call('run_shell_command', npmTest, geminiShell(PASSED)),
  ],
  opencode: [
    call('edit', { filePath: 'calc.js' }, { output: 'Edit applied successfully.' }),
    call('bash', npmTest, { output: '(no output)', exit_code: 1 }),
    call('bash', npmTest, { output: PASSED, exit_code: 0 }),
  ],
  pi: [
    call('edit', { path: 'calc.js' }, { output: 'Successfully replaced 1 block(s) in calc.js.' }),
    call('bash', npmTest, { output: `${FAILED}\n\nCommand exited with code 1`, is_error: true }),
    call('bash', npmTest, { output: PASSED }),
  ],
};

test.each(Object.entries(TURNS))('records the edit and the checks of %s', async (host, [edit, failing, passing]) => {
  const { hook, command, state } = createHookRig();
  await hook('post-tool', edit, host);
  await hook('post-tool', failing, host);
  expect(await state()).toMatchObject({
    edits: [{ files: ['calc.js'], by: 'lead' }],
    checks: [{ name: 'npm test', result: 'fail' }],
  });
  await command('post-tool', passing, host);
  expect(await state()).toMatchObject({ verifiedGeneration: 1, checks: [{ result: 'pass' }] });
});

test('records a check that pi runs in PowerShell', async () => {
  const { hook, state } = createHookRig();
  const failing = { output: `${FAILED}\n\nCommand exited with code 1`, is_error: true };
  await hook('post-tool', call('powershell', npmTest, failing), 'pi');
  expect(await state()).toMatchObject({ checks: [{ name: 'npm test', result: 'fail' }] });
});

test('a rejected edit and a run that has not ended count for nothing', async () => {
  const { hook, state } = createHookRig();
  await Promise.all([
    hook(
      'AfterTool',
      call('replace', file, { tool_response: { llmContent: 'Could not find an exact match', error: {} } }),
      'gemini',
    ),
    hook('post-tool', call('Bash', npmTest, { tool_response: { stdout: '', backgroundTaskId: 'b1' } })),
    hook('post-tool', call('Bash', npmTest, { tool_response: { stdout: '✔ add (1ms)', interrupted: true } })),
    hook('post-tool', call('Bash', { command: 'npm run build' }, { tool_response: '' }), 'codex'),
  ]);
  expect(await state()).toMatchObject({ mutationGeneration: 0, verifiedGeneration: -1 });
});

test('a command is read from where it began', async () => {
  const { hook, state, write, cwd } = createHookRig();
  write('app/a.js', '');
  await hook('session-start');
  await hook(
    'post-tool',
    call('Bash', { command: 'cd app && echo 1 > a.js' }, { cwd: `${cwd}/app`, tool_response: { stdout: '' } }),
  );
  expect((await state()).edits).toMatchObject([{ files: ['app/a.js'] }]);
});

test('a call that the proxy also sees counts once', async () => {
  const { hook, state, stored, proxied, cwd } = createHookRig();
  await Promise.all([proxied('claude-code', 'lead'), proxied('gemini-cli', 'conv_1')]);
  await hook('post-tool', { ...TURNS.claude[0], tool_use_id: 'toolu_1' });
  expect((await state()).mutationGeneration).toBe(1);
  const keys = callKeys('lead', 'toolu_1', 'mutation0');
  await stored((store) => recordWork(store, cwd, [{ type: 'mutation', files: [], at: Date.now(), keys }]));
  await hook('post-tool', TURNS.gemini[0], 'gemini');
  expect((await state()).mutationGeneration).toBe(1);
});

test('a write that follows a quick check voids it, however late the hook starts', async () => {
  const { write, command, state } = createHookRig();
  await command('session-start');
  write('calc.js', 'written by the codemod');
  await sleep(200);
  const result = { tool_response: { stdout: PASSED }, duration_ms: 20 };
  await command('post-tool', call('Bash', { command: 'npm test && node codemod.js' }, result));
  expect((await state()).checks).toMatchObject([{ result: 'unknown', detail: expect.stringContaining('calc.js') }]);
});
