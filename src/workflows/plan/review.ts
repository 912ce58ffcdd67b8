// A review of the work: warm, in the conversation that planned it, or else cold.
import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../core/errors.ts';
import type { Tier } from '../../core/model.ts';
import { inspectWork } from '../../evidence/inspect.ts';
import { recordWork } from '../../evidence/journal.ts';
import { statusOf } from '../../evidence/status.ts';
import { headline } from '../../evidence/status-words.ts';
import { advise } from '../adviser/loop.ts';
import type { Desk } from '../desk.ts';
import { promptNamed, tagged } from '../prompts.ts';
import { REVIEW_ANSWER, type ReviewVerdict } from './answers.ts';
import { constraintsText } from './brief.ts';
import { converse } from './conversation.ts';
import { type Diff, diffSince, isPartial, type LeftOut } from './diff.ts';
import { listWithin } from './fitting.ts';
import { forkPoint, isInHistory, lastShared, type Position, positionOf } from './history.ts';
import { inTurn, isForAnotherBranch, type KeptPlan, latestPlan, staleness, updatePlan } from './kept.ts';
import { keepRejected, refuseRejected } from './rejected.ts';
import { pathInWorkspace } from './sources.ts';

const LEFT_OUT_LIST_TOKENS = 8000;

export interface ReviewRequest {
  base?: string;
  tier?: Tier;
  /** Do not use the workspace's plan. */
  cold?: boolean;
  /** Review only these files and folders. */
  files?: string[];
}

