import { formatReview } from '../../../adviser/plan/report.ts';
import { type ReviewRequest, review } from '../../../adviser/review/review.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';

const REVIEW_EXIT_CODES = { SHIP: 0, 'FIX-THEN-SHIP': 10, RECONSULT: 11 };

export function runReview(options: WorkspaceOptions & ReviewRequest): Promise<number> {
  return withWorkflowContext(options, async (desk) => {
    const result = await review(desk, options);
    printReport('review', result, options, () => formatReview(result).map(toPrintable));
    return REVIEW_EXIT_CODES[result.verdict];
  });
}
