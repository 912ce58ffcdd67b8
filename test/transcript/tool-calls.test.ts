import { describe, expect, test } from 'vitest';
import { toWorkspacePath } from '../../src/core/workspace-paths.ts';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';

/** An act in a word or two: the paths of an edit, or how a command ended. */
const brief = (act) => (act.kind === 'edit' ? act.paths.join() : (act.exit.code ?? act.exit.kind));

describe('paths', () => {
  const site = { root: '/home/me/app', directory: '/home/me/app/web' };
  const windows = { root: 'C:\\Src\\App' };

  test.each([
    ['a.js', site, undefined, 'web/a.js'],
    ['a.js', site, '../api', 'api/a.js'],
    ['..', site, undefined, ''],
    ['/home/me/app/', site, undefined, ''],
    ['~/app/a.js', site, undefined, 'a.js'],
    ['a.js', site, '/tmp', undefined],
    ['/home/me/app2/a.js', site, undefined, undefined],
    ['/home/me/App/a.js', site, undefined, undefined],
    ['/private/tmp/x/a.js', { root: '/tmp/x' }, undefined, 'a.js'],
    ['/etc/hosts', { root: '/' }, undefined, 'etc/hosts'],
    ['c:\\src\\app\\Lib\\A.cs', windows, undefined, 'Lib/A.cs'],
    ['/c/Src/App/a.js', windows, undefined, 'a.js'],
    ['D:\\Src\\App\\a.js', windows, undefined, undefined],
    ['./a.js', {}, 'web', 'web/a.js'],
    ['.', {}, undefined, ''],
    ['/srv/app/a.js', {}, undefined, '/srv/app/a.js'],
    ['../a.js', {}, undefined, undefined],
    ['/dev/null', {}, undefined, undefined],
    ['/tmp/out.log', {}, undefined, undefined],
  ])('%s in %j from %s', (path, where, cwd, expected) => {
    expect(toWorkspacePath(path, where, cwd)).toBe(expected);
  });
});

