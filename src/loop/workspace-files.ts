// Writes files in a workspace's .tiergate folder. It comes with the repository, so a link in it may lead anywhere.
import { randomUUID } from 'node:crypto';
import { constants, copyFileSync, linkSync, lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getErrorMessage, UsageError } from '../lib/errors.ts';

/** Throws unless each part of the relative path `folder` is a real folder, or is not there yet. */
export function checkFolder(root: string, folder: string): void {
  let path = root;
  for (const part of folder.split('/')) {
    path = join(path, part);
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found || found.isDirectory()) continue;
    const problem = found.isSymbolicLink() ? 'is a link, which may lead anywhere' : 'is not a folder';
    throw new UsageError(`${path} ${problem}. Put a real folder in its place.`);
  }
}

/** Unlike a rename, this fails if the name is taken. */
function linkExclusively(temporary: string, path: string): void {
  try {
    linkSync(temporary, path);
  } catch {
    // Some file systems have no hard links.
    copyFileSync(temporary, path, constants.COPYFILE_EXCL);
  }
}

/** Creates a file atomically. Returns false, and changes nothing, if the path exists. */
export function createFile(root: string, file: string, text: string): boolean {
  const path = join(root, file);
  const temporary = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    checkFolder(root, dirname(file));
    if (lstatSync(path, { throwIfNoEntry: false })) return false;
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(temporary, text, { flag: 'wx', flush: true });
      linkExclusively(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
    return true;
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw new UsageError(`Cannot write ${path} (${getErrorMessage(error)}). Check the folder's permissions.`);
  }
}
