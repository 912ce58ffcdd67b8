import { describe, expect, test } from 'vitest';
import { reduce } from '../../src/evidence/reduce.ts';
import { loadRunners } from '../../src/evidence/shell/read.ts';
import { failures, NO_WORK } from '../../src/evidence/state.ts';
import { readTraffic } from '../../src/evidence/traffic.ts';
import { assistant, call, HEADERS, note, system, user } from '../transcript/fixtures.ts';
import { hasPassed } from './shell-support.ts';

const runners = await loadRunners([]);
const NOW = 2000;
const PASSED = 'ℹ tests 2\nℹ suites 0\nℹ pass 2\nℹ fail 0\nℹ cancelled 0\nℹ skipped 0\nℹ todo 0\nℹ duration_ms 9\n';
const FAILED = PASSED.replace('pass 2', 'pass 1').replace('fail 0', 'fail 1');

function events(agent, steps, more = {}) {
  const site = { root: '/srv/app', directory: '/srv/app' };
  const traffic = { from: 0, headers: HEADERS[agent], conversation: 'c', site, startedAt: 1000, now: NOW };
  return readTraffic(runners, { ...traffic, messages: [user('Fix it.'), ...steps.flat()], ...more }).events;
}

/** The state after the history has arrived a step at a time. Reading it whole must give the same events. */
function stateAfter(agent, steps) {
  const arrived = steps.flatMap((_, index) =>
    events(agent, steps.slice(0, index + 1), { from: 1 + steps.slice(0, index).flat().length }),
  );
  const keys = arrived.map((event) => event.keys[0]);
  expect(events(agent, steps).map((event) => event.keys[0])).toEqual(keys);
  expect(new Set(keys).size).toBe(keys.length);
  return arrived.reduce(reduce, NO_WORK);
}

const passedSince = (agent, steps) => hasPassed(stateAfter(agent, steps));
const failing = (agent, steps) => failures(stateAfter(agent, steps)).map(({ name }) => name);

/** Several calls as one answer. */
const atOnce = (...calls) => [
  assistant(calls.flatMap(([{ content }]) => content)),
  user(...calls.flatMap(([, { content }]) => content).reverse()),
];

const edit = (file_path = '/srv/app/a.js') => call('Edit', { file_path });
const bash = (command, result = PASSED, options = {}) => call('Bash', { command }, result, options);
const exec = (name, input, status, output = '') =>
  call(name, input, `Chunk ID: 1a\nWall time: 1 seconds\nProcess ${status}\nOutput:\n${output}`);
const qwen = (command, code, output) =>
  call(
    'run_shell_command',
    { command },
    `Command: ${command}\nDirectory: (root)\nOutput: ${output}\nError: (none)\nExit Code: ${code}\nSignal: (none)\nProcess Group PGID: 1`,
  );
const PATCH = '*** Begin Patch\n*** Update File: a.js\n-a\n+b\n*** End Patch';

describe('a fix, a failing suite and a narrower pass', () => {
  test.each([
    [
      'claude',
      edit,
      (command, code, output) => bash(command, code ? `Exit code 1\n${output}` : output, { failed: code > 0 }),
    ],
    [
      'codex',
      () => exec('exec_command', { cmd: `apply_patch <<'EOF'\n${PATCH}\nEOF` }, 'exited with code 0'),
      (cmd, code, output) => exec('exec_command', { cmd }, `exited with code ${code}`, output),
    ],
    ['opencode', () => call('edit', { filePath: 'a.js' }), (command, _, output) => call('bash', { command }, output)],
    [
      'pi',
      () => call('edit', { path: 'a.js' }),
      (command, code, output) => call('bash', { command }, code ? `${output}\n\nCommand exited with code 1` : output),
    ],
    ['qwen', () => call('edit', { file_path: 'a.js' }), qwen],
    [
      'gemini',
      () => call('replace', { file_path: 'a.js' }),
      (command, code, output) =>
        call(
          'run_shell_command',
          { command },
          `Output: ${output}${code ? '\nExit Code: 1' : ''}\nProcess Group PGID: 7`,
        ),
    ],
    ['unknown', edit, qwen],
  ])('%s', (agent, change, run) => {
    const steps = [change(), run('npm test', 1, FAILED), run('node --test test/a.test.js', 0, PASSED)];
    expect(stateAfter(agent, steps).edits.map(({ files }) => files)).toEqual([['a.js']]);
    expect(failing(agent, steps)).toEqual(['npm test']);
    expect(passedSince(agent, [...steps, run('npm test', 0, PASSED)])).toBe(true);
  });
});

