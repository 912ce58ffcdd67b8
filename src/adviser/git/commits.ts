// Queries about a repository's commits and branches.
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

/** Returns null if git fails, which is how these commands answer "no". */
async function tryGitQuery(context: WorkflowContext, ...args: string[]): Promise<string | null> {
  try {
    return (await git(context, args)).trim();
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

export function resolveCommit(context: WorkflowContext, ref: string): Promise<string | null> {
  return tryGitQuery(context, 'rev-parse', '--verify', '--quiet', `${ref}^{commit}`);
}

/** Throws outside a repository. */
export async function readPosition(context: WorkflowContext): Promise<CheckoutPosition> {
  const [commit, branch, branches] = await Promise.all([
    resolveCommit(context, 'HEAD'),
    git(context, ['branch', '--show-current']),
    git(context, ['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads']),
  ]);
  return { commit, branch: branch.trim() || null, branches: branches.split('\n').filter(Boolean) };
}

export async function isAncestor(context: WorkflowContext, commit: string, of = 'HEAD'): Promise<boolean> {
  return (await tryGitQuery(context, 'merge-base', '--is-ancestor', commit, of)) !== null;
}

/** The merge base with HEAD: `commit` itself, unless it was amended or rebased. Null if there is none. */
export function findMergeBase(context: WorkflowContext, commit: string): Promise<string | null> {
  return tryGitQuery(context, 'merge-base', commit, 'HEAD');
}

/** Where the work branched from `ref`, so that later commits on `ref` do not show as removals. */
export async function findForkPoint(context: WorkflowContext, ref: string): Promise<string> {
  const commit = /^[^-^\0][^\0]*$/.test(ref) ? await resolveCommit(context, ref) : null;
  if (!commit) throw new UsageError(`--base "${ref}" names no commit here. Give a branch, a tag or a commit.`);
  return (await findMergeBase(context, commit)) ?? commit;
}

/** What a repository with no commits is compared with. */
export async function hashEmptyTree(context: WorkflowContext): Promise<string> {
  return (await git(context, ['hash-object', '-t', 'tree', '--stdin'])).trim();
}
