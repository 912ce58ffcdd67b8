// A user with a scratch HOME, a settings file and none of the caller's variables.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Json } from '../../test/support/simulator-types.ts';
import { scratchFolder } from '../overhead/scratch.ts';
import { homeAt, TIERGATE_BIN } from '../overhead/servers.ts';

/** The made-up usage would soon reach the default cap. */
export const NO_CAP = { TIERGATE_DAILY_USD: '1000000' };

export function createUser(options: { cwd?: string; settings?: object; env?: Record<string, string> } = {}) {
  const home = scratchFolder();
  const { cwd = home, settings = { routing: { profile: 'balanced' } } } = options;
  const folder = join(home, '.tiergate');
  mkdirSync(folder, { mode: 0o700 });
  writeFileSync(join(folder, 'tiergate.yaml'), JSON.stringify(settings));
  const env = { ...homeAt(home), PATH: process.env.PATH ?? '', TIERGATE_HOME: folder, ...NO_CAP, ...options.env };
  const start = (args: string[]) => spawn(process.execPath, [TIERGATE_BIN, ...args], { cwd, env });

  /** Returns the command's output, and throws unless it exits with `code`. */
  async function run(args: string[], { input = '', code = 0 } = {}): Promise<string> {
    const child = start(args);
    child.stdin.on('error', () => {}).end(input);
    const [stdout, stderr, [exit]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    if (exit !== code) throw new Error(`${args[0]} exited with ${exit}: ${(stderr || stdout).slice(-400)}`);
    return stdout;
  }
  const json = async (args: string[], options?: Parameters<typeof run>[1]): Promise<Json> =>
    JSON.parse(await run([...args, '--json'], options));
  return { home, cwd, env, start, run, json };
}

export type User = ReturnType<typeof createUser>;
