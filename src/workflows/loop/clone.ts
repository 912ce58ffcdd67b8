// A clone for one stage. It borrows the user's objects, which it cannot write to, and shares nothing else with them.
// Once a command has run in it, its .git folder is never used again: see `gitOnFiles`.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Desk } from '../desk.ts';
import { type GitOptions, git } from '../git.ts';
import type { Loop } from './loop.ts';
import { requireFolder, type Sandbox } from './sandbox/sandbox.ts';
import { inScratch } from './scratch.ts';

/** A desk whose root is the clone. */
export interface Clone extends Desk, Sandbox {
  /** The user's git folder, and the folder of its objects. */
  gitDirectory: string;
  objects: string;
  /** git's flags for work on files that a worker may have written. */
  gitFlags: string[];
}

const PLAIN_SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'submodule.recurse=false',
  // The user's short cuts for a large checkout would hide files from the gate, or edits from the commit.
  'core.sparseCheckout=false',
  'core.ignoreStat=false',
  'core.splitIndex=false',
  'core.untrackedCache=false',
];
const STAND_IN = ['user.name=tiergate', 'user.email=tiergate@localhost'];

export const asFlags = (settings: string[]) => settings.flatMap((setting) => ['-c', setting]);
export const STAND_IN_FLAGS = asFlags(STAND_IN);

/**
 * Settings under which git runs nothing from the files that it works on. A filter of the user's may be a script in the
 * repository, and a worker's .gitattributes can call for it. Git LFS is a program of its own, so it stays on.
 */
export async function safeGitSettings(desk: Desk): Promise<string[]> {
  const keys = await git(desk, ['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], { alsoFine: 1 });
  const filters = new Set(keys.split('\0').flatMap((key) => /^filter\.(?!lfs\.)(.+)\./s.exec(key)?.[1] ?? []));
  const off = ['clean=', 'smudge=', 'process=', 'required=false'];
  return [...PLAIN_SETTINGS, ...[...filters].flatMap((name) => off.map((setting) => `filter.${name}.${setting}`))];
}

/** Runs git on the clone's files, with the user's git folder and an index that no sandboxed command can reach. */
export function gitOnFiles(clone: Clone, args: string[], options: GitOptions = {}): Promise<string> {
  const places = [`--git-dir=${clone.gitDirectory}`, `--work-tree=${requireFolder(clone.root)}`];
  const env = { GIT_INDEX_FILE: join(clone.scratch, 'index'), ...options.env };
  return git(clone, [...clone.gitFlags, ...places, ...args], { ...options, env });
}

async function makeClone(loop: Loop, root: string, scratch: string, commit: string): Promise<Clone> {
  const [folders, counts, settings] = await Promise.all([
    git(loop, ['rev-parse', '--git-dir', '--git-common-dir']),
    git(loop, ['count-objects', '-v']),
    safeGitSettings(loop),
  ]);
  const [gitDirectory = '', common = ''] = folders.split('\n').map((folder) => resolve(loop.root, folder));
  const objects = join(common, 'objects');
  const clone: Clone = {
    ...loop,
    root,
    workspace: root,
    directory: root,
    scratch,
    gitDirectory,
    objects,
    gitFlags: asFlags(settings),
    repository: [loop.root, common],
    readable: [objects, ...(counts.match(/(?<=^alternate: ).+/gm) ?? [])],
  };
  const bare = ['--quiet', '--shared', '--no-checkout', '--template=', '--origin=origin'];
  await git(loop, [...clone.gitFlags, 'clone', ...bare, ...asFlags([...settings, ...STAND_IN]), '--', common, root]);
  // git does not borrow from a shallow repository by itself, and the commit may be on no branch.
  writeFileSync(join(root, '.git/objects/info/alternates'), `${objects}\n`);
  // The copies of the user's branches stay, as origin/NAME, with no way to push to them.
  await git(clone, ['config', '--remove-section', 'remote.origin']);
  await git(clone, ['update-ref', 'HEAD', commit]);
  await gitOnFiles(clone, ['read-tree', '--reset', '-u', commit]);
  copyFileSync(join(scratch, 'index'), join(root, '.git/index'));
  return clone;
}

/** The clone goes when `use` ends, with all that still runs in it. Only a commit is carried to the next stage. */
export function inClone<T>(loop: Loop, owner: string, commit: string, use: (clone: Clone) => Promise<T>): Promise<T> {
  return inScratch(loop, owner, async (root, scratch) => use(await makeClone(loop, root, scratch, commit)));
}
