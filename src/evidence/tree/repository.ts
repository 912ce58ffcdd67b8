// Reads a git working tree. git's index already has the hash of each file that has not changed, so only the rest are read.

import { createHash } from 'node:crypto';
import { accessSync, constants, readlinkSync, type Stats, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { forEachInSlices } from '../../lib/slices.ts';
import { type Git, openRepository, splitRecords } from './git.ts';
import { listCommittedHere } from './own-commits.ts';
import { decodePath, describeStats, encodePath, statFile, type WorkingTree } from './tree.ts';

const MAX_HASHED_BYTES = 8 * 1024 * 1024;
const MAX_NESTING = 5;
const SUBMODULE = '160000';
const ABSENT = '000000';
/** git may compare times in whole seconds, and some file systems keep only every other one. */
const TIME_PRECISION_MS = 2000;

export interface TreeOptions {
  /** The commit to compare with. HEAD is taken if there is none, or if it no longer exists. */
  base?: string;
  /** Patterns, as in .gitignore, for untracked files that are left out. */
  excludes: string[];
  /** Leaves out a file, which for a tracked one the patterns cannot do. */
  skips(path: string, isTracked: boolean): boolean;
}

/** `git diff --raw -z`, as each path with its mode and hash before, and its mode after. */
function parseRawDiff(output: string): { path: string; before: string; mode: string }[] {
  return [...output.matchAll(/:(\d+) (\d+) (\w+) \w+ \w+\0([^\0]*)\0/g)].map(([, was, mode = '', id, path = '']) => ({
    path: decodePath(path),
    before: `${was} ${id}`,
    mode,
  }));
}

function isReadable(path: string): boolean {
  try {
    accessSync(encodePath(path), constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function quoteForGit(path: string): string {
  const bytes = encodePath(path).toString('latin1');
  return `"${bytes.replace(/[\\"\r\n]/g, (char) => JSON.stringify(char).slice(1, -1))}"\n`;
}

function hashLink(path: string, algorithm: string): string {
  const target = readlinkSync(encodePath(path), 'buffer');
  return createHash(algorithm).update(`blob ${target.length}\0`).update(target).digest('hex');
}

async function readBlobs(git: Git, ids: [path: string, id: string][]): Promise<[string, string][]> {
  if (ids.length === 0) return [];
  const output = await git(['cat-file', '--batch'], ids.map(([, id]) => `${id}\n`).join(''));
  let at = 0;
  return ids.flatMap(([path]): [string, string][] => {
    const start = output.indexOf('\n', at) + 1;
    const size = Number(/ blob (\d+)\n/.exec(output.slice(at, start))?.[1] ?? -1);
    at = start + size + 1;
    return size < 0 ? [] : [[path, Buffer.from(output.slice(start, start + size), 'latin1').toString()]];
  });
}

/** HEAD is empty before the first commit. With `--revs-only`, git prints nothing for a commit that does not exist. */
async function locate(git: Git, root: string, wanted = '') {
  const facts = await git(['rev-parse', '--show-object-format', '--git-path', 'index', '--revs-only', 'HEAD^{commit}']);
  const [algorithm = 'sha1', index = '', head = ''] = facts.split('\n');
  const isOther = wanted !== head && /^[\da-f]{40,64}$/.test(wanted);
  const other = isOther ? await git(['rev-parse', '--revs-only', `${wanted}^{commit}`]) : '';
  return { algorithm, index: resolve(root, decodePath(index)), head, base: other.trim() || head };
}

function stampIndex(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? describeStats(stats) : '';
}

/** Rejects if git fails, or if the index is written meanwhile, as by a commit. */
export async function readRepository(root: string, options: TreeOptions, prefix = '', depth = 0): Promise<WorkingTree> {
  const git = await openRepository(root);
  const { algorithm, index, head, base } = await locate(git, root, options.base);
  const emptyTree = createHash(algorithm).update('tree 0\0').digest('hex');
  const diffIndex = (commit: string) =>
    git(['diff-index', '-z', '--raw', '--no-renames', '--cached', '--ignore-submodules=none', commit, '--']);
  const stamp = stampIndex(index);
  const indexedAt = statSync(index, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  const excludes = options.excludes.map((name) => `--exclude=${name}`);
  const [listed, unstaged, staged] = await Promise.all([
    git(['ls-files', '-z', '-v', '--stage', '--others', '--exclude-standard', ...excludes]),
    git(['diff-files', '-z', '--raw', '--no-renames', '--ignore-submodules=all']),
    diffIndex(base || emptyTree),
  ]);
  if (stampIndex(index) !== stamp) throw new Error('the index changed while it was read');

  const files = new Map<string, string>();
  const untracked = new Set<string>();
  /** The files whose content the index does not tell, each with its mode if git knows it. */
  const unknown = new Map<string, string | undefined>();
  const atBase = new Map(parseRawDiff(staged).map(({ path, before }) => [path, before]));

  function addUntracked(record: string): void {
    const path = decodePath(record.slice(2)).replace(/\/$/, '');
    if (options.skips(prefix + path, false)) return;
    untracked.add(path);
    unknown.set(path, undefined);
  }

  function addTracked(record: string): void {
    const tab = record.indexOf('\t');
    const path = decodePath(record.slice(tab + 1));
    if (options.skips(prefix + path, true)) return;
    files.set(path, record.slice(2, tab - 2));
    // git does not look at a file that is marked assume-unchanged or skip-worktree. A sparse checkout lacks the latter.
    const isWatched = record[0] === 'H' && !record.startsWith(SUBMODULE, 2);
    if (!isWatched && (record[0] !== 'S' || statFile(root, path))) unknown.set(path, undefined);
  }

  await forEachInSlices(splitRecords(listed), (record) => (record[0] === '?' ? addUntracked : addTracked)(record));
  for (const { path, mode } of parseRawDiff(unstaged)) if (files.has(path)) unknown.set(path, mode);

  const toHash: [path: string, mode: string][] = [];
  const nested: string[] = [];
  const modeOnDisk = ({ mode }: Stats) => (mode & 0o100 ? '100755' : '100644');
  await forEachInSlices([...unknown], ([path, mode]) => {
    if (!atBase.has(path)) atBase.set(path, files.get(path) ?? ABSENT);
    const stats = mode === ABSENT ? undefined : statFile(root, path);
    if (stats?.isDirectory() && depth < MAX_NESTING && statFile(root, `${path}/.git`)) nested.push(path);
    // A submodule that is not checked out keeps the commit that the index names.
    else if (stats?.isDirectory() && files.get(path)?.startsWith(SUBMODULE)) return;
    else if (!stats || stats.isDirectory()) files.delete(path);
    else if (stats.isSymbolicLink()) files.set(path, `120000 ${hashLink(join(root, path), algorithm)}`);
    else if (stats.isFile() && stats.size <= MAX_HASHED_BYTES && isReadable(join(root, path))) {
      toHash.push([path, mode ?? files.get(path)?.slice(0, 6) ?? modeOnDisk(stats)]);
    } else files.set(path, describeStats(stats));
  });
  if (toHash.length > 0) {
    const input = toHash.map(([path]) => quoteForGit(path)).join('');
    const ids = (await git(['hash-object', '--stdin-paths'], input)).split('\n');
    for (const [at, [path, mode]] of toHash.entries()) files.set(path, `${mode} ${ids[at]}`);
  }

  const differs = ([path, before]: [string, string]) =>
    !nested.includes(path) &&
    !options.skips(prefix + path, true) &&
    (before.startsWith(ABSENT) ? files.has(path) : files.get(path) !== before);
  const changed = new Set([...atBase].filter(differs).map(([path]) => path));

  const inner: [folder: string, tree: WorkingTree][] = [];
  for (const path of nested) {
    const folder = `${path}/`;
    const recorded = atBase.get(path)?.split(' ')[1];
    const tree = await readRepository(join(root, path), { ...options, base: recorded }, prefix + folder, depth + 1);
    inner.push([folder, tree]);
    files.delete(path);
    untracked.delete(path);
    await forEachInSlices([...tree.files], ([file, id]) => files.set(folder + file, id));
    for (const file of tree.untracked) untracked.add(folder + file);
    for (const file of tree.changed) changed.add(folder + file);
  }

  /** git has compared each file's change time with the index, so one that it passed over is no newer than the index. */
  function mayBeWrittenSince(path: string, since: number): boolean {
    const nestedIn = inner.find(([folder]) => path.startsWith(folder));
    if (nestedIn) return nestedIn[1].mayBeWrittenSince(path.slice(nestedIn[0].length), since);
    return since < indexedAt + TIME_PRECISION_MS || unknown.has(path);
  }

  async function readBase(paths: string[]): Promise<Map<string, string>> {
    const own = paths.flatMap((path): [string, string][] => {
      const [mode, id] = atBase.get(path)?.split(' ') ?? [];
      return mode?.startsWith('100') && id ? [[path, id]] : [];
    });
    const texts = new Map(await readBlobs(git, own));
    for (const [folder, tree] of inner) {
      const within = paths.filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
      for (const [path, text] of await tree.readBase(within)) texts.set(folder + path, text);
    }
    return texts;
  }

  async function listChangedHere(): Promise<Set<string>> {
    if (base === head || !head) return changed;
    const inIndex = parseRawDiff(await diffIndex(head)).map(({ path }) => path);
    const nestedOwn = await Promise.all(
      inner.map(async ([folder, tree]) => [...(await tree.listChangedHere())].map((path) => folder + path)),
    );
    const touched = [...unknown.keys(), ...inIndex, ...(await listCommittedHere(git, base)), ...nestedOwn.flat()];
    return new Set(touched.filter((path) => changed.has(path)));
  }

  return {
    root,
    isRepository: true,
    files,
    untracked,
    changed,
    base,
    head,
    mayBeWrittenSince,
    readBase,
    listChangedHere,
  };
}
