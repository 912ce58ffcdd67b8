// The temporary folders of a run, and the frame around a program that removes them.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getErrorMessage } from '../../src/lib/errors.ts';
import { SOURCE_FILES } from './script.ts';

// Every folder and every server leaves a listener for the exit.
process.setMaxListeners(0);

export function scratchFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tiergate-bench-')));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** A small git repository with one commit. */
export function scratchWorkspace(): string {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'src'));
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts: { test: 'vitest run' } }));
  for (let part = 0; part < SOURCE_FILES; part++) writeFileSync(join(cwd, `src/part${part}.js`), 'const limit = 0;\n');
  const git = (...args: string[]) => execFileSync('git', args, { cwd, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  git('init');
  git('add', '.');
  git('-c', 'user.name=bench', '-c', 'user.email=bench@example.com', 'commit', '-m', 'Start');
  return cwd;
}

/** Exits with 0 if `main` says that all went well. */
export async function runProgram(main: () => Promise<boolean>): Promise<never> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
  const well = await main().catch((error) => console.error(getErrorMessage(error)));
  await new Promise((flushed) => process.stdout.write('', flushed));
  process.exit(well ? 0 : 1);
}
