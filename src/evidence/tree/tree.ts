// A working tree as it is now: what each file holds, and how that differs from where the task began.
import { createHash } from 'node:crypto';
import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../lib/hash.ts';
import { forEachInSlices } from '../../lib/slices.ts';
import { isProse } from '../file-kinds.ts';

const MAX_SOURCE_BYTES = 2 * 1024 * 1024;

/** Paths are relative to the workspace, with forward slashes. */
export interface WorkingTree {
  root: string;
  /** Outside a repository, `changed` lacks the deleted files, and nothing is known of the base's content. */
  isRepository: boolean;
  /** For each file, a text that changes with its content or its mode. */
  files: Map<string, string>;
  untracked: Set<string>;
  /** The files that differ from the base, deleted ones included. */
  changed: Set<string>;
  /** The commit that it was compared with, or outside a repository the time. `head` is what a task would take now. */
  base: string;
  head: string;
  /** False only if the file has certainly not been written after that time, which saves asking the file system. */
  mayBeWrittenSince(path: string, since: number): boolean;
  /** What these changed files held at the base. A new file is left out. */
  readBase(paths: string[]): Promise<Map<string, string>>;
  /** The changed files, less those that only came with a pull, a merge or a checkout. */
  listChangedHere(): Promise<Set<string>>;
}

/** A byte of a name that is not UTF-8 is kept as half of a surrogate pair, which no real name holds. */
export function decodePath(bytes: string): string {
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  const text = Buffer.from(bytes, 'latin1').toString();
  return text.includes('\ufffd') ? bytes.replace(/[\x80-\xff]/g, (byte) => shift(byte, 0xdc00)) : text;
}

export function encodePath(path: string): Buffer {
  if (path.isWellFormed()) return Buffer.from(path);
  return Buffer.concat(
    [...path].map((char) => (char.isWellFormed() ? Buffer.from(char) : Buffer.from(char, 'latin1'))),
  );
}

function shift(char: string, by: number): string {
  return String.fromCharCode(char.charCodeAt(0) + by);
}

export function statFile(root: string, path: string): Stats | undefined {
  const whole = join(root, path);
  try {
    return lstatSync(whole.isWellFormed() ? whole : encodePath(whole), { throwIfNoEntry: false });
  } catch {
    // A part of the path has become a file, or may not be entered.
    return undefined;
  }
}

/** Stands for the content of a file that is not read. Unlike the modification time, the change time cannot be set. */
export function describeStats({ size, ctimeMs, ino }: Stats): string {
  return `${size} ${ctimeMs} ${ino}`;
}

/** Two hashes with a dot between them: of everything but prose, and of the prose. Committing changes neither. */
export async function fingerprintTree({ files }: WorkingTree): Promise<string> {
  const [code, prose] = [createHash('sha256'), createHash('sha256')];
  await forEachInSlices([...files.keys()].sort(), (path) => {
    (isProse(path) ? prose : code).update(`${path}\0${files.get(path)}\0`);
  });
  return [code, prose].map((hash) => hash.digest('hex').slice(0, 24)).join('.');
}

/** Enough of a file's hash to tell whether it has changed between two readings. Null if there is no such file. */
export function shortHash({ files }: WorkingTree, path: string): string | null {
  const id = files.get(path);
  return id === undefined ? null : digest(id).slice(0, 10);
}

/** The text of a source file, or nothing if it is missing, is no plain file or is too large to be one. */
export function readSource({ root }: WorkingTree, path: string): string {
  const stats = statFile(root, path);
  try {
    return stats?.isFile() && stats.size <= MAX_SOURCE_BYTES ? readFileSync(encodePath(join(root, path)), 'utf8') : '';
  } catch {
    return '';
  }
}
