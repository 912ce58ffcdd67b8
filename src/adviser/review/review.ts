// Reviews the changes in a workspace: in the conversation that planned them (warm), or in a new one (cold).
import { isDeepStrictEqual } from 'node:util';
import type { Tier } from '../../core/model.ts';
import { inspectWork } from '../../evidence/inspect.ts';
import { recordWork } from '../../evidence/journal.ts';
import { buildStatus } from '../../evidence/status.ts';
import { headline } from '../../evidence/status-words.ts';
import { UsageError } from '../../lib/errors.ts';
import { advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { type CheckoutPosition, findForkPoint, findMergeBase, isAncestor, readPosition } from '../git/commits.ts';
import { buildReviewDiff, isPartial, type OmittedFile, type ReviewDiff } from '../git/diff.ts';
import { REVIEW_ANSWER, type ReviewVerdict } from '../plan/answers.ts';
import { buildConstraints } from '../plan/brief.ts';
import { fitList } from '../plan/fit-tokens.ts';
import { toWorkspacePath } from '../plan/sources.ts';
import {
  askInPlanConversation,
  explainStaleness,
  isForAnotherBranch,
  loadLatestPlan,
  type StoredPlan,
  updatePlan,
  withPlanLock,
} from '../plan/stored-plan.ts';
import { loadPrompt, wrapInTag } from '../prompts.ts';
import { recordRejectedDiff, refuseRejectedDiff } from './rejected-diffs.ts';

const MAX_OMITTED_LIST_TOKENS = 8000;

export interface ReviewRequest {
  base?: string;
  tier?: Tier;
  /** Do not use the workspace's plan. */
  cold?: boolean;
  /** Review only these files and folders. */
  files?: string[];
}

export interface ReviewResult {
  /** RECONSULT, whatever the model said, if the review was partial or is outdated. */
  verdict: ReviewVerdict;
  claimedVerdict: ReviewVerdict;
  summary: string;
  fixes: string[];
  /** Whether the review continued the plan's conversation, and if so that plan's tasks. */
  warm: boolean;
  tasks: string[];
  /** The commit that the work was compared with. Null before the first. */
  base: string | null;
  files: string[];
  leftOut: OmittedFile[];
  /** Some of the code that was to be reviewed was not shown. */
  partial: boolean;
  /** The diff changed while it was being reviewed. */
  outdated: boolean;
  gateClosed: boolean;
  /** Whether checks have proved the work. No verdict changes this. */
  verified: boolean;
  notes: string[];
  model: string;
  costUsd: number;
}

interface ReviewScope {
  base: string | null;
  /** The base leaves out commits of the plan's work that no review has approved. */
  skipsCommits: boolean;
  /** HEAD, as the review began. */
  head: string | null;
  only?: string[];
  tier: Tier;
  notes: string[];
}

function inspectWorkspace({ store, runners }: WorkflowContext['services'], workspace: string) {
  return inspectWork({ store, runners, workspace });
}

async function summarizeEvidence({ services, workspace }: WorkflowContext) {
  const status = buildStatus(workspace, await inspectWorkspace(services, workspace), services.clock.now());
  const { verified, checks, mutationGeneration } = status;
  const lines = checks.map(({ name, kind, result, generation, detail, dismissed, claim }) => {
    const remarks = [kind, claim && 'only claimed', detail, generation < mutationGeneration && 'before the last edit'];
    return `${result}: ${name} (${[...remarks, dismissed && `set aside: ${dismissed}`].filter(Boolean).join(', ')})`;
  });
  return {
    verified,
    text: [`${headline(status)}.`, ...(lines.length > 0 ? lines : ['No check is on record.'])].join('\n'),
  };
}

function formatOmitted({ leftOut }: ReviewDiff, partial: boolean): string[] {
  if (leftOut.length === 0) return [];
  const lines = leftOut.map(({ path, reason }) => `${JSON.stringify(path)}: ${reason}`);
  const warning = 'This review is partial: some of the changed code could not be shown.\n';
  return [wrapInTag('left-out', (partial ? warning : '') + fitList(lines, MAX_OMITTED_LIST_TOKENS))];
}

function requireChanges({ files, leftOut }: ReviewDiff, { base, notes }: ReviewScope): void {
  if (files.length > 0) return;
  const reasons = leftOut.map(({ path, reason }) => `${path}: ${reason}`);
  const since = base ? `since ${base.slice(0, 12)}` : 'in this repository';
  const problem =
    leftOut.length > 0
      ? `There is nothing to review, since no changed file can be shown:\n${fitList(reasons, 1000)}`
      : `There is nothing to review: the diff is empty ${since}. For work that is committed, give --base.`;
  throw new UsageError([problem, ...notes].join('\n'));
}

async function askCold(context: WorkflowContext, tier: Tier, files: string[], prompt: string) {
  return advise(context, {
    stage: 'review',
    tier,
    effort: context.services.config.adviser.reviewEffort,
    system: loadPrompt('review'),
    prompt: `${await buildConstraints(context, files)}\n${prompt}`,
    verdict: REVIEW_ANSWER,
  });
}

async function reviewScope(context: WorkflowContext, scope: ReviewScope, plan?: StoredPlan): Promise<ReviewResult> {
  const { services, workspace } = context;
  const { base, skipsCommits, head, only, tier, notes } = scope;
  context.progress('Reading the diff');
  const diff = await buildReviewDiff(context, base, only);
  requireChanges(diff, scope);
  await refuseRejectedDiff(context, diff);
  const { files, leftOut } = diff;
  const partial = isPartial(diff);
  const evidence = wrapInTag('evidence', (await summarizeEvidence(context)).text);
  const prompt = [wrapInTag('diff', diff.text), ...formatOmitted(diff, partial), evidence].join('\n');

  const answer = plan
    ? await askInPlanConversation(context, plan, { stage: 'review', prompt, verdict: REVIEW_ANSWER })
    : await askCold(context, tier, files, prompt);

  // Read before the diff is checked again, so that a later edit is not counted as reviewed.
  const at = services.clock.now();
  const { mutationGeneration: generation } = (await inspectWorkspace(services, workspace)).state;
  const outdated = !isDeepStrictEqual(await buildReviewDiff(context, base, only), diff);
  const { verdict: claimedVerdict, summary, fixes } = answer.verdict;
  const isValid = !partial && !outdated;
  const verdict = isValid ? claimedVerdict : 'RECONSULT';
  const coversAllWork = isValid && !skipsCommits && !leftOut.some(({ reason }) => reason === 'not asked for');
  const gateClosed = coversAllWork && verdict !== 'RECONSULT';
  if (isValid && verdict === 'RECONSULT') await recordRejectedDiff(context, diff);
  if (coversAllWork) {
    const approval = gateClosed ? { generation, at, withFixes: fixes.length > 0 } : undefined;
    await recordWork(services.store, workspace, [{ type: 'review', approval, at }]);
    if (plan) await updatePlan(context, { ...plan, review: verdict, reviewedCommit: head, transcript: undefined });
  }
  return {
    verdict,
    claimedVerdict,
    summary,
    fixes,
    warm: plan !== undefined,
    tasks: plan?.tasks ?? [],
    base,
    files,
    leftOut,
    partial,
    outdated,
    gateClosed,
    verified: (await summarizeEvidence(context)).verified,
    notes,
    model: answer.model,
    costUsd: answer.costUsd,
  };
}

function refuseSecondReview({ review }: StoredPlan): void {
  if (!review) return;
  const next =
    review === 'FIX-THEN-SHIP'
      ? 'Fixes are checked by tests, not by asking again.'
      : 'Make a new plan for what is left.';
  throw new UsageError(`This plan has had its review, which was ${review}. ${next} For other work, give --cold.`);
}

/**
 * The commit at which the plan's work began, even if the plan is stale. Undefined if there is no plan for this branch,
 * or a review has approved its work.
 */
async function findStartOfWork(
  context: WorkflowContext,
  position: CheckoutPosition,
  plan?: StoredPlan,
): Promise<string | null | undefined> {
  if (!plan || isForAnotherBranch(plan, position)) return undefined;
  const hasMovedOn = plan.review === 'FIX-THEN-SHIP' && plan.reviewedCommit !== position.commit;
  if (plan.review === 'SHIP' || hasMovedOn) return undefined;
  return plan.commit && findMergeBase(context, plan.commit);
}

async function isLater(context: WorkflowContext, base: string | null, start: string | null): Promise<boolean> {
  return base !== null && (start === null || !(await isAncestor(context, base, start)));
}

function describeSkippedCommits(start: string | null): string {
  const whole = start ? `give --base ${start.slice(0, 12)}` : 'leave off --base and --cold';
  return `This leaves out commits made since the plan, so it closes no gate and uses up no review. To include them, ${whole}.`;
}

export async function review(
  context: WorkflowContext,
  { base, tier = 'fable', cold, files }: ReviewRequest,
): Promise<ReviewResult> {
  const position = await readPosition(context);
  const latest = await loadLatestPlan(context);
  const stale = latest && !cold && (await explainStaleness(context, latest, position));
  const plan = cold || stale ? undefined : latest;
  const start = await findStartOfWork(context, position, latest);
  const defaultBase = cold || start === undefined ? position.commit : start;
  const from = base === undefined ? defaultBase : await findForkPoint(context, base);
  const skipsCommits =
    start !== undefined && latest?.review !== 'FIX-THEN-SHIP' && (await isLater(context, from, start));
  const scope = {
    base: from,
    skipsCommits,
    head: position.commit,
    only: files?.length ? files.map((file) => toWorkspacePath(context, file)) : undefined,
    tier,
    notes: [
      ...(stale ? [`The last plan ${stale}, so it was not used.`] : []),
      ...(skipsCommits ? [describeSkippedCommits(start)] : []),
    ],
  };
  // The plan's conversation is with Fable, and another model cannot use its cache or its thinking.
  if (!plan || tier !== 'fable') return reviewScope(context, scope);
  return withPlanLock(context, plan.id, (stored) => {
    refuseSecondReview(stored);
    return reviewScope(context, scope, stored);
  });
}
