// A diff that had RECONSULT cannot be put to one reviewer after another until one approves it.
import { UsageError } from '../../lib/errors.ts';
import type { WorkflowContext } from '../context.ts';
import { hashDiff, type ReviewDiff } from '../git/diff.ts';
import { loadLatestPlan, PLAN_TTL_MS } from '../plan/stored-plan.ts';

const toRejectionKey = ({ workspace }: WorkflowContext, diff: ReviewDiff) =>
  `plan/rejected/${hashDiff(diff)}/${workspace}`;

export async function recordRejectedDiff(desk: WorkflowContext, diff: ReviewDiff): Promise<void> {
  await desk.services.store.memory.set(
    toRejectionKey(desk, diff),
    { planId: (await loadLatestPlan(desk))?.id },
    PLAN_TTL_MS,
  );
}

export async function refuseRejectedDiff(desk: WorkflowContext, diff: ReviewDiff): Promise<void> {
  const rejected = await desk.services.store.memory.get<{ planId?: string }>(toRejectionKey(desk, diff));
  if (!rejected) return;
  const latest = await loadLatestPlan(desk);
  if (latest && latest.id !== rejected.planId) return;
  throw new UsageError(
    'This diff has had RECONSULT, and has not changed since. Change the work, or make a new plan with `tiergate plan`.',
  );
}
