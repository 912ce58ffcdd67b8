// Which files differ from a commit, and which of them may never be shown.
import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { WorkflowContext } from '../context.ts';
import { isSecretPath } from '../files.ts';
import { git, listFiles } from './run.ts';

/** Whatever the settings and attributes say, git runs no program to show a file, and does not enter a submodule. */
export const SAFE_DIFF_ARGS = [
  ...['-c', 'diff.autoRefreshIndex=true', 'diff', '--no-ext-diff', '--no-textconv', '--no-color'],
  ...['--submodule=short', '--ignore-submodules=dirty', '--find-renames', '--src-prefix=a/', '--dst-prefix=b/'],
];
const BYTES_PER_LINE = 40;
const MAX_SECRET_BYTES = 1024 * 1024;
const MAX_SECRETS_COMPARED = 50;
const MIN_DISTINCTIVE_LINE_CHARS = 8;

export interface WorkingTreeChange {
  path: string;
  /** With the name that it had before, if it was renamed. */
  names: string[];
  isTracked: boolean;
  /** What git takes it for, which an attribute can decide. */
  seemsBinary: boolean;
  /** An estimate of the patch's size, used only for ordering. */
  bytes: number;
}

/** Does not follow links. Undefined for a file that is gone, or whose folder a link has replaced, as git sees it. */
export function statInWorkspace({ workspace }: WorkflowContext, path: string): Stats | undefined {
  try {
    const folders = path.split('/').slice(0, -1);
    const isBehindLink = folders.some((_, at) =>
      lstatSync(join(workspace, ...folders.slice(0, at + 1))).isSymbolicLink(),
    );
    return isBehindLink ? undefined : lstatSync(join(workspace, path));
  } catch {
    return undefined;
  }
}

async function listTrackedChanges(context: WorkflowContext, tree: string): Promise<WorkingTreeChange[]> {
  const output = await git(context, [...SAFE_DIFF_ARGS, '--numstat', '-z', tree, '--']);
  // After the two counts comes a path, or for a rename an empty field and two paths.
  const entries = output.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g);
  return [...entries].map(([, added, removed, before, path = '']) => ({
    path,
    names: before ? [before, path] : [path],
    isTracked: true,
    seemsBinary: added === '-',
    bytes:
      added === '-' ? (statInWorkspace(context, path)?.size ?? 0) : (Number(added) + Number(removed)) * BYTES_PER_LINE,
  }));
}

/** Committed, staged, unstaged and untracked changes since `tree`. `ignored` holds the tracked files that git would ignore. */
export async function listChangesSince(
  context: WorkflowContext,
  tree: string,
): Promise<{ changes: WorkingTreeChange[]; ignored: Set<string> }> {
  const tracked = await listTrackedChanges(context, tree);
  const untracked = (await listFiles(context, '--others')).map((path) => {
    return {
      path,
      names: [path],
      isTracked: false,
      seemsBinary: false,
      bytes: statInWorkspace(context, path)?.size ?? 0,
    };
  });
  const ignored = new Set(await listFiles(context, '--cached', '--ignored', `--with-tree=${tree}`));
  return { changes: [...tracked, ...untracked], ignored };
}

/** The submodules with edits or new files that no commit holds, and so no diff shows. */
export async function listEditedSubmodules(context: WorkflowContext): Promise<string[]> {
  const flags = ['--porcelain=v2', '-z', '--no-renames', '--ignore-submodules=none', '--untracked-files=normal'];
  const entries = (await git(context, ['status', ...flags])).split('\0');
  // A submodule's state is S and three marks: for another commit, for modified files and for untracked ones.
  return entries.flatMap((entry) => /^1 .. S.(?:M.|.U)(?: \S+){5} (.+)$/s.exec(entry)?.[1] ?? []);
}

function pickDistinctiveLines(lines: string[]): Set<string> {
  return new Set(lines.map((line) => line.trim()).filter((line) => line.length >= MIN_DISTINCTIVE_LINE_CHARS));
}

/**
 * git detects no rename while one of the two names is untracked, so a renamed secret would show as an ordinary patch.
 * The returned check catches a patch that adds or removes at least half the lines of a secret file that was deleted or
 * created.
 */
export async function createMovedSecretCheck(
  context: WorkflowContext,
  tree: string,
  changes: WorkingTreeChange[],
): Promise<(patch: string) => boolean> {
  const texts: string[] = [];
  const moved = changes.filter(
    ({ path, isTracked }) => isSecretPath(path) && !(isTracked && statInWorkspace(context, path)),
  );
  for (const { path, isTracked } of moved.slice(0, MAX_SECRETS_COMPARED)) {
    const stat = statInWorkspace(context, path);
    try {
      if (isTracked)
        texts.push(await git(context, ['cat-file', 'blob', `${tree}:${path}`], { maxBytes: MAX_SECRET_BYTES }));
      else if (stat?.isFile() && stat.size <= MAX_SECRET_BYTES)
        texts.push(readFileSync(join(context.root, path), 'utf8'));
    } catch {
      // What cannot be read cannot be compared. It is still withheld under its own name.
    }
  }
  const secrets = texts.map((text) => [...pickDistinctiveLines(text.split('\n'))]).filter((lines) => lines.length > 0);
  return (patch) => {
    const changed = pickDistinctiveLines(
      patch.split('\n').flatMap((line) => (/^[+-]/.test(line) ? line.slice(1) : [])),
    );
    return secrets.some((lines) => lines.filter((line) => changed.has(line)).length * 2 >= lines.length);
  };
}
