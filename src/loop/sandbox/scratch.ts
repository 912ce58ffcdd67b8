// Scratch folders in TIERGATE_HOME. Each belongs to one owner, such as an item, and lasts for one stage.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { git } from '../../adviser/git/run.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { endProcessTree } from '../../lib/process-tree.ts';
import { type LoopContext, toOwnerMark } from '../context.ts';
import { BRANCH_PREFIX, NO_HOOKS } from '../git/branches.ts';
import { prepareScratch } from './sandbox.ts';

/** For clean-up, which must continue after the user interrupts. */
export function withoutInterrupt(loop: LoopContext): LoopContext {
  return { ...loop, signal: new AbortController().signal };
}

const toScratchRoot = (loop: LoopContext) => join(loop.services.config.home, 'worktrees');
const toScratchFolder = (loop: LoopContext, owner: string) => join(toScratchRoot(loop), toOwnerMark(loop, owner));
const toCheckoutName = (owner: string) => `tiergate-${owner}`;

/** Makes a folder that outlasts a stage. It may be deleted whenever no loop runs. */
export function ensureCacheFolder(loop: LoopContext, name: 'history' | 'downloads'): string {
  const folder = join(loop.services.config.home, 'cache', toOwnerMark(loop, name));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return realpathSync(folder);
}

export function removeFolder(folder: string): void {
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  try {
    remove();
  } catch {
    // Some tools, such as Go, leave folders that their owner cannot write to.
    spawnSync('chmod', ['-R', 'u+rwx', folder]);
    remove();
  }
}

const reportLeftover = (loop: LoopContext) => (error: unknown) =>
  loop.say(`Something is left to remove by hand: ${getErrorMessage(error)}`);

/** Ends the owner's processes, and removes its folder. */
export async function clearScratch(loop: LoopContext, owner: string): Promise<void> {
  await endProcessTree(toOwnerMark(loop, owner));
  try {
    removeFolder(toScratchFolder(loop, owner));
  } catch (error) {
    reportLeftover(loop)(error);
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Cleans up after dead processes, for owners whose name is `prefix` followed by a process id. */
export async function clearAbandoned(loop: LoopContext, prefix: string): Promise<void> {
  const start = toOwnerMark(loop, prefix);
  const names = existsSync(toScratchRoot(loop)) ? readdirSync(toScratchRoot(loop)) : [];
  for (const rest of names.flatMap((name) => (name.startsWith(start) ? name.slice(start.length) : []))) {
    if (!isRunning(Number.parseInt(rest, 10))) await clearScratch(loop, prefix + rest);
  }
}

/**
 * Removes git's record of an item's worktree: that of `ship`, or one that 0.1.0 left, which had a branch of its own.
 * Not `git worktree prune`, which would also forget the user's worktrees on a disk that is not mounted.
 */
export async function removeWorktreeRecord(interruptible: LoopContext, id: string): Promise<void> {
  const loop = withoutInterrupt(interruptible);
  const common = resolve(loop.root, (await git(loop, ['rev-parse', '--git-common-dir'])).trim());
  removeFolder(join(common, 'worktrees', toCheckoutName(id)));
  await git(loop, [...NO_HOOKS, 'update-ref', '-d', `refs/heads/${BRANCH_PREFIX}work-${id}`]).catch(
    reportLeftover(loop),
  );
}

/** `use` gets the path at which to make a checkout, and the folder around it. */
export async function withScratch<T>(
  loop: LoopContext,
  owner: string,
  use: (root: string, scratch: string) => Promise<T>,
): Promise<T> {
  const folder = toScratchFolder(loop, owner);
  if (existsSync(folder)) await clearScratch(loop, owner);
  try {
    prepareScratch(loop.services.config, folder);
    const scratch = realpathSync(folder);
    return await use(join(scratch, toCheckoutName(owner)), scratch);
  } finally {
    await clearScratch(loop, owner);
  }
}
