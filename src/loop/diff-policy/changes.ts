// What differs between two commits, read from git's objects alone.
import { NotShownError, type WorkflowContext } from '../../adviser/context.ts';
import { git } from '../../adviser/git/run.ts';
import { escapeControls } from './paths.ts';

export const SYMLINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';
const MAX_FILES = 1000;
const MAX_FILE_BYTES = 4 * 1024 * 1024;
const MAX_TOTAL_BYTES = 32 * 1024 * 1024;
const MAX_PATCH_BYTES = 8 * 1024 * 1024;
const DIFF_TREE_ARGS = ['diff-tree', '-r', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

export interface CommitFile {
  path: string;
  mode: string;
  id: string;
}

export interface CommitChange {
  /** The new name, or the old one of a deleted file. */
  path: string;
  before?: CommitFile;
  after?: CommitFile;
  added: string[];
  removed: string[];
}

export interface CommitTree {
  entries: Map<string, CommitFile & { bytes: number }>;
  /** Returns an empty text for a missing file. Line endings become \n. */
  read(entry: CommitFile | undefined): Promise<string>;
}

/** Ignores replacement objects, with which a worker could make git show another commit than the one that ships. */
async function readObjects(context: WorkflowContext, args: string[], maxBytes?: number): Promise<string> {
  try {
    return await git(context, ['--no-replace-objects', ...args], { maxBytes });
  } catch (error) {
    throw error instanceof NotShownError ? createTooLargeError('git has too much to show of it') : error;
  }
}

export async function readCommitTree(context: WorkflowContext, commit: string): Promise<CommitTree> {
  const listing = await readObjects(context, ['ls-tree', '-r', '-l', '-z', '--full-tree', '--end-of-options', commit]);
  const entries: CommitTree['entries'] = new Map();
  for (const [, mode = '', id = '', size, path = ''] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)) {
    entries.set(path, { path, mode, id, bytes: Number(size) || 0 });
  }
  const texts = new Map<string, string>();
  async function read(entry: CommitFile | undefined): Promise<string> {
    if (!entry || entry.mode === SUBMODULE_MODE) return '';
    if ((entries.get(entry.path)?.bytes ?? 0) > MAX_FILE_BYTES)
      throw createTooLargeError(`${escapeControls(entry.path)} is over 4 MB`);
    const text = texts.get(entry.id) ?? (await readObjects(context, ['cat-file', 'blob', entry.id], MAX_FILE_BYTES));
    texts.set(entry.id, text);
    return text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  }
  return { entries, read };
}

export function createTooLargeError(why: string): NotShownError {
  return new NotShownError('too large', `it is too large to inspect: ${why}`);
}

async function listChanges(context: WorkflowContext, range: string[], renames: string): Promise<CommitChange[]> {
  const fields = (await readObjects(context, [...DIFF_TREE_ARGS, renames, '--raw', '-z', '--no-abbrev', ...range]))
    .split('\0')
    .values();
  const changes: CommitChange[] = [];
  for (const field of fields) {
    const [oldMode = '', newMode = '', oldId = '', newId = '', status] = field.slice(1).split(' ');
    if (!status) break;
    const oldPath = fields.next().value ?? '';
    const path = status.startsWith('R') ? (fields.next().value ?? '') : oldPath;
    const before = status === 'A' ? undefined : { path: oldPath, mode: oldMode, id: oldId };
    const after = status === 'D' ? undefined : { path, mode: newMode, id: newId };
    changes.push({ path, before, after, added: [], removed: [] });
  }
  return changes;
}

/** Every path that differs. This opens no file, so no size limit applies. */
export async function listChangedPaths(context: WorkflowContext, base: string, commit: string): Promise<string[]> {
  return (await listChanges(context, ['--end-of-options', base, commit], '--no-renames')).map(({ path }) => path);
}

export function checkSize(paths: string[], trees: CommitTree[]): void {
  if (paths.length > MAX_FILES)
    throw createTooLargeError(`it changes ${paths.length} files, and the limit is ${MAX_FILES}`);
  const entries = trees.flatMap((tree) => paths.flatMap((path) => tree.entries.get(path) ?? []));
  const large = entries.find(({ bytes }) => bytes > MAX_FILE_BYTES);
  if (large) throw createTooLargeError(`${escapeControls(large.path)} is over 4 MB`);
  if (entries.reduce((sum, { bytes }) => sum + bytes, 0) > MAX_TOTAL_BYTES)
    throw createTooLargeError('its files are over 32 MB');
}

/** The changes with their lines. Every file is taken for text, whatever its bytes or its attributes say. */
export async function readChanges(context: WorkflowContext, base: string, commit: string): Promise<CommitChange[]> {
  const range = [`-l${MAX_FILES}`, '--end-of-options', base, commit];
  const [changes, patch] = await Promise.all([
    listChanges(context, range, '-M'),
    readObjects(
      context,
      [...DIFF_TREE_ARGS, '-M', '--patch', '--text', '--unified=1', '--no-color', ...range],
      MAX_PATCH_BYTES,
    ),
  ]);
  const sections = patch
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .values();
  for (const change of changes) {
    const { before, after } = change;
    // git shows a file that becomes a link, or the like, as a deletion and then an addition.
    const changesType = before && after && before.mode.slice(0, 2) !== after.mode.slice(0, 2);
    const ownSections = [sections.next().value ?? '', changesType ? (sections.next().value ?? '') : ''];
    const lines = ownSections.flatMap((section) =>
      section.includes('\n@@') ? section.slice(section.indexOf('\n@@')).split('\n') : [],
    );
    const readLines = (sign: string) =>
      lines.flatMap((line) => (line.startsWith(sign) ? line.slice(1).replace(/\r$/, '').split('\r') : []));
    Object.assign(change, { added: readLines('+'), removed: readLines('-') });
  }
  return changes;
}
