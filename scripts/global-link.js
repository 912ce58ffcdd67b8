// For `npm install -g GIT_URL`, npm 10 and 11 run a second install inside a temporary clone, and that one is global too.
// It puts a link to the clone where the first is still unpacking the dependencies. The clone is then deleted, and npm
// reports success for a command that is not there.
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const TEMPORARY_CLONE = /[\\/]_cacache[\\/]tmp[\\/]git-clone\w+$/;
const RECURSIVE = { recursive: true, force: true, maxRetries: 5 };

/** Puts a folder in place of that link, and returns its path. A link to a permanent clone, as `npm link` makes, stays. */
export function undoStrayLink() {
  const here = realpathSync('.');
  const prefix = process.env.npm_config_global_prefix;
  if (!prefix || !TEMPORARY_CLONE.test(here)) return undefined;
  const path = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'tiergate');
  if (!existsSync(path) || !lstatSync(path).isSymbolicLink() || realpathSync(path) !== here) return undefined;
  unlinkSync(path);
  mkdirSync(path, { recursive: true });
  rmSync('node_modules', RECURSIVE);
  return path;
}

/** Replaces the half-unpacked dependencies in that folder with the clone's. npm then unpacks the package beside them. */
export function copyDependencies(folder) {
  rmSync(join(folder, 'node_modules'), RECURSIVE);
  for (const [path, { dev }] of Object.entries(JSON.parse(readFileSync('package-lock.json', 'utf8')).packages)) {
    if (path && !dev && existsSync(path)) cpSync(path, join(folder, path), { recursive: true, verbatimSymlinks: true });
  }
}
