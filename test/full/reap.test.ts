// On a tmux server that each test starts. The teammates are stand-ins with Claude Code's name and arguments.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';
import { clockAt } from '../support/clock.ts';

const HOUR_MS = 3_600_000;
/** It leaves a file that is named after its window once it runs. */
const STAND_IN = `require('node:fs').writeFileSync(\`\${__dirname}/started-\${process.env.WINDOW}\`, '');
  setInterval(() => {}, 1000);`;
const flags = (name, session) => `--agent-id ${name}@team --agent-name ${name} --parent-session-id ${session}`;

function setUp() {
  const home = scratchHome();
  const env = { PATH: process.env.PATH ?? '', TMUX_TMPDIR: home };
  const tmux = (...args) =>
    execFileSync('tmux', ['-L', 'claude-swarm-1', '-f', '/dev/null', ...args], { env, encoding: 'utf8' }).trim();
  for (const name of ['claude', 'other']) writeFileSync(join(home, name), STAND_IN);
  tmux('new-session', '-d', '-n', 'first', 'sleep 600');
  onTestFinished(() => void tmux('kill-server'));
  const hook = (event, session, fields = {}, variables = env) => {
    const input = JSON.stringify({ session_id: session, cwd: home, ...fields });
    return runCli(['hook', event, '--host', 'claude'], { home, env: variables, input });
  };
  return {
    home,
    env,
    hook,
    claude: `${process.execPath} ${home}/claude`,
    async open(name, command) {
      tmux('new-window', '-d', '-n', name, '-e', `WINDOW=${name}`, command);
      await expect.poll(() => existsSync(join(home, `started-${name}`))).toBe(true);
    },
    listOpen: () => tmux('list-windows', '-F', '#{window_name}').split('\n').slice(1),
    /**
     * Records the end where the hook sees no pane, as when tmux is not on its PATH. `ps` gives only a rough age, so the
     * end is put well after the start of every pane, or else well before.
     */
    end: (session, fields?, at = Date.now() + HOUR_MS) =>
      hook('session-end', session, fields, { ...env, ...clockAt(at), TMUX_TMPDIR: scratchHome() }),
    async reap(args = [], variables = env) {
      const { code, stdout } = await runCli(['reap', '--json', ...args], { home, env: variables });
      return { code, actions: JSON.parse(stdout).panes.map(({ teammate, action }) => `${teammate} ${action}`) };
    },
  };
}

test('only the panes of teammates whose session has ended are closed', async () => {
  const { home, claude, open, listOpen, hook, end, reap } = setUp();
  await open('direct', `exec ${claude} ${flags('direct', 'ended')}`);
  await open('shell', `cd / && env A=1 ${claude} --agent-id=shell@team --parent-session-id=ended; true`);
  for (const name of ['live', 'cleared', 'resumed']) await open(name, `${claude} ${flags(name, name)}`);
  await open('stranger', `${process.execPath} ${home}/other ${flags('stranger', 'ended')}`);
  await open('quoting', `${process.execPath} ${home}/other claude ${flags('quoting', 'ended')}`);
  await open('shared', `sleep 600 & ${claude} ${flags('shared', 'ended')}; true`);
  await hook('session-start', 'live');
  // A second terminal opens the same session, and leaves it.
  await hook('session-start', 'live', { source: 'resume' });
  await end('live');
  await end('ended', { reason: 'prompt_input_exit' });
  await end('cleared', { reason: 'clear' });
  await end('resumed');
  await hook('session-start', 'resumed', { source: 'resume' });
  await end('earlier', {}, Date.now() - HOUR_MS);
  await open('later', `${claude} ${flags('later', 'earlier')}`);

  const kept = ['live', 'cleared', 'resumed', 'later'].map((name) => `${name}@team kept`);
  const before = listOpen();
  expect((await reap(['--dry-run'])).actions).toEqual(['direct@team would close', 'shell@team would close', ...kept]);
  expect(listOpen()).toEqual(before);
  expect(await reap()).toEqual({ code: 0, actions: ['direct@team closed', 'shell@team closed', ...kept] });
  expect(listOpen()).toEqual(['live', 'cleared', 'resumed', 'stranger', 'quoting', 'shared', 'later']);
});

test("the session-end hook closes that session's panes", async () => {
  const { claude, open, listOpen, hook } = setUp();
  for (const name of ['ending', 'live']) await open(name, `${claude} ${flags(name, name)}`);
  // A pane is kept until `ps` shows it to be older than the session's end, which takes a second or so.
  await vi.waitFor(async () => {
    expect(await hook('session-end', 'ending')).toMatchObject({ code: 0, stderr: '' });
    expect(listOpen()).toEqual(['live']);
  }, 60_000);
});

test('a pane that stays open is a failure', async () => {
  const { home, env, claude, open, end, reap } = setUp();
  await open('stuck', `${claude} ${flags('stuck', 'ended')}`);
  await end('ended');
  const real = execFileSync('sh', ['-c', 'command -v tmux'], { encoding: 'utf8' }).trim();
  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin/tmux'), `#!/bin/sh\n[ "$3" = list-panes ] && exec ${real} "$@"\n`, { mode: 0o755 });
  const result = await reap([], { ...env, PATH: `${home}/bin:${env.PATH}` });
  expect(result).toEqual({ code: 1, actions: ['stuck@team failed'] });
});

test('with no tmux server there is nothing to do', async () => {
  expect(await runCli(['reap'])).toMatchObject({ code: 0, stdout: 'No tmux pane holds a teammate of Claude Code.\n' });
});