test('an unknown agent passes only by a stated code or a summary', () => {
  expect(passedSince('unknown', [edit(), bash('npm run build', 'done\n')])).toBe(false);
  expect(passedSince('claude', [edit(), bash('npm run build', 'done\n')])).toBe(true);
  expect(passedSince('unknown', [edit(), bash('npm test')])).toBe(true);
});

test('ledgers, plans and files elsewhere are not the work', () => {
  const paths = ['.tiergate/LEDGER.md', 'web/.workflow/LEDGER.md', '.claude/plans/p.md', '/srv/other/a.js'];
  expect(events('claude', [...paths.map(edit), bash('echo x >> .tiergate/LEDGER.md', '')])).toEqual([]);
});

describe('keys and times', () => {
  const withId = (id, [use, result]) => [
    assistant([{ ...use.content[0], id }]),
    user({ ...result.content[0], tool_use_id: id }),
  ];

  test('each part of a call has its key', () => {
    const step = withId('x', bash('sed -i s/a/b/ a.js && npm run build && npm test'));
    const found = events('claude', [step], { subagent: 's' });
    expect(found.flatMap(({ keys }) => keys)).toEqual(['c/x/mutation0', 'c/x/evidence0', 'c/x/evidence1']);
    expect(found[0]).toMatchObject({ at: NOW, by: 'c', subagent: 's' });
  });

  test('a repeated id is another call', () => {
    const steps = [edit(), bash('npm test'), edit()].map((step) => withId('call_0', step));
    expect(stateAfter('claude', steps)).toMatchObject({ mutationGeneration: 2, verifiedGeneration: 1 });
  });

  test('a check ran from the last request, and knows of the commands around it that may have written files', () => {
    const check = (...calls) => events('claude', [atOnce(...calls)]).find(({ type }) => type === 'evidence');
    const alone = { startedAt: 1000, ranFrom: 1000, writesBefore: undefined, writesAfter: undefined };
    expect(check(edit(), bash('npm test'), bash('git status'))).toMatchObject(alone);
    expect(check(bash('node gen.js'), bash('npm test'))).toMatchObject({ writesBefore: true, writesAfter: undefined });
    expect(check(bash('npm test'), bash('node gen.js'))).toMatchObject({ writesBefore: undefined, writesAfter: true });
  });

  test('of a history that is seen for the first time, only the end is read, and its passes prove nothing', () => {
    const old = Array.from({ length: 100 }, (_, n) => edit(`/srv/app/old${n}.js`));
    const steps = [...old, bash('npm test', FAILED), bash('npm test'), bash('node --test e2e', FAILED)];
    const seen = events('claude', steps, { startedAt: 0 });
    expect(seen.length).toBeLessThan(20);
    expect(seen.flatMap(({ result }) => result ?? [])).toEqual(['unknown', 'unknown', 'fail']);
  });

  test('old results are not read again', () => {
    const [use] = edit();
    const unreadable = Object.defineProperty({ role: 'user' }, 'content', { get: () => expect.unreachable() });
    const steps = [[use, unreadable], call('bash', { command: 'npm test' }, PASSED)];
    expect(events('pi', steps, { from: 4 })).toMatchObject([{ result: 'pass' }]);
  });
});

describe('calls of one answer', () => {
  const shell = (command) => call('bash', { command }, PASSED);
  const sed = 'sed -i s/a/b/ a.js';

  test('count in the order of the calls', () => {
    expect(passedSince('claude', [atOnce(bash(sed), bash('npm test'))])).toBe(true);
    expect(passedSince('claude', [atOnce(bash('npm test'), edit())])).toBe(false);
  });

  test('a check does not cover a command that may have run beside it', () => {
    expect(passedSince('pi', [atOnce(shell(sed), shell('npm test'))])).toBe(false);
    expect(passedSince('pi', [shell(sed), shell('npm test')])).toBe(true);
    expect(passedSince('pi', [atOnce(shell('ls'), shell(`${sed} && npm test`))])).toBe(true);
    expect(passedSince('pi', [atOnce(call('edit', { path: 'a.js' }), shell('npm test'))])).toBe(true);
  });
});

