// Takes a commit to a remote worker through the store, so that it need not be pushed and the worker needs no login.
// Only what a local clone would hold is sent. It travels in parts, so that neither side holds it all in memory.
import { appendFileSync, createReadStream, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { listMergedRefs } from '../git/clone.ts';
import { writePack } from '../git/history-pack.ts';
import { withScratch } from '../sandbox/scratch.ts';
import { parseMessage, type RemoteJob, sourceSchema } from './messages.ts';

const MAX_SOURCE_MIB = 64;
const PART_BYTES = 512 << 10;

const findGitPath = async (loop: LoopContext, name: string) =>
  resolve(loop.root, (await git(loop, ['rev-parse', '--git-path', name])).trim());

/** Whether the objects are small enough where they are now, which takes far less time to learn than packing them. */
async function isSmallOnDisk(loop: LoopContext, revision: string): Promise<boolean> {
  const bytes = await git(loop, ['rev-list', '--objects', '--disk-usage', '--missing=allow-any', revision, '--']);
  return Number(bytes) <= MAX_SOURCE_MIB << 20;
}

/** Packs the commit with its history, or alone if that is too large. */
async function packSource(loop: LoopContext, commit: string, folder: string) {
  const lfs = ['grep', '-l', 'filter=lfs', commit, '--', ':(glob)**/.gitattributes'];
  if (await git(loop, lfs, { allowedExitCode: 1 })) throw new UsageError('Files in Git LFS cannot be sent.');
  const objects = await findGitPath(loop, 'objects');
  async function tryPack(measured: string, revisions: string[]): Promise<string | undefined> {
    const pack = (await isSmallOnDisk(loop, measured)) && (await writePack(loop, objects, folder, revisions));
    // A pack is larger than that if it lacks the objects that its own were stored as deltas of.
    return pack && statSync(pack).size <= MAX_SOURCE_MIB << 20 ? pack : undefined;
  }

  const refs = await listMergedRefs(loop, commit);
  const file = await findGitPath(loop, 'shallow');
  const shallow = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  const history = await tryPack(commit, [commit, ...refs.map(({ id }) => id)]);
  if (history) return { pack: history, shallow, refs };
  const pack = await tryPack(`${commit}^{tree}`, [`--shallow ${commit}`, commit]);
  if (!pack) throw new UsageError(`The commit's files take more than ${MAX_SOURCE_MIB} MiB.`);
  return { pack, shallow: [commit], refs: [] };
}

/** `store` returns the id under which it stored the data. This returns the id of the whole source. */
export function sendSource(
  loop: LoopContext,
  owner: string,
  commit: string,
  store: (data: unknown) => Promise<string>,
): Promise<string> {
  return withScratch(loop, owner, async (_, scratch) => {
    const { pack, shallow, refs } = await packSource(loop, commit, join(scratch, 'objects'));
    const parts: string[] = [];
    for await (const part of createReadStream(pack, { highWaterMark: PART_BYTES, signal: loop.signal }))
      parts.push(await store(part.toString('base64')));
    return store({ parts, shallow, refs });
  });
}

/**
 * `read` returns stored data as JSON. `use` gets a context whose root is a repository that holds the source, with no
 * files checked out.
 */
export function withSource<T>(
  loop: LoopContext,
  owner: string,
  { source, base }: Pick<RemoteJob, 'source' | 'base'>,
  read: (id: string) => Promise<string>,
  use: (loop: LoopContext) => Promise<T>,
): Promise<T> {
  return withScratch(loop, owner, async (root, scratch) => {
    const { parts, shallow, refs } = parseMessage(sourceSchema, await read(source), 'repository');
    const format = `--object-format=${base.length === 40 ? 'sha1' : 'sha256'}`;
    const env = { GIT_DEFAULT_REF_FORMAT: 'files' };
    await git({ ...loop, root: scratch }, ['init', '--quiet', '--template=', format, '--', root], { env });
    const inSource = { ...loop, root, directory: root };
    if (shallow.length > 0) writeFileSync(join(root, '.git/shallow'), `${shallow.join('\n')}\n`);
    const pack = join(root, '.git/objects/pack/pack-source.pack');
    for (const id of parts) appendFileSync(pack, parseMessage(z.string(), await read(id), 'repository'), 'base64');
    await git(inSource, ['index-pack', pack]);
    writeFileSync(join(root, '.git/packed-refs'), refs.map(({ id, name }) => `${id} ${name}\n`).join(''));
    return use(inSource);
  });
}