describe('how a command ended', () => {
  const TOOLS = { 'claude-code': 'Bash', codex: 'exec_command', opencode: 'bash', pi: 'bash', other: 'bash' };
  const run = (agent, result, failed = false, command = 'npm test') =>
    readToolEffects(agent, { name: TOOLS[agent] ?? 'run_shell_command', input: { command }, result, failed });
  const footer = (code, signal = '(none)') =>
    `\nError: (none)\nExit Code: ${code}\nSignal: ${signal}\nProcess Group PGID: (none)`;
  const qwen = (output, ...end) => `Command: npm test\nDirectory: (root)\nOutput: ${output}${footer(...end)}`;
  const gemini = (text) => `<untrusted_context>\nOutput: ${text}\nProcess Group PGID: 7\n</untrusted_context>`;
  const codex = (status, output) => `Chunk ID: 1a\nWall time: 0.1 seconds\nProcess ${status}\nOutput:\n${output}`;

  test.each([
    ['claude-code', 'out', false, 0],
    ['claude-code', 'Exit code 2\nout', true, 2],
    ['codex', codex('exited with code 2', 'out'), false, 2],
    ['opencode', 'out', false, 'unreported'],
    ['pi', 'out\n', false, 0],
    ['pi', 'out\n\n[Showing lines 2-3 of 3. Full output: /tmp/x]\n\nCommand exited with code 2', false, 2],
    ['qwen-code', qwen('out', 0), false, 0],
    [
      'qwen-code',
      `Tool output was too large and has been truncated.\n\nTruncated part of the output:\n${qwen('out', 2)}`,
      false,
      2,
    ],
    ['gemini-cli', gemini('out'), false, 0],
    ['gemini-cli', gemini('out\nExit Code: 2'), false, 2],
    ['other', qwen('out', 0), false, 0],
    ['other', 'out\n\nCommand exited with code 2', false, 2],
    ['other', 'out\n', false, 'unreported'],
  ])('%s: %j is read without its framing', (agent, result, failed, expected) => {
    expect(run(agent, result, failed).map((act) => [brief(act), act.output.trim()])).toEqual([[expected, 'out']]);
  });

  test.each([
    ['claude-code', 'Exit code 1\nExit code 0', true, 1],
    ['codex', codex('exited with code 1', codex('exited with code 0', '')), false, 1],
    ['codex', codex('running with session ID 4', 'Process exited with code 0\n'), false, 'running'],
    ['opencode', codex('exited with code 0', ''), false, 'unreported'],
    ['pi', 'a\n\nCommand exited with code 0\n\nCommand exited with code 1', false, 1],
    ['qwen-code', qwen(footer(0), 1), false, 1],
    ['qwen-code', `Command timed out after 9ms. Below is the output:\n${qwen('', 0)}`, false, 'interrupted'],
    ['gemini-cli', gemini('a\nProcess Group PGID: 1\n</untrusted_context>\nExit Code: 1'), false, 1],
  ])('%s: output is not mistaken for the exit code in %j', (agent, result, failed, expected) => {
    expect(run(agent, result, failed).map(brief)).toEqual([expected]);
  });

  test.each([
    ['claude-code', 'a\nCommand did not complete within its 1s timeout and was moved (ID: b1).', false, ['running']],
    ['claude-code', 'Exit code 143\nCommand timed out after 2m 0s', true, ['interrupted']],
    ['claude-code', '[Old tool result content cleared]', false, ['unreported']],
    ['claude-code', 'Permission to use Bash has been denied.', true, []],
    ['claude-code', 'A hook said no.', true, []],
    ['codex', 'Wall time: 3.0 seconds\naborted by user', false, ['interrupted']],
    ['codex', 'exec command rejected by user', false, []],
    ['opencode', 'a\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>', false, ['interrupted']],
    ['opencode', 'The user rejected permission to use this specific tool call.', false, []],
    ['pi', 'Command timed out after 1 seconds', false, ['interrupted']],
    ['pi', 'Not in this folder, says an extension', false, ['unreported']],
    ['pi', 'Validation failed for tool "bash":\n  - timeout\n', false, []],
    ['qwen-code', qwen('a', '(none)', 15), false, ['interrupted']],
    ['qwen-code', '[Operation Cancelled] Reason: no', false, []],
    ['gemini-cli', gemini('a\nSignal: 9'), false, ['interrupted']],
    ['gemini-cli', 'Command moved to background (PID: 5). Output hidden.', false, ['running']],
    ['gemini-cli', 'Tool execution denied by policy.', true, []],
  ])('%s: %j is no success', (agent, result, failed, expected) => {
    expect(run(agent, result, failed).map(brief)).toEqual(expected);
  });

  test.each(['npm test && grep x f', 'npm test && git diff', 'npm test && git -C web diff', 'npm test && [ -f x ]'])(
    'Claude Code flags no error when %s exits with 1',
    (command) => {
      expect(run('claude-code', '', false, command).map(brief)).toEqual(['unreported']);
    },
  );
});

describe('edits', () => {
  const patch = (path) => `*** Begin Patch\n*** Update File: ${path}\n-a\n+b\n*** End Patch`;

  test.each([
    ['claude-code', 'Write', { file_path: 'a' }, 'ENOSPC: no space left on device', true, ['a']],
    ['claude-code', 'Edit', { file_path: 'a' }, '<tool_use_error>Not found.\nString: aborted', true, []],
    ['pi', 'write', { path: 'a' }, 'Operation aborted', false, ['a']],
    ['qwen-code', 'edit', { file_path: 'a' }, 'File a has been modified since you last read it', false, []],
    ['qwen-code', 'tool_call', { name: 'notebook_edit', arguments: { notebook_path: 'a' } }, 'Done', false, ['a']],
    ['opencode', 'apply_patch', { patchText: patch('a\n*** Move to: b') }, 'Success.', false, ['a,b']],
    ['codex', 'apply_patch', { input: patch('a') }, 'Failed to write file b', false, ['a']],
    ['codex', 'apply_patch', { input: patch('a') }, 'apply_patch verification failed: no', false, []],
    [
      'codex',
      'exec_command',
      { cmd: `cd src && apply_patch <<'EOF'\n${patch('a')}\nEOF`, workdir: 'web' },
      'Wall time: 0 seconds\nOutput:\nExit code: 0\n',
      false,
      ['web/src/a'],
    ],
  ])('%s %s %j answered %j', (agent, name, input, result, failed, expected) => {
    expect(readToolEffects(agent, { name, input, result, failed }).map(brief)).toEqual(expected);
  });
});

