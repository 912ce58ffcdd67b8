// Reads a folder that is no repository. With no commit to compare with, a file has changed if it is newer than the task.

import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { forEachInSlices } from '../../lib/slices.ts';
import type { TreeOptions } from './repository.ts';
import { describeStats, statFile, type WorkingTree } from './tree.ts';

/** Nothing says what to ignore here, and the folder may be a whole home. */
const MAX_ENTRIES = 20_000;

/** Rejects if the folder holds too much. */
export async function readFolder(root: string, { base, excludes, skips }: TreeOptions): Promise<WorkingTree> {
  const paths: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
      const path = folder + entry.name;
      if (excludes.includes(entry.name) || skips(path, false)) continue;
      if (!entry.isDirectory()) paths.push(path);
      else if (!entry.name.startsWith('.')) folders.push(`${path}/`);
    }
    if (paths.length + folders.length > MAX_ENTRIES) throw new Error(`it holds over ${MAX_ENTRIES} files`);
  }

  const files = new Map<string, string>();
  const changed = new Set<string>();
  const since = base && /^\d{1,15}$/.test(base) ? Number(base) : undefined;
  let newest = since ?? 0;
  await forEachInSlices(paths, (path) => {
    const stats = statFile(root, path);
    if (!stats) return;
    files.set(path, describeStats(stats));
    const at = Math.floor(stats.ctimeMs);
    newest = Math.max(newest, at);
    if (since !== undefined && at > since) changed.add(path);
  });
  const times = { base: String(since ?? newest), head: String(newest) };
  const history = {
    readBase: async () => new Map(),
    listChangedHere: async () => changed,
    mayBeWrittenSince: () => true,
  };
  return { root, isRepository: false, files, untracked: new Set(files.keys()), changed, ...times, ...history };
}
