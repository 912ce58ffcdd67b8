// The branches that hold the loop's work. A person may commit to one, so a branch is never rewound, and is not deleted
// once it has moved.

import type { WorkflowContext } from '../../adviser/context.ts';
import { isAncestor } from '../../adviser/git/commits.ts';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import type { WorkItem } from '../state/items.ts';

export const BRANCH_PREFIX = 'tiergate/';
/** The trailer that ends the message of each commit that the loop makes. */
export const ITEM_TRAILER = 'Tiergate-Item: ';
export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];

/** Returns null if git fails. */
export function tryGit(context: WorkflowContext, args: string[]): Promise<string | null> {
  return git(context, [...NO_HOOKS, ...args]).catch((error: unknown) =>
    error instanceof UsageError ? null : Promise.reject(error),
  );
}

/** A retried item gets a new branch name, since the old branch may have been pushed. */
export function nameBranch({ id, text, tries, forgiven }: WorkItem): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const name = [id, ...words].join('-').slice(0, 48).replace(/-$/, '');
  return `${BRANCH_PREFIX}${name}${forgiven === undefined ? '' : `-try-${tries}`}`;
}

export async function readBranchTips(context: WorkflowContext): Promise<Map<string, string>> {
  const listing = await git(context, ['for-each-ref', '--format=%(objectname) %(refname:lstrip=2)', 'refs/heads']);
  return new Map([...listing.matchAll(/^(\w+) (.+)$/gm)].map(([, commit = '', branch = '']) => [branch, commit]));
}

/** Makes the item's branch, or moves it forward to its commit. Returns false if it is checked out, or has been added to. */
export async function updateBranch(context: WorkflowContext, { branch, commit }: WorkItem): Promise<boolean> {
  const tip = branch && (await readBranchTips(context)).get(branch);
  if (!branch || !commit || tip === commit) return true;
  const move = ['branch', '--force', '--no-track', branch, commit];
  if (tip) return (await isAncestor(context, tip, commit)) && (await tryGit(context, move)) !== null;
  await git(context, [...NO_HOOKS, ...move]);
  return true;
}

/** Returns false if the branch is kept, because a person has added to it or has it checked out. */
export async function deleteBranch(
  context: WorkflowContext,
  { branch, commit }: Pick<WorkItem, 'branch' | 'commit'>,
): Promise<boolean> {
  const tip = branch && (await readBranchTips(context)).get(branch);
  return !branch || !tip || (tip === commit && (await tryGit(context, ['branch', '-D', branch])) !== null);
}

async function listChangedFiles(context: WorkflowContext, from: string, to: string): Promise<string[]> {
  return (await git(context, ['diff-tree', '-r', '-z', '--name-only', from, to])).split('\0').filter(Boolean);
}

/**
 * Whether the work is in the branch that it started from, perhaps rebased or squashed. If that branch is gone, any
 * branch of the user's counts.
 */
export async function isMerged(context: WorkflowContext, { onto, base, commit }: WorkItem): Promise<boolean> {
  if (!base || !commit) return false;
  const tip = onto && (await readBranchTips(context)).get(onto);
  if (!tip) {
    const containing = await tryGit(context, [
      'for-each-ref',
      '--format=%(refname:lstrip=2)',
      '--contains',
      commit,
      'refs/heads',
    ]);
    return containing?.split('\n').some((branch) => branch !== '' && !branch.startsWith(BRANCH_PREFIX)) ?? false;
  }
  const unmerged = await tryGit(context, ['cherry', tip, commit, base]);
  if (unmerged === null) return false;
  if (!unmerged.includes('+')) return true;
  // `git cherry` does not recognise squashed commits, so the files are compared too.
  const differing = new Set(await listChangedFiles(context, commit, tip));
  return !(await listChangedFiles(context, base, commit)).some((path) => differing.has(path));
}
