// Whether the tree, read after a check, is what the check ran on. The proxy knows only that the check ran between two
// requests. A file's change time cannot be set back, so it shows every file that was written since the first of them.

import { posix } from 'node:path';
import type { RecordedCheck, TreeRecord, WorkEdit } from '../../core/work.ts';
import { forEachInSlices } from '../../lib/slices.ts';
import { findOutputFolder, isProse, lockFileLanguage, manifestLanguage, sourceLanguage } from '../file-kinds.ts';
import { ON_DISK } from '../state.ts';
import { shortHash, statFile, type WorkingTree } from './tree.ts';

const REPORT_FILE = /(junit|report|coverage|results?)[^/]*$|\.(out|tap|lcov|prof|db|sqlite3?|tsbuildinfo)$/i;
const SNAPSHOT_FILE = /\.(snap|ambr|golden)$|(^|\/)__snapshots__\//;

export type PendingCheck = RecordedCheck & Required<Pick<RecordedCheck, 'pending'>>;

/** The files and the folders that were written after a moment, each with its change time. */
export interface RecentWrites {
  files: Map<string, number>;
  folders: Map<string, number>;
}

export async function findWritesSince(
  { root, files, mayBeWrittenSince }: WorkingTree,
  since: number,
): Promise<RecentWrites> {
  const writes: RecentWrites = { files: new Map(), folders: new Map() };
  const note = (found: Map<string, number>, path: string) => {
    const at = Math.floor(statFile(root, path)?.ctimeMs ?? 0);
    if (at > since) found.set(path, at);
  };
  const folders = new Set(['.']);
  await forEachInSlices([...files.keys()], (path) => {
    if (mayBeWrittenSince(path, since)) note(writes.files, path);
    folders.add(posix.dirname(path));
  });
  await forEachInSlices([...folders], (folder) => note(writes.folders, folder));
  return writes;
}

function isNamedBy({ files }: WorkEdit, path: string): boolean {
  return files.some((named) => path === named || path.startsWith(`${named}/`));
}

function isData(path: string): boolean {
  return !(sourceLanguage(path) || manifestLanguage(path) || lockFileLanguage(path) || SNAPSHOT_FILE.test(path));
}

function listWrittenDuring(check: PendingCheck, writes: RecentWrites): string[] {
  return [...writes.files].flatMap(([path, at]) => (at > check.pending.from && at <= check.at ? path : []));
}

export function listDataWrittenDuring(check: PendingCheck, writes: RecentWrites): string[] {
  return listWrittenDuring(check, writes).filter(isData);
}

/** What an agent writes on purpose is part of the work, wherever it is. An output that is a folder ends with a slash. */
export function isEditedOutput(root: string, output: string, edits: WorkEdit[]): boolean {
  const holds = (file: string) => file === output || (output.endsWith('/') && file.startsWith(output));
  // A command that names a report or a whole folder mostly deletes it, as in `rm -rf dist junit.xml && npm test`.
  const isWritten = (file: string) => !REPORT_FILE.test(file) && statFile(root, file)?.isFile();
  return edits.some(({ note, files }) => note !== ON_DISK && files.some((file) => holds(file) && isWritten(file)));
}

/** The untracked files and folders that a check wrote for itself, such as reports and build output. */
export function findOutputs(check: PendingCheck, tree: WorkingTree, writes: RecentWrites, edits: WorkEdit[]): string[] {
  const { writesBefore, writesAfter } = check.pending;
  const outputs = listWrittenDuring(check, writes).flatMap((path) => {
    if (!tree.untracked.has(path) || edits.some((edit) => !edit.inferred && isNamedBy(edit, path))) return [];
    const folder = findOutputFolder(path);
    if (folder && !/(^|\/)(bin|tmp)\/$/.test(folder)) return folder;
    return isData(path) && ((!writesBefore && !writesAfter) || REPORT_FILE.test(path)) ? path : [];
  });
  return [...new Set(outputs)].filter((output) => !isEditedOutput(tree.root, output, edits));
}

/** A file that is gone went when its nearest folder last changed, at the latest. */
function findDeletionTime(root: string, path: string): number {
  const folder = posix.dirname(path);
  const stats = statFile(root, folder);
  return stats || folder === path ? Math.floor(stats?.ctimeMs ?? 0) : findDeletionTime(root, folder);
}

/** A file that may have changed after the check began, if there is one. `last` is the reading before this one. */
export function findChangeDuring(
  check: PendingCheck,
  { tree, fingerprint, writes }: { tree: WorkingTree; fingerprint: string; writes: RecentWrites },
  edits: WorkEdit[],
  last?: TreeRecord,
): string | undefined {
  const { from, writesAfter } = check.pending;
  // An edit that is reported together with the check came first, unless a later command may have written the file again.
  const earlier = edits.filter(
    ({ generation, at }) => generation <= check.generation && at >= from && (at < check.at || !writesAfter),
  );

  /** An edit that names no file does not account for one that is back at its base: that is what a stash does. */
  const isAccountedFor = (path: string, at: number) =>
    earlier.some(
      (edit) => at <= edit.at && (isNamedBy(edit, path) || (edit.files.length === 0 && tree.changed.has(path))),
    );

  /** A check may regenerate a file as it was, or update its lock file, its committed build output and its own data. */
  function isRegenerated(path: string, at: number): boolean {
    if (writesAfter || at > check.at) return false;
    if (lockFileLanguage(path) || /(^|\/)(dist|build|out)\/$/.test(findOutputFolder(path) ?? '')) return true;
    if (!check.pending.writesBefore && last?.writtenDuringCheck?.includes(path)) return true;
    // Nothing generates a file that is edited on purpose. If it is as it was, it may have been stashed and put back.
    if (edits.some((edit) => edit.note !== ON_DISK && edit.files.includes(path))) return false;
    if (!last || last.readAt > at || last.base !== tree.base) return false;
    if (Object.hasOwn(last.changed, path)) return last.changed[path] === shortHash(tree, path);
    return last.more === 0 ? !tree.changed.has(path) : last.fingerprint === fingerprint;
  }

  for (const [path, at] of writes.files) {
    if (at <= from || !tree.files.has(path) || isProse(path)) continue;
    if (!isAccountedFor(path, at) && !isRegenerated(path, at)) return path;
  }

  const known = new Set([...tree.changed, ...Object.keys(last?.changed ?? {})]);
  for (const path of known) {
    if (tree.files.has(path) || isProse(path) || statFile(tree.root, path)) continue;
    const wasGone = last && last.askedAt <= from && last.changed[path] === null;
    const wasRemoved = earlier.some((edit) => edit.files.length === 0 || isNamedBy(edit, path));
    if (!wasGone && !wasRemoved && findDeletionTime(tree.root, path) > from) return path;
  }

  // A file that was made for the check and deleted after it leaves its trace only on its folder.
  const [folder] = [...writes.folders].find(([, at]) => at > from) ?? [];
  const wasPrepared =
    check.pending.writesBefore || edits.some(({ at, generation }) => at === check.at && generation <= check.generation);
  return writesAfter && wasPrepared && folder ? `a file in ${folder}/` : undefined;
}