describe('a shell that keeps its directory', () => {
  const touch = () => bash('echo x > a.js', '');
  const written = (steps, more?) => events('claude', [...steps, touch()], more).at(-1).files;
  const moved = (to) => [system(`# Environment update\n - Primary working directory: ${to} (was /srv/app/x)`)];

  test.each([
    [[bash('cd web'), edit(), bash('ls && cd src')], 'web/src/a.js'],
    [[bash('cd web', 'Exit code 1', { failed: true })], 'a.js'],
    [[bash('(cd web && ls)')], 'a.js'],
    [[bash('cd web'), bash('cd /tmp', 'Shell cwd was reset to /srv/app')], 'a.js'],
    [[bash('cd "$(cat where)"'), moved('/srv/app/api'), edit()], 'api/a.js'],
    [[bash('cd web'), [assistant(), user('More.')], moved('/srv/app')], 'a.js'],
  ])('%#', (steps, file) => {
    expect(written(steps)).toEqual([file]);
    expect(written(steps, { from: steps.flat().length + 2 })).toEqual([file]);
  });

  test('but not in a subagent', () => {
    expect(written([bash('cd web')], { subagent: 's' })).toEqual(['a.js']);
  });
});

describe('late results', () => {
  const started = (command = 'npm run build') => bash(command, 'Command running in background with ID: b1. Wait.');
  const notification = (status, summary) =>
    `<task-notification>\n<task-id>b1</task-id>\n<status>${status}</status>\n<summary>Background command ${summary}</summary>\n</task-notification>`;
  const passed = notification('completed', '"Build" completed (exit code 0)');
  const reads = Array.from({ length: 9 }, () => call('Read', { file_path: 'a.js' }));

  test('a notification settles its run, however far back that began', () => {
    const steps = [edit(), started(), ...reads];
    expect(passedSince('claude', steps)).toBe(false);
    expect(passedSince('claude', [...steps, [system(passed)]])).toBe(true);
    expect(passedSince('claude', [...steps, [assistant(), user(note(`[SYSTEM NOTIFICATION]\n\n${passed}`))]])).toBe(
      true,
    );
    const failed = notification('failed', '"completed (exit code 0)" failed with exit code 2');
    expect(failing('claude', [...steps, [system(failed)]])).toEqual(['npm run build']);
  });

  test.each([
    ['an edit was made meanwhile', [edit(), [system(passed)]]],
    ['it was killed', [[system(notification('killed', '"Build" was stopped'))]]],
    ['a tool quotes it', [bash('cat log', passed)]],
    ['a person pastes it', [[assistant(), user(`What is this?\n${passed}`)]]],
    ['it is of another run', [[system(passed.replace('b1', 'b2'))]]],
  ])('it proves nothing if %s', (_, after) => {
    expect(passedSince('claude', [edit(), started(), ...after])).toBe(false);
  });

  test('a command that edits counts again when it ends', () => {
    const steps = [started('sleep 9; echo x > a.js'), bash('npm test')];
    expect(passedSince('claude', steps)).toBe(true);
    expect(passedSince('claude', [...steps, [system(passed)]])).toBe(false);
  });

  test('an output tool tells it too, and it counts once', () => {
    const output = (head) =>
      call('TaskOutput', { task_id: 'b1' }, `${head}\n<output>\n<exit_code>0</exit_code></output>`);
    expect(passedSince('claude', [edit(), started(), output('<status>running</status>')])).toBe(false);
    const ended = output('<status>completed</status>\n<exit_code>0</exit_code>');
    expect(passedSince('claude', [edit(), started(), ended, [system(passed)]])).toBe(true);
  });

  test('Grok', () => {
    const run = call(
      'run_terminal_command',
      { command: 'npm test' },
      '<task-id>t1</task-id>\n<status>running</status>',
    );
    const wait = (report) => call('get_command_or_subagent_output', {}, report);
    const one = (ending, output) =>
      `=== Task t1 ===\nDuration: 1s\n${ending}Output File: a\n\n=== Output ===\n${output}`;
    expect(passedSince('grok', [run, wait(one('Exit Code: 0\n', PASSED))])).toBe(true);
    expect(passedSince('grok', [run, wait(one('', `Duration: 1s\nExit Code: 0\n${PASSED}`))])).toBe(false);
    const several = '--- Task t0 [running] ---\nDuration: 1s\n\n--- Task t1 [failed] ---\nDuration: 1s\nExit Code: 1\n';
    const told = [assistant(), user(note('Background task "t1" completed (exit code: 1).'))];
    for (const end of [wait(several), told]) expect(failing('grok', [run, end])).toEqual(['npm test']);
  });

  test('Qwen Code and Gemini CLI', () => {
    const run = (result) => call('run_shell_command', { command: 'npm test', is_background: true }, result);
    const told =
      '<task-notification>\n<task-id>bg_1</task-id>\n<kind>shell</kind>\n<status>failed</status>\n' +
      '<result>exited with code 1</result>\n</task-notification>';
    expect(failing('qwen', [run('Background shell started.\nid: bg_1\n'), [assistant(), user(told)]])).toHaveLength(1);
    const listed = call('list_background_processes', {}, '- [PID 5] EXITED: `npm test` (Exit Code: 1)');
    expect(failing('gemini', [run('Command is running in background. PID: 5. Initial'), listed])).toHaveLength(1);
  });

  describe('Codex', () => {
    const patched = () => call('apply_patch', { input: PATCH }, 'Success.');
    const running = (cmd) => exec('exec_command', { cmd }, 'running with session ID 7');
    const poll = (status, output = '', chars = '') => exec('write_stdin', { session_id: 7, chars }, status, output);
    const parts = (status, ...printed) =>
      [`Script ${status}\nWall time 1 seconds\nOutput:\n`, ...printed].map((text) => ({ type: 'text', text }));
    const script = (input, ...result) => call('exec', { input }, parts(...result));
    const wait = (...result) => call('wait', { cell_id: '3' }, parts(...result));
    const whole = (fields) => JSON.stringify({ chunk_id: 'a1', ...fields, output: PASSED });
    const apply = `await tools.apply_patch(${JSON.stringify(PATCH)});`;
    const npmTest = "text(await tools.exec_command({ cmd: 'npm test' }));";

    test('the output of all polls is read together', () => {
      const polls = [poll('running with session ID 7', FAILED), poll('exited with code 0')];
      expect(failing('codex', [running('npm test | cat'), ...polls])).toEqual(['npm test']);
    });

    test('a program that was told to quit has not passed', () => {
      const steps = [patched(), running('npm run build')];
      expect(passedSince('codex', [...steps, poll('exited with code 0')])).toBe(true);
      expect(passedSince('codex', [...steps, poll('exited with code 0', '', '\u0003')])).toBe(false);
    });

    test('a script that pauses is read again when it ends', () => {
      const paused = (source) => [script(source, 'running with cell ID 3'), wait('running with cell ID 3')];
      const ended = () => wait('completed', whole({ exit_code: 0 }));
      expect(passedSince('codex', paused(apply + npmTest))).toBe(false);
      expect(passedSince('codex', [...paused(apply + npmTest), ended()])).toBe(true);
      expect(passedSince('codex', [...paused(npmTest + apply), ended()])).toBe(false);
      expect(passedSince('codex', [...paused(npmTest), patched(), ended()])).toBe(false);
    });

    test('a poll may pause too', () => {
      const steps = [
        script(apply + npmTest, 'completed', whole({ session_id: 7 })),
        ...reads,
        script('text(await tools.write_stdin({ session_id: 7 }))', 'running with cell ID 3'),
        wait('completed', whole({ exit_code: 0 })),
      ];
      expect(passedSince('codex', steps)).toBe(true);
    });

    test('commands that a script starts together may overlap', () => {
      const both = "['sed -i s/a/b/ a.js', 'npm test']";
      const result = ['completed', whole({ exit_code: 0 }), whole({ exit_code: 0 })];
      const inTurn = `for (const cmd of ${both}) text(await tools.exec_command({ cmd }))`;
      const together = `(await Promise.all(${both}.map((cmd) => tools.exec_command({ cmd })))).forEach(text)`;
      expect(passedSince('codex', [script(inTurn, ...result)])).toBe(true);
      expect(passedSince('codex', [script(together, ...result)])).toBe(false);
    });
  });
});
