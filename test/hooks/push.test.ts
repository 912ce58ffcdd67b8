import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { detectChecks } from '../../src/evidence/gate.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { scratchHome } from '../support/cli.ts';
import { createHookRig } from './support.ts';

vi.setConfig({ testTimeout: 60_000 });

test('git refuses a push until the gate passes', async () => {
  const { git, write, state, cwd, home, env } = createHookRig();
  const remote = scratchHome();
  git('init', '-q', '--bare', remote);
  write(
    '.git/hooks/pre-push',
    `#!/bin/sh\nexec "${process.execPath}" "${shippedPath('bin', 'tiergate.js')}" hook pre-push --host git "$@"\n`,
  );
  chmodSync(join(cwd, '.git/hooks/pre-push'), 0o755);
  write('.tiergate/loop.yaml', 'worker: claude\ngate: [\'test -z "$GIT_DIR"\', sh check.sh]');
  write('check.sh', 'exit 3');
  git('add', '.');
  git('commit', '-qm', 'Start');
  const variables = { ...env, HOME: home, TIERGATE_HOME: home, GIT_DIR: join(cwd, '.git') };
  const push = (ref: string) => spawnSync('git', ['push', remote, ref], { cwd, env: variables, encoding: 'utf8' });

  const refused = push('main');
  expect(refused).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/sh check.sh failed \(exit code 3\).*\n.*--no-verify/),
  });
  expect(refused.stderr).not.toMatch('differs');
  expect(git('ls-remote', remote)).toBe('');
  expect(await state()).toMatchObject({ guards: { push: 1 }, checks: [{ result: 'pass' }, { result: 'fail' }] });

  write('check.sh', 'exit 0');
  expect(push('main:topic')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('differs from what is pushed'),
  });
  expect((await state()).checks).toMatchObject([{ result: 'pass' }, { result: 'pass' }]);
  write('check.sh', 'exit 3');
  expect(push(':topic').status).toBe(0);
});

test.each([
  ['', 0, 'found no checks'],
  ['gate: [no-such-program]', 1, 'could not start'],
  ['gate: [', 1, 'loop.yaml, line 1'],
  ['gate: |\n  false\n  true', 1, 'failed (exit code 1)'],
  ['gate: false | tail', 1, 'failed (exit code 1)'],
])('with the gate %j', async (text, code, message) => {
  const { run, write } = createHookRig();
  write('.tiergate/loop.yaml', text);
  expect(await run(['hook', 'pre-push'], '')).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
});

test.each([
  [
    { 'package.json': '{"scripts":{"test":"vitest run","lint":"eslint ."}}', 'pnpm-lock.yaml': '' },
    ['pnpm run lint', 'pnpm test'],
  ],
  [{ 'package.json': '{"scripts":{"test":"echo Error: no test specified && exit 1","lint":"eslint --fix"}}' }, []],
  [{ 'Cargo.toml': '', 'go.mod': '', Makefile: 'test:\n' }, ['cargo test', 'go test ./...']],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]', 'uv.lock': '' }, ['uv run pytest']],
  [{ 'pyproject.toml': '', Makefile: 'test := 1\ncheck: all\n' }, ['make check']],
])('finds the checks of %j', (files, checks) => {
  const { write, cwd } = createHookRig();
  for (const [path, text] of Object.entries(files)) write(path, text);
  expect(detectChecks(cwd)).toEqual(checks);
});
