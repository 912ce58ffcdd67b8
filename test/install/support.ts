import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { expect } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';

/** A user's home with these files in it, and the command run as that user. */
export function createScratchUser(files: Record<string, string | Buffer> = {}, variables: Record<string, string> = {}) {
  const home = realpathSync(scratchHome());
  const at = (path: string) => join(home, path);
  const read = (path: string) => readFileSync(at(path), 'utf8');
  function write(path: string, text: string | Buffer, mode?: number) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), text, { mode });
  }
  for (const [path, text] of Object.entries(files)) write(path, text);
  const attempt = (words: string, env = {}, cwd = '') =>
    runCli(words.split(' '), { home, cwd: at(cwd), env: { TIERGATE_HOME: '', ...variables, ...env } });
  async function run(...args: Parameters<typeof attempt>) {
    const { code, stdout, stderr } = await attempt(...args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }
  /** Every path, with its mode and its bytes or target. */
  function snapshot() {
    const described = readdirSync(home, { recursive: true, encoding: 'utf8' }).map((path) => {
      const stats = lstatSync(at(path));
      const content = stats.isSymbolicLink()
        ? readlinkSync(at(path))
        : stats.isFile() && readFileSync(at(path), 'latin1');
      return [path, [stats.mode, content]];
    });
    return Object.fromEntries(described);
  }
  return { home, at, read, write, attempt, run, snapshot, json: (path: string) => parse(read(path)) };
}
