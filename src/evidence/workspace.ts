// A workspace is the real path of a repository's root, or of a directory outside any repository.
// Only names are looked up here: a path may come from a request, so nothing is run and no file is read.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';

/** What changes in these folders is no edit of the work. */
export const LEDGER_FOLDER = /(?:^|\/)\.(?:tiergate|workflow)(?:\/|$)/;

export interface Workspace {
  /** What its state is stored under. */
  key: string;
  /** Its root as the agent or the user spells it, to compare their paths with. */
  root: string;
}

export function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function findRepositoryRoot(directory: string): string | undefined {
  for (let at = directory; ; at = dirname(at)) {
    if (existsSync(join(at, '.git'))) return at;
    if (dirname(at) === at) return undefined;
  }
}

/** A directory that is not on this machine, or a mere name, is its own workspace. */
export function resolveWorkspace(directory: string): Workspace {
  // Looking at a UNC path would open a network connection.
  const real = isAbsolute(directory) && !/^[\\/]{2}/.test(directory) ? realPath(directory) : undefined;
  if (!real) {
    const root = directory.replace(/(?<=[^\\/:])[\\/]$/, '');
    return { key: root, root };
  }
  const key = findRepositoryRoot(real) ?? real;
  const spelt = resolve(directory, relative(real, key));
  return { key, root: realPath(spelt) === key ? spelt : key };
}
