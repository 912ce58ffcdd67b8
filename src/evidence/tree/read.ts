import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isPlanFile } from '../../agents/index.ts';
import { LEDGER_FOLDER } from '../workspace.ts';
import { readFolder } from './folder.ts';
import { readRepository, type TreeOptions } from './repository.ts';
import { statFile, type WorkingTree } from './tree.ts';

const TRIES = 3;
/** Caches, dependencies and other agents' checkouts. Untracked ones are left out even where no .gitignore names them. */
const NEVER_WORK = [
  ...['node_modules', '.venv', 'venv', '.tox', '.nox', '__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache'],
  ...['.gradle', '.next', '.nuxt', '.turbo', '.cache', '.nyc_output', '.DS_Store', '.worktrees', '**/.*/worktrees'],
];
/** Logs, and what an editor keeps beside an open file. */
const SCRATCH_FILE = /\.(log|pyc|pid|sw[a-p])$|~$|(^|\/)(\.#[^/]*|nohup\.out)$/;

export function isOnThisMachine(workspace: string): boolean {
  // Looking at a UNC path would open a network connection.
  if (!isAbsolute(workspace) || /^[\\/]{2}/.test(workspace)) return false;
  try {
    return statSync(workspace).isDirectory();
  } catch {
    return false;
  }
}

/** `outputs` are untracked files, and folders with their slash, that checks write. Undefined if it cannot be read. */
export async function readTree(
  root: string,
  base: string | undefined,
  outputs: string[],
): Promise<WorkingTree | undefined> {
  const folders = outputs.filter((output) => output.endsWith('/'));
  const files = new Set(outputs);
  const options: TreeOptions = {
    base,
    excludes: NEVER_WORK,
    skips: (path, isTracked) =>
      (path.includes('.') && (LEDGER_FOLDER.test(path) || isPlanFile(path))) ||
      (!isTracked && (SCRATCH_FILE.test(path) || files.has(path) || folders.some((folder) => path.startsWith(folder)))),
  };
  // An agent may be staging or deleting files at this moment.
  for (let tries = statFile(root, '.git') ? TRIES : 0; tries > 0; tries--) {
    const tree = await readRepository(root, options).catch(() => undefined);
    if (tree) return tree;
  }
  return readFolder(root, options).catch(() => undefined);
}
