// Copies of the user's checkout, in which goals and signals run.
import { cpSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { covers, isSecret } from '../files.ts';
import { git } from '../git.ts';
import { attempt } from './branches.ts';
import { inClone } from './clone.ts';
import { setUp } from './gate.ts';
import type { Loop } from './loop.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import { ownFiles } from './sandbox/visibility.ts';
import { cacheFolder, inScratch } from './scratch.ts';

/** Gives each path the state that it has in the checkout, except for secrets and tiergate's own settings and store. */
function copyPaths(loop: Loop, paths: string[], root: string): void {
  const own = ownFiles(loop.services.config);
  const filter = (path: string) => {
    const stat = lstatSync(path);
    const isPlain = stat.isFile() || stat.isDirectory() || stat.isSymbolicLink();
    return isPlain && !isSecret(relative(loop.workspace, path)) && !own.some((folder) => covers(folder, path));
  };
  // In order, so that a link which has given way to a folder is gone before anything is written below it.
  for (const path of paths.filter((each) => !isSecret(each)).sort()) {
    const [from, to] = [join(loop.workspace, path), join(root, path)];
    // What was below a folder that has given way to a link or a file went with that folder.
    const isBelowFolders = path.split('/').every((_, depth, names) => {
      const above = lstatSync(join(loop.workspace, ...names.slice(0, depth)), { throwIfNoEntry: false });
      return above?.isDirectory() ?? true;
    });
    if (!isBelowFolders) continue;
    rmSync(to, { recursive: true, force: true });
    if (!lstatSync(from, { throwIfNoEntry: false })) continue;
    mkdirSync(dirname(to), { recursive: true });
    cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter });
  }
}

/** Those under `folder` that differ from HEAD, and that git does not ignore. */
async function uncommittedPaths(loop: Loop, folder: string): Promise<string[]> {
  const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=all'];
  const entries = (await git(loop, ['status', ...flags, '--', folder])).split('\0');
  return entries.filter(Boolean).map((entry) => entry.slice(3).replace(/\/$/, ''));
}

/**
 * Runs `use` after `setup` in a clone of HEAD, to which the uncommitted changes under `folder` are added. A workspace
 * with no commit is copied whole.
 */
export async function inCheckoutCopy<T>(
  loop: Loop,
  owner: string,
  folder: string,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  async function fillAndUse(copy: Sandbox, paths: string[]): Promise<T> {
    const sandbox = { ...copy, cache: cacheFolder(loop, 'downloads') };
    copyPaths(loop, paths, sandbox.root);
    const failing = await setUp(loop, owner, sandbox);
    if (failing) throw new UsageError(`No goal or signal could run: ${failing.reason}.\n${failing.detail}`.trim());
    return use(sandbox);
  }
  const head = (await attempt(loop, ['rev-parse', '--verify', 'HEAD']))?.trim();
  if (head) return inClone(loop, owner, head, async (clone) => fillAndUse(clone, await uncommittedPaths(loop, folder)));
  return inScratch(loop, owner, (root, scratch) => {
    mkdirSync(root);
    return fillAndUse({ root, scratch, repository: [loop.root], readable: [] }, readdirSync(loop.root));
  });
}
