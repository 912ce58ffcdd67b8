import { checkpoint, critique, plan } from '../../../adviser/plan/plan.ts';
import { formatCheckpoint, formatCritique, formatPlan } from '../../../adviser/plan/report.ts';
import { formatReview } from '../../../adviser/review/report.ts';
import { type ReviewRequest, review } from '../../../adviser/review/review.ts';
import { UsageError } from '../../../lib/errors.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';
import { readDocument } from './document.ts';

const PLAN_EXIT_CODES = { PLAN: 0, ENDORSE: 0, CONTINUE: 0, AMEND: 10, REPLACE: 11, REPLAN: 11 };

interface PlanCommandOptions extends WorkspaceOptions {
  files?: string[];
  done?: string;
  critique?: string;
  checkpoint?: string;
}

export function runPlan(tasks: string[], options: PlanCommandOptions): Promise<number> {
  const { files, done, critique: file, checkpoint: text } = options;
  if (text !== undefined && tasks.length > 0) {
    throw new UsageError('--checkpoint takes no task. Put all of its text in one pair of quotes.');
  }
  if (text === undefined && file === undefined && tasks.length === 0) {
    throw new UsageError('There is no task. Give it first, as in: tiergate plan "Retry failed uploads" --files src');
  }
  // Without its quotes, a task of three words would be paid for as three tasks.
  if (tasks.length > 1 && tasks.some((task) => /^[!-~]+$/.test(task))) {
    throw new UsageError('Each argument is a task of its own, and one is a single word. Put each task in quotes.');
  }

  function show<T extends { verdict: keyof typeof PLAN_EXIT_CODES }>(
    result: T,
    lines: (result: T) => string[],
  ): number {
    printReport('plan', result, options, () => lines(result).map(toPrintable));
    return PLAN_EXIT_CODES[result.verdict];
  }

  return withWorkflowContext(options, async (context) => {
    if (text !== undefined) return show(await checkpoint(context, { text }), formatCheckpoint);
    if (file === undefined) return show(await plan(context, { tasks, files, done }), formatPlan);
    return show(await critique(context, { plan: readDocument(file), tasks, files, done }), formatCritique);
  });
}

const REVIEW_EXIT_CODES = { SHIP: 0, 'FIX-THEN-SHIP': 10, RECONSULT: 11 };

export function runReview(options: WorkspaceOptions & ReviewRequest): Promise<number> {
  return withWorkflowContext(options, async (context) => {
    const result = await review(context, options);
    printReport('review', result, options, () => formatReview(result).map(toPrintable));
    return REVIEW_EXIT_CODES[result.verdict];
  });
}
