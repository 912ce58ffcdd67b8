// The branches that hold finished work. A person may add to one, so none is ever rewound, or deleted once it has moved.

import type { WorkflowContext } from '../../adviser/context.ts';
import { isAncestor } from '../../adviser/git/commits.ts';
import { git } from '../../adviser/git/run.ts';
import { UsageError } from '../../lib/errors.ts';
import type { WorkItem } from '../state/items.ts';

export const BRANCH_PREFIX = 'tiergate/';
/** Opens the last line of each commit that the loop makes. */
export const ITEM_TRAILER = 'Tiergate-Item: ';
export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];

/** Null where git refuses. */
export function tryGit(desk: WorkflowContext, args: string[]): Promise<string | null> {
  return git(desk, [...NO_HOOKS, ...args]).catch((error: unknown) =>
    error instanceof UsageError ? null : Promise.reject(error),
  );
}

/** Work that a person has handed back gets a new name, since the old one may have been pushed. */
export function nameBranch({ id, text, tries, forgiven }: WorkItem): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const name = [id, ...words].join('-').slice(0, 48).replace(/-$/, '');
  return `${BRANCH_PREFIX}${name}${forgiven === undefined ? '' : `-try-${tries}`}`;
}

export async function readBranchTips(desk: WorkflowContext): Promise<Map<string, string>> {
  const listing = await git(desk, ['for-each-ref', '--format=%(objectname) %(refname:lstrip=2)', 'refs/heads']);
  return new Map([...listing.matchAll(/^(\w+) (.+)$/gm)].map(([, commit = '', branch = '']) => [branch, commit]));
}

/** Makes the item's branch, or moves it forward to its commit. Returns false if it is checked out, or has been added to. */
export async function updateBranch(desk: WorkflowContext, { branch, commit }: WorkItem): Promise<boolean> {
  const tip = branch && (await readBranchTips(desk)).get(branch);
  if (!branch || !commit || tip === commit) return true;
  const move = ['branch', '--force', '--no-track', branch, commit];
  if (tip) return (await isAncestor(desk, tip, commit)) && (await tryGit(desk, move)) !== null;
  await git(desk, [...NO_HOOKS, ...move]);
  return true;
}

/** Returns false if the branch is kept, because a person has added to it or has it checked out. */
export async function deleteBranch(
  desk: WorkflowContext,
  { branch, commit }: Pick<WorkItem, 'branch' | 'commit'>,
): Promise<boolean> {
  const tip = branch && (await readBranchTips(desk)).get(branch);
  return !branch || !tip || (tip === commit && (await tryGit(desk, ['branch', '-D', branch])) !== null);
}

async function listChangedFiles(desk: WorkflowContext, from: string, to: string): Promise<string[]> {
  return (await git(desk, ['diff-tree', '-r', '-z', '--name-only', from, to])).split('\0').filter(Boolean);
}

/** Whether the branch that the work began on has it, perhaps rebased or squashed. If that is gone, any of the user's will do. */
export async function isMerged(desk: WorkflowContext, { onto, base, commit }: WorkItem): Promise<boolean> {
  if (!base || !commit) return false;
  const tip = onto && (await readBranchTips(desk)).get(onto);
  if (!tip) {
    const holders = await tryGit(desk, [
      'for-each-ref',
      '--format=%(refname:lstrip=2)',
      '--contains',
      commit,
      'refs/heads',
    ]);
    return holders?.split('\n').some((branch) => branch !== '' && !branch.startsWith(BRANCH_PREFIX)) ?? false;
  }
  const notYetThere = await tryGit(desk, ['cherry', tip, commit, base]);
  if (notYetThere === null) return false;
  if (!notYetThere.includes('+')) return true;
  // Several commits squashed into one show only in the files.
  const differing = new Set(await listChangedFiles(desk, commit, tip));
  return !(await listChangedFiles(desk, base, commit)).some((path) => differing.has(path));
}
