import { type Git, splitRecords } from './git.ts';
import { decodePath } from './tree.ts';

const MAX_COMMITS = 200;

/** The files changed by the commits made in this checkout since `base`. Only the reflog tells them from pulled ones. */
export async function listCommittedHere(git: Git, base: string): Promise<string[]> {
  const made = await git(['rev-list', '--walk-reflogs', '--grep-reflog=^commit', `-${MAX_COMMITS}`, 'HEAD', '--']);
  if (!made) return [];
  const sinceBase = await git(['rev-list', '--stdin'], base ? `${made}^${base}\n` : made);
  const own = made.split('\n').filter((id) => id && sinceBase.includes(id));
  const options = ['-z', '-r', '--root', '--name-only', '--no-renames', '--no-commit-id'];
  return splitRecords(await git(['diff-tree', '--stdin', ...options], `${own.join('\n')}\n`)).map(decodePath);
}
