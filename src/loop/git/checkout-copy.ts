// Copies of the user's checkout, in which goals, signals and scanners run.
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import { containsPath, isSecretPath } from '../../adviser/files.ts';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { ensureCacheFolder, withScratch } from '../sandbox/scratch.ts';
import { listOwnFiles } from '../sandbox/visibility.ts';
import { runSetup } from '../stages/gate.ts';
import { tryGit } from './branches.ts';
import { withClone } from './clone.ts';

/**
 * Copies each path from the checkout, or removes it if it is gone there. Secrets and tiergate's own files are skipped.
 */
function copyPaths(loop: LoopContext, paths: string[], root: string): void {
  const own = listOwnFiles(loop.services.config);
  const filter = (path: string) => {
    const stat = lstatSync(path);
    const isPlain = stat.isFile() || stat.isDirectory() || stat.isSymbolicLink();
    return (
      isPlain && !isSecretPath(relative(loop.workspace, path)) && !own.some((folder) => containsPath(folder, path))
    );
  };
  // Sorted, so that a link which a folder has replaced is removed before anything is written below it.
  for (const path of paths.filter((each) => !isSecretPath(each)).sort()) {
    const [from, to] = [join(loop.workspace, path), join(root, path)];
    // If a link or a file has replaced a folder, the paths below it were removed with that folder.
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

/** The paths under `folder` that differ from HEAD, and that git does not ignore. */
async function listUncommittedPaths(loop: LoopContext, folder: string): Promise<string[]> {
  const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=all'];
  const entries = (await git(loop, ['status', ...flags, '--', folder])).split('\0');
  return entries.filter(Boolean).map((entry) => entry.slice(3).replace(/\/$/, ''));
}

/** The files of the submodules under `folder` that are checked out, of which a clone has none. */
async function listSubmodulePaths(loop: LoopContext, folder: string, repository = '.'): Promise<string[]> {
  const list = async (inside: string, ...args: string[]) =>
    (await git(loop, ['-C', inside, 'ls-files', '-z', ...args])).split('\0').filter(Boolean);
  const links = (await list(repository, '--stage', '--', folder)).flatMap(
    (entry) => /^160000 [^\t]+\t(.+)/s.exec(entry)?.[1] ?? [],
  );
  const paths = [];
  for (const module of links.map((link) => posix.join(repository, link))) {
    if (!existsSync(join(loop.workspace, module, '.git'))) continue;
    const own = (await list(module, '--cached', '--others', '--exclude-standard')).map((path) =>
      posix.join(module, path),
    );
    const isFile = (path: string) =>
      lstatSync(join(loop.workspace, path), { throwIfNoEntry: false })?.isDirectory() === false;
    paths.push(own.filter(isFile), await listSubmodulePaths(loop, '.', module));
  }
  return paths.flat();
}

/**
 * Runs `use` after `setup` in a clone of HEAD, to which the uncommitted changes and the submodules under `folder` are
 * added. A workspace with no commit is copied whole.
 */
export async function withCheckoutCopy<T>(
  loop: LoopContext,
  owner: string,
  folder: string,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  async function fillAndUse(copy: Sandbox, paths: string[]): Promise<T> {
    const sandbox = { ...copy, cache: ensureCacheFolder(loop, 'downloads') };
    copyPaths(loop, paths, sandbox.root);
    const failure = await runSetup(loop, owner, sandbox);
    if (failure)
      throw new UsageError(`No goal, signal or scanner could run: ${failure.reason}.\n${failure.detail}`.trim());
    return use(sandbox);
  }
  const head = (await tryGit(loop, ['rev-parse', '--verify', 'HEAD']))?.trim();
  if (head)
    return withClone(loop, owner, head, async (clone) =>
      fillAndUse(clone, [...(await listUncommittedPaths(loop, folder)), ...(await listSubmodulePaths(loop, folder))]),
    );
  return withScratch(loop, owner, (root, scratch) => {
    mkdirSync(root);
    return fillAndUse({ root, scratch, repository: [loop.root], readable: [] }, readdirSync(loop.root));
  });
}
