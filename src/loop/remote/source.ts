// Takes a commit to a remote worker through the store, so that it need not be pushed and the worker needs no login.
// Only what a local clone would hold is sent.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { NotShownError } from '../../adviser/context.ts';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { listMergedRefs } from '../git/clone.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { RemoteSource } from './messages.ts';

const MAX_SOURCE_MIB = 64;

/** Returns undefined if the pack is too large. */
async function tryPack(loop: LoopContext, revisions: string[]): Promise<string | undefined> {
  const flags = ['--quiet', '--revs', '--stdout', '--missing=allow-any', '--delta-base-offset', '--window=0'];
  const options = { input: `${revisions.join('\n')}\n`, encoding: 'latin1', maxBytes: MAX_SOURCE_MIB << 20 } as const;
  try {
    return Buffer.from(await git(loop, ['pack-objects', ...flags], options), 'latin1').toString('base64');
  } catch (error) {
    if (error instanceof NotShownError) return undefined;
    throw error;
  }
}

/** The commit with its history, or alone if that is too large. */
export async function packSource(loop: LoopContext, commit: string): Promise<RemoteSource> {
  const lfs = ['grep', '-l', 'filter=lfs', commit, '--', ':(glob)**/.gitattributes'];
  if (await git(loop, lfs, { allowedExitCode: 1 })) throw new UsageError('Files in Git LFS cannot be sent.');
  const refs = await listMergedRefs(loop, commit);
  const file = resolve(loop.root, (await git(loop, ['rev-parse', '--git-path', 'shallow'])).trim());
  const shallow = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  const history = await tryPack(loop, [commit, ...refs.map(({ id }) => id)]);
  if (history) return { pack: history, shallow, refs };
  const pack = await tryPack(loop, [`--shallow ${commit}`, commit]);
  if (!pack) throw new UsageError(`The commit's files take more than ${MAX_SOURCE_MIB} MiB.`);
  return { pack, shallow: [commit], refs: [] };
}

/** `use` gets a context whose root is a repository that holds the source, with no files checked out. */
export function withSource<T>(
  loop: LoopContext,
  owner: string,
  { pack, shallow, refs }: RemoteSource,
  commit: string,
  use: (loop: LoopContext) => Promise<T>,
): Promise<T> {
  return withScratch(loop, owner, async (root, scratch) => {
    const format = `--object-format=${commit.length === 40 ? 'sha1' : 'sha256'}`;
    const env = { GIT_DEFAULT_REF_FORMAT: 'files' };
    await git({ ...loop, root: scratch }, ['init', '--quiet', '--template=', format, '--', root], { env });
    const inSource = { ...loop, root, directory: root };
    if (shallow.length > 0) writeFileSync(join(root, '.git/shallow'), `${shallow.join('\n')}\n`);
    await git(inSource, ['index-pack', '--stdin'], { input: Buffer.from(pack, 'base64') });
    writeFileSync(join(root, '.git/packed-refs'), refs.map(({ id, name }) => `${id} ${name}\n`).join(''));
    return use(inSource);
  });
}
