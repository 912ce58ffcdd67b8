// Brings a remote worker's commit back as a git bundle. The sender does not trust it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { WorkflowError } from '../../adviser/context.ts';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import { type LoopContext, MINUTE_MS } from '../context.ts';
import { NO_HOOKS } from '../git/branches.ts';
import { commitTree } from '../git/commit.ts';
import { withScratch } from '../sandbox/scratch.ts';

const MAX_BUNDLE_MIB = 16;
const MAX_UNPACKED_MIB = 128;
const REF = 'refs/tiergate/work';

/** Returns it in base64. */
export async function createBundle(loop: LoopContext, base: string, commit: string): Promise<string> {
  await git(loop, [...NO_HOOKS, 'update-ref', REF, commit]);
  const options = { encoding: 'latin1', maxBytes: MAX_BUNDLE_MIB << 20 } as const;
  const bundle = await git(loop, ['bundle', 'create', '--quiet', '-', REF, `^${base}`], options).catch(
    (error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
      throw new WorkflowError('worker', `The work does not fit in a bundle of ${MAX_BUNDLE_MIB} MiB: ${error.message}`);
    },
  );
  return Buffer.from(bundle, 'latin1').toString('base64');
}

async function unbundle(loop: LoopContext, scratch: string, bundle: Buffer, parent: string, message: string) {
  if (bundle.length > MAX_BUNDLE_MIB << 20) throw new UsageError(`it is larger than ${MAX_BUNDLE_MIB} MiB.`);
  const [file, objects] = [join(scratch, 'work.bundle'), join(scratch, 'objects')];
  writeFileSync(file, bundle);
  mkdirSync(join(objects, 'pack'), { recursive: true });
  // Its objects stay in the scratch folder until they have passed every check.
  const own = resolve(loop.root, (await git(loop, ['rev-parse', '--git-path', 'objects'])).trim());
  const alone = { GIT_OBJECT_DIRECTORY: objects };
  const env = { ...alone, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(own) };
  const timeoutMs = loop.settings.commandMinutes * MINUTE_MS;
  const run = async (args: string[], input?: string) => (await git(loop, args, { input, env, timeoutMs })).trim();

  const [, commit] = /^(\w+) \S+$/.exec(await run(['bundle', 'unbundle', file])) ?? [];
  if (!commit || (await run(['rev-list', '--parents', '-1', commit, '--'])) !== `${commit} ${parent}`)
    throw new UsageError(`it is not one commit on top of ${parent.slice(0, 12)}.`);
  const sizes = await git(loop, ['cat-file', '--batch-all-objects', '--batch-check=%(objectsize)'], { env: alone });
  if (sizes.split('\n').reduce((sum, size) => sum + Number(size), 0) > MAX_UNPACKED_MIB << 20)
    throw new UsageError(`it unpacks to more than ${MAX_UNPACKED_MIB} MiB.`);
  return commitTree(loop, run, scratch, { tree: await run(['rev-parse', `${commit}^{tree}`]), parent, message });
}

/** Takes only the files, and commits them with this machine's author and message. Undefined if none changed. */
export function importBundle(
  loop: LoopContext,
  owner: string,
  bundle: string,
  { parent, message }: { parent: string; message: string },
): Promise<string | undefined> {
  return withScratch(loop, owner, (_, scratch) =>
    unbundle(loop, scratch, Buffer.from(bundle, 'base64'), parent, message).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
      throw new WorkflowError('worker', `The remote worker's bundle is refused: ${error.message}`);
    }),
  );
}
