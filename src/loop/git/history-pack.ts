// The git objects that a clone gets: those in its commit's history. The user's own object folder also holds what they
// have staged, stashed, amended away or kept on other branches.
import { linkSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { git } from '../../adviser/git/run.ts';
import { digest } from '../../lib/hash.ts';
import type { LoopContext } from '../context.ts';
import { ensureCacheFolder, removeFolder } from '../sandbox/scratch.ts';
import { tryGit } from './branches.ts';

/** Commits newer than the cached pack are packed anew for each clone, so past this many the cache is rebuilt. */
const MAX_COMMITS_BEHIND = 200;

export interface HistorySource {
  /** The user's folder of objects. */
  objects: string;
  commit: string;
  /** What the clone's refs point to. An annotated tag is an object of its own. */
  tags: string[];
  /** Where a shallow repository's history is cut off. */
  shallow: string;
}

/** Packs objects from the folder `source` into `folder`, and returns the pack's path. */
export async function writePack(loop: LoopContext, source: string, folder: string, revisions: string[]) {
  mkdirSync(join(folder, 'pack'), { recursive: true });
  // git writes its temporary files to the object folder, so that must not be the user's.
  const env = { GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(source) };
  // A partial clone lacks old files, which must not all be downloaded. No time is spent on finding new deltas.
  const flags = ['--quiet', '--revs', '--missing=allow-any', '--delta-base-offset', '--window=0'];
  const prefix = join(folder, 'pack/pack');
  const name = await git(loop, ['pack-objects', ...flags, prefix], { env, input: `${revisions.join('\n')}\n` });
  return `${prefix}-${name.trim()}.pack`;
}

async function isRecentAncestor(loop: LoopContext, older: string, commit: string): Promise<boolean> {
  const counts = await tryGit(loop, ['rev-list', '--count', '--left-right', `${older}...${commit}`, '--']);
  const [onlyOlder, behind = 0] = counts?.trim().split('\t').map(Number) ?? [];
  return onlyOlder === 0 && behind <= MAX_COMMITS_BEHIND;
}

/** Hard links, so that another process may replace the cache while a clone is in use. */
function linkPacks(from: string, to: string): void {
  mkdirSync(join(to, 'pack'), { recursive: true });
  for (const name of readdirSync(join(from, 'pack'))) linkSync(join(from, 'pack', name), join(to, 'pack', name));
}

/** The cache is optional, and may fail: another process may be replacing it, or the file system may lack hard links. */
function tryCache(use: () => void): boolean {
  try {
    use();
    return true;
  } catch {
    return false;
  }
}

/** Fills `folder`, which no sandbox may write to. Most of a long history comes from the pack of an earlier stage. */
export async function packHistory(
  loop: LoopContext,
  { objects, commit, tags, shallow }: HistorySource,
  folder: string,
) {
  const cache = ensureCacheFolder(loop, 'history');
  const cacheName = (tip: string) => `${tip}-${digest(shallow)}`;
  const [name = ''] = readdirSync(cache);
  const [cached = ''] = name.split('-');
  const isUsable = name === cacheName(cached) && (await isRecentAncestor(loop, cached, commit));
  if (isUsable && tryCache(() => linkPacks(join(cache, name), folder))) {
    await writePack(loop, objects, folder, [commit, ...tags, `^${cached}`]);
    return;
  }
  await writePack(loop, objects, folder, [commit]);
  tryCache(() => {
    linkPacks(folder, `${folder}-cached`);
    for (const old of readdirSync(cache)) removeFolder(join(cache, old));
    renameSync(`${folder}-cached`, join(cache, cacheName(commit)));
  });
  await writePack(loop, objects, folder, [...tags, `^${commit}`]);
}
