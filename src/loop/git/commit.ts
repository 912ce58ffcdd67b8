// Turns what a worker did to a clone's files into one commit, whatever it did to the clone's .git folder.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { git } from '../../adviser/git/run.ts';
import { type LoopContext, MINUTE_MS } from '../context.ts';
import { type CloneContext, DEFAULT_IDENTITY_FLAGS, runGitOnClone } from './clone.ts';

/** Runs git so that new objects go to a scratch folder. The user's repository then gets only the final commit's. */
function createScratchGit(loop: LoopContext, clone: CloneContext) {
  const objects = join(clone.scratch, 'objects');
  mkdirSync(join(objects, 'info'), { recursive: true });
  writeFileSync(join(objects, 'info/alternates'), `${clone.objects}\n`);
  const env = { GIT_OBJECT_DIRECTORY: objects };
  // git waits for ever on a .gitignore that is a named pipe.
  const timeoutMs = loop.settings.commandMinutes * MINUTE_MS;
  return async (args: string[], input?: string) => (await runGitOnClone(clone, args, { input, env, timeoutMs })).trim();
}

/** Writes the files that git does not ignore as a tree, and returns its id. The index is left at `parent`. */
export async function snapshotFiles(loop: LoopContext, clone: CloneContext, parent: string): Promise<string> {
  const run = createScratchGit(loop, clone);
  // `git add` would run `git status` in a submodule, under whatever settings it finds there. `update-index` does not.
  const entries = (await run(['ls-files', '--stage', '-z'])).split('\0');
  const submodules = entries.flatMap((entry) => /^160000 [^\t]+\t(.+)/s.exec(entry)?.[1] ?? []);
  const paths = ['.', ...submodules.map((path) => `:(exclude,literal)${path}`)];
  await run(['add', '--all', '--pathspec-from-file=-', '--pathspec-file-nul'], paths.join('\0'));
  if (submodules.length > 0) await run(['update-index', '--remove', '-z', '--stdin'], `${submodules.join('\0')}\0`);
  const files = await run(['write-tree']);
  await run(['read-tree', '--reset', parent]);
  return files;
}

/**
 * Commits a tree from the scratch folder that `run` uses, unless it is the parent's, and copies the commit's objects into
 * the user's repository. git refuses any that is malformed, such as a path in `.git`.
 */
export async function commitTree(
  loop: LoopContext,
  run: ReturnType<typeof createScratchGit>,
  scratch: string,
  { tree, parent, message }: { tree: string; parent: string; message: string },
): Promise<string | undefined> {
  if (tree === (await run(['rev-parse', `${parent}^{tree}`]))) return undefined;
  const identity = await run(['var', 'GIT_COMMITTER_IDENT']).then(
    () => [],
    () => DEFAULT_IDENTITY_FLAGS,
  );
  const commit = await run([...identity, 'commit-tree', tree, '-p', parent], message);
  const prefix = join(scratch, 'commit');
  const name = await run(['pack-objects', '--quiet', '--revs', prefix], `${commit}\n^${parent}\n`);
  const pack = `${prefix}-${name}.pack`;
  // This comes first because `unpack-objects` writes the files before it checks their trees.
  await run(['index-pack', '--strict', '-o', `${prefix}.idx`, pack]);
  await git(loop, ['unpack-objects', '-q', '--strict'], { input: readFileSync(pack) });
  return commit;
}

/**
 * Commits, on top of `parent`, the files that differ from the snapshot `before`. This leaves out what `setup` wrote.
 */
export async function commitChanges(
  loop: LoopContext,
  clone: CloneContext,
  { parent, before, message }: { parent: string; before: string; message: string },
): Promise<string | undefined> {
  const run = createScratchGit(loop, clone);
  const changes = await run([
    'diff-tree',
    '-r',
    '-z',
    '--no-renames',
    before,
    await snapshotFiles(loop, clone, parent),
  ]);
  // From `:OLD-MODE MODE OLD-ID ID STATUS\0PATH\0` to `MODE ID\tPATH\0`, in which a mode of 0 removes the path.
  const entries = changes.replace(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+\0)/g, '$1 $2\t$3');
  await run(['update-index', '-z', '--index-info'], entries);
  return commitTree(loop, run, clone.scratch, { tree: await run(['write-tree']), parent, message });
}