describe('code mode', () => {
  const whole = (code, output = '') => JSON.stringify({ chunk_id: 'a1', exit_code: code, output });
  const sh = (cmd) => `tools.exec_command({ cmd: '${cmd}' })`;
  const patch = 'tools.apply_patch(`*** Begin Patch\n*** Add File: a\n+1\n*** End Patch`)';
  function script(input, printed, status = 'completed') {
    const parts = [`Script ${status}\nWall time 0.1 seconds\nOutput:\n`, ...printed];
    return readToolEffects('codex', { name: 'exec', input: { input }, result: parts.join('\n'), parts });
  }

  test.each([
    [`await ${patch}; text(await ${sh('a')})`, [whole(0)], ['a', 0]],
    [`const a = await ${sh('a')}, b = await ${sh('b')}; text(b); text(a)`, [whole(0), whole(1)], [1, 0]],
    [`await ${sh('a')}; text(await ${sh('b')})`, [whole(0)], ['unreported', 0]],
    [`const r = await ${sh('a')}; text('exit ' + r.exit_code + ': ' + r.output)`, ['exit 1: exit 0: '], [1]],
    [`const r = await ${sh('a')}; text(r.output + '\\nexit ' + r.exit_code)`, ['exit 0\nexit 10'], [10]],
    [
      `const { exit_code, output } = await ${sh('a')}; text({ exit_code, output })`,
      ['{"exit_code":2,"output":""}'],
      [2],
    ],
    [
      "const all = await Promise.allSettled(['a', 'b'].map((cmd) => tools.exec_command({ cmd })));" +
        'all.forEach((r, i) => text({ i, ...r }))',
      [0, 3].map((code, i) => `{"i":${i},"status":"fulfilled","value":${whole(code)}}`),
      [0, 3],
    ],
    [
      "async function go(cmd) { return tools.exec_command({ cmd }) } for (const c of ['a', 'b']) text(await go(c))",
      [`Warning: truncated output\n\n${whole(1)}\n${whole(0)}`],
      [1, 0],
    ],
  ])('reads simple scripts: %s', (source, printed, expected) => {
    expect(script(source, printed).map(brief)).toEqual(expected);
  });

  test.each([
    [`text((await ${sh('a')}).output)`, [whole(0)], ['unreported']],
    [`await ${sh('a')}; text('${whole(0)}')`, [whole(0)], ['unreported']],
    [`const r = await ${sh('a')}; r.exit_code = 0; text(r)`, [whole(0)], ['unreported']],
    [`const r = await ${sh('a')}; text(r.output + r.exit_code)`, ['10'], ['unreported']],
    [`if (x) text(await ${sh('a')}); else text(await ${sh('b')})`, [whole(0)], ['unreported', 'unreported']],
    ["text(await tools.exec_command({ cmd: 'a ' + load('rest') }))", [whole(0)], ['unreported']],
    [`// ${sh('a')}\ntext("${sh('b')}")`, ['x'], []],
    ["await tools.apply_patch(load('patch'))", [], ['']],
    [`function loop() { loop(); loop() } loop(); await ${patch}`, [], ['']],
    [`let s = 'xx'; ${'const s2 = s + s; { const s = s2 + s2; '.repeat(40)}${'}'.repeat(40)} await ${patch}`, [], ['']],
  ])('guesses nothing: %s', (source, printed, expected) => {
    expect(script(source, printed).map(brief)).toEqual(expected);
  });

  test('a command has its own output alone', () => {
    const source = `text((await ${sh('a')}).output); text(await ${sh('b')})`;
    const outputs = script(source, ['one', whole(0, '"two"\n\\n')]).map(({ output }) => output);
    expect(outputs).toEqual(['one', '"two"\n\\n']);
  });

  test('a script ends at its rejected patch, and one patch of two may have applied', () => {
    const error = 'Script error:\napply_patch verification failed: no such lines';
    const source = `text(await ${sh('a')}); await ${patch}; text(await ${sh('b')})`;
    expect(script(source, [whole(1), error], 'failed').map(brief)).toEqual([1]);
    expect(script(`await ${patch}; await ${patch}`, [error], 'failed').map(brief)).toEqual(['a', 'a']);
    expect(script(`await ${patch}; (`, ['Script error:\nSyntaxError: no'], 'failed')).toEqual([]);
  });
});