export interface Review {
  /** RECONSULT, whatever the model said, if the review was partial or is outdated. */
  verdict: ReviewVerdict;
  claimedVerdict: ReviewVerdict;
  summary: string;
  fixes: string[];
  /** Whether it went on from the plan's conversation, and if so that plan's tasks. */
  warm: boolean;
  tasks: string[];
  /** The commit that the work was compared with. Null before the first. */
  base: string | null;
  files: string[];
  leftOut: LeftOut[];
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

interface Scope {
  base: string | null;
  /** The base leaves out commits of the plan's work that no review has approved. */
  skipsCommits: boolean;
  /** HEAD, as the review began. */
  head: string | null;
  only?: string[];
  tier: Tier;
  notes: string[];
}

function inspectWorkspace({ store, runners }: Desk['services'], workspace: string) {
  return inspectWork({ store, runners, workspace });
}

async function evidenceOf({ services, workspace }: Desk) {
  const status = statusOf(workspace, await inspectWorkspace(services, workspace), services.clock.now());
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

function leftOutText({ leftOut }: Diff, partial: boolean): string[] {
  if (leftOut.length === 0) return [];
  const lines = leftOut.map(({ path, reason }) => `${JSON.stringify(path)}: ${reason}`);
  const warning = 'This review is partial: some of the changed code could not be shown.\n';
  return [tagged('left-out', (partial ? warning : '') + listWithin(lines, LEFT_OUT_LIST_TOKENS))];
}

function requireSomething({ files, leftOut }: Diff, { base, notes }: Scope): void {
  if (files.length > 0) return;
  const reasons = leftOut.map(({ path, reason }) => `${path}: ${reason}`);
  const since = base ? `since ${base.slice(0, 12)}` : 'in this repository';
  const problem =
    leftOut.length > 0
      ? `There is nothing to review, since no changed file can be shown:\n${listWithin(reasons, 1000)}`
      : `There is nothing to review: the diff is empty ${since}. For work that is committed, give --base.`;
  throw new UsageError([problem, ...notes].join('\n'));
}

async function askCold(desk: Desk, tier: Tier, files: string[], ask: string) {
  return advise(desk, {
    stage: 'review',
    tier,
    effort: 'high',
    system: promptNamed('review'),
    ask: `${await constraintsText(desk, files)}\n${ask}`,
    verdict: REVIEW_ANSWER,
  });
}

async function judge(desk: Desk, scope: Scope, plan?: KeptPlan): Promise<Review> {
  const { services, workspace } = desk;
  const { base, skipsCommits, head, only, tier, notes } = scope;
  desk.progress('Reading the diff');
  const diff = await diffSince(desk, base, only);
  requireSomething(diff, scope);
  await refuseRejected(desk, diff);
  const { files, leftOut } = diff;
  const partial = isPartial(diff);
  const evidence = tagged('evidence', (await evidenceOf(desk)).text);
  const ask = [tagged('diff', diff.text), ...leftOutText(diff, partial), evidence].join('\n');

  const answer = plan
    ? await converse(desk, plan, { stage: 'review', ask, verdict: REVIEW_ANSWER })
    : await askCold(desk, tier, files, ask);

  // Taken before the second look, so that an edit made after it is not counted as reviewed.
  const at = services.clock.now();
  const { mutationGeneration: generation } = (await inspectWorkspace(services, workspace)).state;
  const outdated = !isDeepStrictEqual(await diffSince(desk, base, only), diff);
  const { verdict: claimedVerdict, summary, fixes } = answer.verdict;
  const verdict = partial || outdated ? 'RECONSULT' : claimedVerdict;
  const isFinal = !partial && !outdated && !skipsCommits && !leftOut.some(({ reason }) => reason === 'not asked for');
  const gateClosed = isFinal && verdict !== 'RECONSULT';
  if (claimedVerdict === 'RECONSULT' && !partial && !outdated) await keepRejected(desk, diff);
  if (isFinal) {
    const approval = gateClosed ? { generation, at, withFixes: fixes.length > 0 } : undefined;
    await recordWork(services.store, workspace, [{ type: 'review', approval, at }]);
    if (plan) await updatePlan(desk, { ...plan, review: verdict, reviewedCommit: head, transcript: undefined });
  }
  return {
    ...{ verdict, claimedVerdict, summary, fixes, warm: plan !== undefined, tasks: plan?.tasks ?? [] },
    ...{ base, files, leftOut, partial, outdated, gateClosed, verified: (await evidenceOf(desk)).verified, notes },
    model: answer.model,
    costUsd: answer.costUsd,
  };
}

function refuseSecondReview({ review }: KeptPlan): void {
  if (!review) return;
  const next =
    review === 'FIX-THEN-SHIP'
      ? 'Fixes are checked by tests, not by asking again.'
      : 'Make a new plan for what is left.';
  throw new UsageError(`This plan has had its review, which was ${review}. ${next} For other work, give --cold.`);
}

/** Where the plan's work began, until a review approves it, even if the plan is stale. Undefined if there is no such work. */
async function startOfWork(desk: Desk, position: Position, plan?: KeptPlan): Promise<string | null | undefined> {
  if (!plan || isForAnotherBranch(plan, position)) return undefined;
  const hasMovedOn = plan.review === 'FIX-THEN-SHIP' && plan.reviewedCommit !== position.commit;
  if (plan.review === 'SHIP' || hasMovedOn) return undefined;
  return plan.commit && lastShared(desk, plan.commit);
}

async function isLater(desk: Desk, base: string | null, start: string | null): Promise<boolean> {
  return base !== null && (start === null || !(await isInHistory(desk, base, start)));
}

function skippingNote(start: string | null): string {
  const whole = start ? `give --base ${start.slice(0, 12)}` : 'leave off --base and --cold';
  return `This leaves out commits made since the plan, so it closes no gate and uses up no review. To include them, ${whole}.`;
}

export async function review(desk: Desk, { base, tier = 'fable', cold, files }: ReviewRequest): Promise<Review> {
  const position = await positionOf(desk);
  const latest = await latestPlan(desk);
  const stale = latest && !cold && (await staleness(desk, latest, position));
  const plan = cold || stale ? undefined : latest;
  const start = await startOfWork(desk, position, latest);
  const usual = cold || start === undefined ? position.commit : start;
  const from = base === undefined ? usual : await forkPoint(desk, base);
  const skipsCommits = start !== undefined && latest?.review !== 'FIX-THEN-SHIP' && (await isLater(desk, from, start));
  const scope = {
    base: from,
    skipsCommits,
    head: position.commit,
    only: files?.length ? files.map((file) => pathInWorkspace(desk, file)) : undefined,
    tier,
    notes: [
      ...(stale ? [`The last plan ${stale}, so it was not used.`] : []),
      ...(skipsCommits ? [skippingNote(start)] : []),
    ],
  };
  // The conversation is Fable's: its cache and its thinking are of no use to another model.
  if (!plan || tier !== 'fable') return judge(desk, scope);
  return inTurn(desk, plan.id, (kept) => {
    refuseSecondReview(kept);
    return judge(desk, scope, kept);
  });
}
