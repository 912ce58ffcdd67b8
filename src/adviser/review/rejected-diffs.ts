// Remembers a diff that got RECONSULT, so that it cannot be resubmitted unchanged until some review approves it.
import { UsageError } from '../../lib/errors.ts';
import type { WorkflowContext } from '../context.ts';
import { hashDiff, type ReviewDiff } from '../git/diff.ts';
import { loadLatestPlan, PLAN_TTL_MS } from '../plan/stored-plan.ts';

const toRejectionKey = ({ workspace }: WorkflowContext, diff: ReviewDiff) =>
  `plan/rejected/${hashDiff(diff)}/${workspace}`;

export async function recordRejectedDiff(context: WorkflowContext, diff: ReviewDiff): Promise<void> {
  await context.services.store.memory.set(
    toRejectionKey(context, diff),
    { planId: (await loadLatestPlan(context))?.id },
    PLAN_TTL_MS,
  );
}

export async function refuseRejectedDiff(context: WorkflowContext, diff: ReviewDiff): Promise<void> {
  const rejected = await context.services.store.memory.get<{ planId?: string }>(toRejectionKey(context, diff));
  if (!rejected) return;
  const latest = await loadLatestPlan(context);
  if (latest && latest.id !== rejected.planId) return;
  throw new UsageError(
    'This diff has had RECONSULT, and has not changed since. Change the work, or make a new plan with `tiergate plan`.',
  );
}
