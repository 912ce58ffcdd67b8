// Checks that run before the loop spends any money.

import { isAncestor, readPosition } from '../adviser/git/commits.ts';
import { git } from '../adviser/git/run.ts';
import { requireModel } from '../adviser/model-call.ts';
import { LOOP_FILE } from '../evidence/gate.ts';
import { UsageError } from '../lib/errors.ts';
import type { LoopContext } from './context.ts';
import { BRANCH_PREFIX, isMerged, readBranchTips } from './git/branches.ts';
import { requireWorker } from './stages/agent.ts';
import { listItems } from './state/items.ts';
import { toWorkspaceStore } from './state/journals.ts';

/** The commit and branch that work starts from. The fields are copied into the item. */
export interface StartingPoint {
  base: string;
  onto?: string;
  holds: string[];
}

export async function readStartingPoint(loop: LoopContext): Promise<StartingPoint> {
  const { settings, root } = loop;
  const { commit, branch } = await readPosition(loop);
  if (!settings.file) throw new UsageError(`${root} has no ${LOOP_FILE}. Run \`tiergate init\` there, and read it.`);
  if (settings.gate.length === 0) {
    throw new UsageError(
      `${settings.file} has no gate. Name the checks that work must pass, as in \`gate: [npm test]\`.`,
    );
  }
  if (!commit) throw new UsageError(`${root} has no commit yet, and the loop works from commits. Make the first.`);
  const wouldPublish =
    settings.ship &&
    (await git(loop, ['remote'])) &&
    (await git(loop, ['rev-list', '-1', commit, '--not', '--remotes', '--']));
  const holds = wouldPublish ? ['it builds on commits of yours that no remote has'] : [];
  return { base: commit, onto: branch ?? undefined, holds };
}

export function checkWorker(loop: LoopContext): void {
  const { settings, services } = loop;
  requireWorker(loop);
  if (requireModel(loop, settings.workerTier).id === services.config.catalogue.tiers.fable?.id) {
    throw new UsageError(
      `The ${settings.workerTier} tier is Fable's own model, which would verify its own work. Change \`workerTier\`.`,
    );
  }
}

/**
 * The diff policy checks only changes after the base commit, so the base must not include work that nobody has
 * accepted.
 */
async function checkBranches(loop: LoopContext, { base, onto }: StartingPoint): Promise<void> {
  const own = BRANCH_PREFIX.slice(0, -1);
  if ((await readBranchTips(loop)).has(own)) {
    throw new UsageError(
      `The branch ${own} keeps git from making any under ${BRANCH_PREFIX}. Rename it: \`git branch -m ${own} NAME\`.`,
    );
  }
  const createOwnWorkError = (what: string, or = '') =>
    new UsageError(
      `The checkout is on ${what}, which new work must not build on. Switch back to your own branch${or}.`,
    );
  if (onto?.startsWith(BRANCH_PREFIX)) throw createOwnWorkError(onto);
  for (const item of [
    ...(await listItems(toWorkspaceStore(loop), 'waiting')),
    ...(await listItems(toWorkspaceStore(loop), 'pending')),
  ]) {
    const isInBase = item.commit && (await isAncestor(loop, item.commit, base));
    if (isInBase && !(await isMerged(loop, item)))
      throw createOwnWorkError(
        `the work of item ${item.id}`,
        item.state === 'waiting' ? `, or close it with \`tiergate queue reject ${item.id}\`` : '',
      );
  }
}

export async function checkReady(loop: LoopContext, start: StartingPoint): Promise<void> {
  checkWorker(loop);
  await checkBranches(loop, start);
}
