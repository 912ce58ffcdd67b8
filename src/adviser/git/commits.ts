// Where a repository stands: its commit and its branches.
import { UsageError } from '../../lib/errors.ts';
import type { WorkflowContext } from '../context.ts';
import { git } from './run.ts';

export interface CheckoutPosition {
  /** Null before the first commit. */
  commit: string | null;
  /** Null when none is checked out. */
  branch: string | null;
  branches: string[];
}

/** Null where git fails, which is how it answers no. */
async function tryGitQuery(desk: WorkflowContext, ...args: string[]): Promise<string | null> {
  try {
    return (await git(desk, args)).trim();
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

export function resolveCommit(desk: WorkflowContext, ref: string): Promise<string | null> {
  return tryGitQuery(desk, 'rev-parse', '--verify', '--quiet', `${ref}^{commit}`);
}

/** Outside a repository, this is the error that says so. */
export async function readPosition(desk: WorkflowContext): Promise<CheckoutPosition> {
  const [commit, branch, branches] = await Promise.all([
    resolveCommit(desk, 'HEAD'),
    git(desk, ['branch', '--show-current']),
    git(desk, ['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads']),
  ]);
  return { commit, branch: branch.trim() || null, branches: branches.split('\n').filter(Boolean) };
}

export async function isAncestor(desk: WorkflowContext, commit: string, of = 'HEAD'): Promise<boolean> {
  return (await tryGitQuery(desk, 'merge-base', '--is-ancestor', commit, of)) !== null;
}

/** `commit` itself, unless it has been amended or rebased. Null if HEAD shares nothing with it. */
export function findMergeBase(desk: WorkflowContext, commit: string): Promise<string | null> {
  return tryGitQuery(desk, 'merge-base', commit, 'HEAD');
}

/** Where the work left `ref`, so that what has been added to `ref` since does not show as removed. */
export async function findForkPoint(desk: WorkflowContext, ref: string): Promise<string> {
  const commit = /^[^-^\0][^\0]*$/.test(ref) ? await resolveCommit(desk, ref) : null;
  if (!commit) throw new UsageError(`--base "${ref}" names no commit here. Give a branch, a tag or a commit.`);
  return (await findMergeBase(desk, commit)) ?? commit;
}

/** What a repository with no commits is compared with. */
export async function hashEmptyTree(desk: WorkflowContext): Promise<string> {
  return (await git(desk, ['hash-object', '-t', 'tree', '--stdin'])).trim();
}
