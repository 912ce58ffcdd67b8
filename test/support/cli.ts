// Runs the built command (`npm run build`) as a user would, with a scratch home and none of this shell's variables.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';

/** A folder that is removed when the test ends, holding `settings` as its tiergate.yaml if they are given. */
export function scratchHome(settings?: string): string {
  const home = mkdtempSync(join(tmpdir(), 'tiergate-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  if (settings !== undefined) writeFileSync(join(home, 'tiergate.yaml'), settings);
  return home;
}

export interface CliOptions {
  home?: string;
  env?: Record<string, string>;
  input?: string | Buffer;
  cwd?: string;
}

/** Starts the command. It is killed when the test ends, if it still runs. */
export function spawnCli(args: string[], { home = scratchHome(), env, input = '', cwd }: CliOptions = {}) {
  const child = spawn(process.execPath, [shippedPath('bin', 'tiergate.js'), ...args], {
    cwd: cwd ?? tmpdir(),
    env: { HOME: home, TIERGATE_HOME: home, TMUX_TMPDIR: home, SystemRoot: process.env.SystemRoot, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const exited = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (code) => resolve({ code, ...output })),
  );
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, home, output, exited };
}

export function runCli(args: string[], options?: CliOptions) {
  return spawnCli(args, options).exited;
}

/** Starts `serve` on a free port and waits until it listens. */
export async function serveCli(options?: CliOptions) {
  const running = spawnCli(['serve', '0'], options);
  const url = await new Promise<string>((resolve, reject) => {
    running.child.stdout.on('data', () => {
      const found = /listening on (\S+)\n/.exec(running.output.stdout)?.[1];
      if (found) resolve(found);
    });
    running.exited.then(({ stderr }) => reject(new Error(`serve ended early: ${stderr}`)));
  });
  return { ...running, url };
}
