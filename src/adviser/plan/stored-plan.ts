// A workspace's latest plan, kept for its checkpoint and its review.
import { UsageError } from '../../lib/errors.ts';
import type { AdviserTranscript } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { type CheckoutPosition, isAncestor } from '../git/commits.ts';
import type { ReviewVerdict } from './answers.ts';

export const PLAN_TTL_MS = 24 * 60 * 60 * 1000;

export interface StoredPlan extends CheckoutPosition {
  id: string;
  tasks: string[];
  at: number;
  /** As it was sent, since the conversation must go on with the same one after an upgrade. */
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

export async function loadLatestPlan(desk: WorkflowContext): Promise<StoredPlan | undefined> {
  const { memory } = desk.services.store;
  const id = await memory.get<string>(toLatestKey(desk));
  return id === undefined ? undefined : memory.get<StoredPlan>(toPlanKey(id));
}

export async function updatePlan({ services }: WorkflowContext, plan: StoredPlan): Promise<void> {
  await services.store.memory.set(toPlanKey(plan.id), plan, Math.max(1, plan.at + PLAN_TTL_MS - services.clock.now()));
}

export async function replacePlan(desk: WorkflowContext, plan: StoredPlan): Promise<void> {
  const { memory } = desk.services.store;
  const earlier = await memory.get<string>(toLatestKey(desk));
  await updatePlan(desk, plan);
  await memory.set(toLatestKey(desk), plan.id, PLAN_TTL_MS);
  if (earlier) await memory.delete(toPlanKey(earlier));
}

/** A branch made since may well be for the plan. */
export function isForAnotherBranch(plan: StoredPlan, { branch }: CheckoutPosition): boolean {
  return branch !== null && branch !== plan.branch && plan.branches.includes(branch);
}

/** Why a plan is not about the work that is checked out, if it is not. */
export async function explainStaleness(
  desk: WorkflowContext,
  plan: StoredPlan,
  position: CheckoutPosition,
): Promise<string | undefined> {
  const hasMovedOn = plan.review !== undefined && plan.reviewedCommit !== position.commit;
  if (plan.review === 'SHIP' || hasMovedOn) return 'has been reviewed already';
  if (isForAnotherBranch(plan, position)) return 'was made on another branch';
  if (plan.commit && !(await isAncestor(desk, plan.commit))) return 'was made on a commit that is not in this history';
  return undefined;
}

/**
 * Gives one process at a time the plan's next turn, with the plan as it then stands. A cap is used up only by what
 * `turn` stores, so a call that fails leaves it. The lock is an open entry, which closes when its process dies.
 */
export async function withPlanLock<T>(
  desk: WorkflowContext,
  id: string,
  turn: (plan: StoredPlan) => Promise<T>,
): Promise<T> {
  const { store, clock } = desk.services;
  const turns = store.journal<null>(desk.workspace, 'plan-turns');
  const own = await turns.admit([{ run: id }], ([found]) => {
    if (found?.[0]?.open)
      throw new UsageError('Another checkpoint or review of this plan is under way. Wait for its answer.');
    return { id: `plan-turns/${id}`, at: clock.now(), topic: '', run: id, open: true, value: null };
  });
  try {
    const plan = await store.memory.get<StoredPlan>(toPlanKey(id));
    if (!plan) throw new UsageError('The plan has just been replaced, or has expired. Run the command again.');
    return await turn(plan);
  } finally {
    // It also closes with the store, so a failure here is no reason to lose an answer.
    await turns.save({ ...own, open: false }).catch(() => {});
  }
}
