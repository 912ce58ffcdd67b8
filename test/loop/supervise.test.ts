import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { singleQuote } from '../../src/lib/shell-quote.ts';
import { supervise } from '../../src/loop/sandbox/supervise.ts';
import { scratchHome } from '../support/cli.ts';

/** A zombie has ended too, though nobody may ever collect it. */
function isAlive(pid) {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
}

function start(command, { timeoutMs = 30_000 } = {}) {
  const cwd = scratchHome();
  const stopping = new AbortController();
  const env = { PATH: process.env.PATH };
  const ran = supervise({ command, cwd, env, timeoutMs, mark: 'test', signal: stopping.signal });
  const pids = () => readFileSync(join(cwd, 'pids'), 'utf8').trim().split('\n').map(Number);
  async function started(count) {
    await vi.waitFor(() => expect(pids()).toHaveLength(count), { timeout: 20_000 });
    const all = pids();
    onTestFinished(() => all.filter(isAlive).forEach((pid) => void process.kill(pid, 'SIGKILL')));
    return all;
  }
  return { ran, started, stop: () => stopping.abort() };
}

it('gives a command its input in a form that can be opened by name', async () => {
  const job = { command: 'cat /dev/stdin', input: 'The order', cwd: scratchHome(), env: { PATH: process.env.PATH } };
  const ran = await supervise({ ...job, timeoutMs: 30_000, mark: 'test', signal: new AbortController().signal });
  expect(ran).toMatchObject({ code: 0, stdout: 'The order' });
});

const sleeper = (first = '') => `/bin/sh -c ${singleQuote(`${first} echo $$ >> pids; exec /bin/sleep 100`)}`;
const DEAF = "trap '' TERM;";
const OFFSPRING = [
  `${sleeper()} &`,
  `setsid ${sleeper()} &`,
  `${sleeper(DEAF)} &`,
  `env -i ${sleeper()} &`,
  `setsid env -i ${sleeper(DEAF)} &`,
  // These lose their parents at once.
  `(setsid ${sleeper(DEAF)} </dev/null >/dev/null 2>&1 &);`,
  `(env -i ${sleeper()} &);`,
  `(setsid env -i ${sleeper()} &);`,
];

describe.runIf(process.platform === 'linux')('supervise', () => {
  it('ends a hung command whole, however its offspring hide', async () => {
    const { ran, started } = start(`${OFFSPRING.join(' ')} echo hanging; wait`, { timeoutMs: 5000 });
    const pids = await started(OFFSPRING.length);
    expect(await ran).toMatchObject({ code: null, timedOut: true, output: 'hanging\n' });
    expect(pids.map(isAlive)).toEqual(pids.map(() => false));
  });

  it('ends it whole on an interrupt, and leaves another job alone', async () => {
    const other = start(sleeper());
    const { ran, started, stop } = start(`${OFFSPRING.join(' ')} wait`);
    const [pids, [bystander]] = [await started(OFFSPRING.length), await other.started(1)];
    stop();
    await expect(ran).rejects.toMatchObject({ failure: 'interrupted' });
    expect(pids.filter(isAlive)).toEqual([]);
    expect(isAlive(bystander)).toBe(true);
    other.stop();
    await expect(other.ran).rejects.toThrow('Interrupted');
  });

  it('ends what a finished command left behind, and keeps its exit code', async () => {
    const { ran, started } = start(`(setsid ${sleeper()} &); until [ -s pids ]; do sleep 0.01; done; exit 3`);
    const pids = await started(1);
    expect(await ran).toMatchObject({ code: 3, timedOut: false });
    expect(pids.filter(isAlive)).toEqual([]);
  });

  it('keeps only the two ends of endless output', async () => {
    const { output, stdout, timedOut } = await start('echo first; yes & yes no >&2', { timeoutMs: 2000 }).ran;
    expect(timedOut).toBe(true);
    expect(stdout).toMatch(/^first\ny\n.*\n\[\.\.\.\]\n/s);
    expect(Math.max(output.length, stdout.length)).toBeLessThan(65_000);
  });

  it('ends the daemon of a program that is started without a shell', async () => {
    const { ran, started, stop } = start(['/bin/sh', '-c', `(setsid ${sleeper()} &); sleep 100`]);
    const pids = await started(1);
    stop();
    await expect(ran).rejects.toThrow('Interrupted');
    expect(pids.filter(isAlive)).toEqual([]);
  });

  it('names a program that cannot start', async () => {
    await expect(start(['no-such-program']).ran).rejects.toThrow('there is no such command');
  });
});
