// A clone for one stage. It holds one commit and its history, and shares nothing with the user's repository. A command
// that runs in it can tamper with its .git folder, so tiergate never uses that again: see `runGitOnClone`.
import { appendFileSync, copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { WorkflowContext } from '../../adviser/context.ts';
import { git, type WorkflowGitOptions } from '../../adviser/git/run.ts';
import { toConfigFlags } from '../../lib/git.ts';
import type { LoopContext } from '../context.ts';
import { requireFolder, type Sandbox } from '../sandbox/sandbox.ts';
import { withScratch } from '../sandbox/scratch.ts';
import { packHistory } from './history-pack.ts';

/** A workflow context whose root is the clone. */
export interface CloneContext extends WorkflowContext, Sandbox {
  /** The user's git folder, and the folder of its objects. */
  gitDirectory: string;
  objects: string;
  /** git's flags for work on files that a worker may have written. */
  gitFlags: string[];
}

const SAFE_GIT_SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'submodule.recurse=false',
  // These optimisations for large checkouts would hide files from the gate, or edits from the commit.
  'core.sparseCheckout=false',
  'core.ignoreStat=false',
  'core.splitIndex=false',
  'core.untrackedCache=false',
];
const DEFAULT_IDENTITY = ['user.name=tiergate', 'user.email=tiergate@localhost'];

export const DEFAULT_IDENTITY_FLAGS = toConfigFlags(DEFAULT_IDENTITY);

/** From `section.subsection.key=value` to the lines of a config file. */
function toConfigText(setting: string): string {
  const [, section, subsection, entry] = /^(\w+)\.(?:(.+)\.)?(\w+=.*)$/s.exec(setting) ?? [];
  return `[${section}${subsection ? ` ${JSON.stringify(subsection)}` : ''}]\n${entry}\n`;
}

/**
 * Settings under which git runs nothing from the files that it works on. A filter of the user's may be a script in the
 * repository, and a worker's .gitattributes can call for it. Git LFS is a program of its own, so it stays on.
 */
export async function readSafeGitSettings(context: WorkflowContext): Promise<string[]> {
  const keys = await git(context, ['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], {
    allowedExitCode: 1,
  });
  const filters = new Set(keys.split('\0').flatMap((key) => /^filter\.(?!lfs\.)(.+)\./s.exec(key)?.[1] ?? []));
  const off = ['clean=', 'smudge=', 'process=', 'required=false'];
  return [...SAFE_GIT_SETTINGS, ...[...filters].flatMap((name) => off.map((setting) => `filter.${name}.${setting}`))];
}

/** Runs git on the clone's files, with the user's git folder and an index that no sandboxed command can reach. */
export function runGitOnClone(clone: CloneContext, args: string[], options: WorkflowGitOptions = {}): Promise<string> {
  const places = [`--git-dir=${clone.gitDirectory}`, `--work-tree=${requireFolder(clone.root)}`];
  const env = { GIT_INDEX_FILE: join(clone.scratch, 'index'), ...options.env };
  return git(clone, [...clone.gitFlags, ...places, ...args], { ...options, env });
}

/** The user's tags and branches, as far as they lie in the commit's history. */
export async function listMergedRefs(loop: LoopContext, commit: string): Promise<{ id: string; name: string }[]> {
  const flags = ['--format=%(objectname) %(refname)', `--merged=${commit}`];
  const listing = await git(loop, ['for-each-ref', ...flags, 'refs/heads', 'refs/tags']);
  return [...listing.matchAll(/^(\w+) (.+)$/gm)].map(([, id = '', name = '']) => ({ id, name }));
}

async function makeClone(loop: LoopContext, root: string, scratch: string, commit: string): Promise<CloneContext> {
  const [facts, refs, settings] = await Promise.all([
    git(loop, ['rev-parse', '--show-object-format', '--git-dir', '--git-common-dir']),
    listMergedRefs(loop, commit),
    readSafeGitSettings(loop),
  ]);
  const [format, ...folders] = facts.split('\n');
  const [gitDirectory = '', common = ''] = folders.map((folder) => resolve(loop.root, folder));
  const objects = join(common, 'objects');
  const history = join(scratch, 'history');
  const clone: CloneContext = {
    ...loop,
    root,
    workspace: root,
    directory: root,
    scratch,
    gitDirectory,
    objects,
    gitFlags: toConfigFlags(settings),
    repository: [loop.root, common],
    readable: [history],
  };
  const env = { GIT_DEFAULT_REF_FORMAT: 'files' };
  await git(loop, ['init', '--quiet', '--template=', `--object-format=${format}`, '--', root], { env });
  appendFileSync(join(root, '.git/config'), [...settings, ...DEFAULT_IDENTITY].map(toConfigText).join(''));
  // This must come before packing the history, because it makes a partial clone download the commit's files.
  await runGitOnClone(clone, ['read-tree', '--reset', '-u', commit]);
  copyFileSync(join(scratch, 'index'), join(root, '.git/index'));

  const shallow = existsSync(join(common, 'shallow')) ? readFileSync(join(common, 'shallow'), 'utf8') : '';
  if (shallow) writeFileSync(join(root, '.git/shallow'), shallow);
  await packHistory(loop, { objects, commit, tags: refs.map(({ id }) => id), shallow }, history);
  writeFileSync(join(root, '.git/objects/info/alternates'), `${history}\n`);
  const packed = refs.map(({ id, name }) => `${id} ${name.replace(/^refs\/heads\//, 'refs/remotes/origin/')}\n`);
  writeFileSync(join(root, '.git/packed-refs'), packed.join(''));
  await git(clone, ['update-ref', 'HEAD', commit]);
  return clone;
}

/** When `use` ends, the clone is removed and its processes are ended. Only commits pass from one stage to the next. */
export function withClone<T>(
  loop: LoopContext,
  owner: string,
  commit: string,
  use: (clone: CloneContext) => Promise<T>,
): Promise<T> {
  return withScratch(loop, owner, async (root, scratch) => use(await makeClone(loop, root, scratch, commit)));
}
