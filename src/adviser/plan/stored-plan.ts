// A workspace's latest plan, kept for its checkpoint and its review.

import type { z } from 'zod';
import { UsageError } from '../../lib/errors.ts';
import { type AdviserTranscript, advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { type CheckoutPosition, isAncestor } from '../git/commits.ts';
import { CONVERSATION_FORMAT, type ReviewVerdict } from './answers.ts';

export const PLAN_TTL_MS = 24 * 60 * 60 * 1000;

export interface StoredPlan extends CheckoutPosition {
  id: string;
  tasks: string[];
  at: number;
  /** The system prompt as it was sent, since the conversation must keep it even after tiergate is upgraded. */
  system: string;
  /** It holds code, so it is dropped once the plan has had its review. */
  transcript?: AdviserTranscript;
  hadCheckpoint: boolean;
  review?: ReviewVerdict;
  /** HEAD at the time of the review. */
  reviewedCommit?: string | null;
}

const toLatestKey = ({ workspace }: WorkflowContext) => `plan/latest/${workspace}`;
const toPlanKey = (id: string) => `plan/kept/${id}`;

export async function loadLatestPlan(context: WorkflowContext): Promise<StoredPlan | undefined> {
  const { memory } = context.services.store;
  const id = await memory.get<string>(toLatestKey(context));
  return id === undefined ? undefined : memory.get<StoredPlan>(toPlanKey(id));
}

export async function updatePlan({ services }: WorkflowContext, plan: StoredPlan): Promise<void> {
  await services.store.memory.set(toPlanKey(plan.id), plan, Math.max(1, plan.at + PLAN_TTL_MS - services.clock.now()));
}

export async function replacePlan(context: WorkflowContext, plan: StoredPlan): Promise<void> {
  const { memory } = context.services.store;
  const earlier = await memory.get<string>(toLatestKey(context));
  await updatePlan(context, plan);
  await memory.set(toLatestKey(context), plan.id, PLAN_TTL_MS);
  if (earlier) await memory.delete(toPlanKey(earlier));
}

/** A branch that was created after the plan may be meant for it, so only older branches count. */
export function isForAnotherBranch(plan: StoredPlan, { branch }: CheckoutPosition): boolean {
  return branch !== null && branch !== plan.branch && plan.branches.includes(branch);
}

/** Why the plan does not apply to the work that is checked out, or undefined if it does. */
export async function explainStaleness(
  context: WorkflowContext,
  plan: StoredPlan,
  position: CheckoutPosition,
): Promise<string | undefined> {
  const hasMovedOn = plan.review !== undefined && plan.reviewedCommit !== position.commit;
  if (plan.review === 'SHIP' || hasMovedOn) return 'has been reviewed already';
  if (isForAnotherBranch(plan, position)) return 'was made on another branch';
  if (plan.commit && !(await isAncestor(context, plan.commit)))
    return 'was made on a commit that is not in this history';
  return undefined;
}

/**
 * Runs `use` under the plan's lock, with the plan as it is then stored. The plan's one checkpoint or review is used up
 * only when `use` stores it, so a failed call can be repeated. The lock is an open journal entry, which closes when its
 * process dies.
 */
export async function withPlanLock<T>(
  context: WorkflowContext,
  id: string,
  use: (plan: StoredPlan) => Promise<T>,
): Promise<T> {
  const { store, clock } = context.services;
  const locks = store.journal<null>(context.workspace, 'plan-turns');
  const lock = await locks.admit([{ run: id }], ([found]) => {
    if (found?.[0]?.open)
      throw new UsageError('Another checkpoint or review of this plan is under way. Wait for its answer.');
    return { id: `plan-turns/${id}`, at: clock.now(), topic: '', run: id, open: true, value: null };
  });
  try {
    const plan = await store.memory.get<StoredPlan>(toPlanKey(id));
    if (!plan) throw new UsageError('The plan has just been replaced, or has expired. Run the command again.');
    return await use(plan);
  } finally {
    // Closing the store also releases the lock, so a failure here should not discard the answer.
    await locks.save({ ...lock, open: false }).catch(() => {});
  }
}

/** One turn of a plan's conversation. Little but the question differs between turns, so that the prompt cache stays valid. */
export function askInPlanConversation<V>(
  context: WorkflowContext,
  { system, transcript }: Pick<StoredPlan, 'system' | 'transcript'>,
  turn: { stage: string; prompt: string; verdict: z.ZodType<V> },
) {
  const { planEffort, reviewEffort } = context.services.config.adviser;
  return advise(context, {
    ...turn,
    tier: 'fable',
    effort: turn.stage === 'review' ? reviewEffort : planEffort,
    system,
    format: CONVERSATION_FORMAT,
    resumeFrom: transcript,
  });
}
