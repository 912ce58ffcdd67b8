// Formats a review for people. The lines hold a model's text, so the caller must escape them for a terminal.
import { formatNumbered, formatSection } from '../plan/report.ts';
import type { ReviewResult } from './review.ts';

function formatReviewHeadline(review: ReviewResult): string {
  const { verdict, claimedVerdict, model, base, partial, outdated, leftOut, gateClosed } = review;
  const said = `${model} said ${claimedVerdict} of what it saw`;
  if (outdated) return `${verdict}: the diff changed during the review, so review it again. ${said}.`;
  if (partial) return `${verdict}: the review is partial, so it approves nothing. ${said}.`;
  const isChosen = leftOut.some(({ reason }) => reason === 'not asked for');
  const part = isChosen ? ' for the named files only' : ` for the changes since ${base?.slice(0, 12)} only`;
  return `${verdict}${isChosen || (verdict !== 'RECONSULT' && !gateClosed) ? part : ''}, by ${model}`;
}

export function formatReview(review: ReviewResult): string[] {
  const { files, base, leftOut, verdict } = review;
  const isTooLarge = leftOut.some(({ reason }) => reason === 'too large');
  const notes = [
    ...review.notes,
    !review.warm &&
      base !== null &&
      `Commits up to ${base.slice(0, 12)} are not part of this review. An earlier --base includes them.`,
    isTooLarge && 'The diff is too large for one review. Review the rest with --files, or split the change.',
    leftOut.some(({ reason }) => reason === 'uncommitted in a submodule') &&
      'Review and commit inside the submodule first.',
    verdict === 'FIX-THEN-SHIP' && 'Check the fixes with tests, not with another review.',
    !review.verified &&
      verdict !== 'RECONSULT' &&
      'The work is not verified, and a review does not replace its checks. Run them.',
  ];
  const count = `${files.length} file${files.length === 1 ? '' : 's'}`;
  return [
    formatReviewHeadline(review),
    review.summary,
    ...formatNumbered('Fixes', review.fixes),
    '',
    `Reviewed ${count}${base ? ` since ${base.slice(0, 12)}` : ''}, ${review.warm ? 'against the plan for:' : 'cold'}`,
    ...review.tasks.map((task) => `  - ${task.trim().split('\n')[0]}`),
    ...formatSection(
      'Left out',
      leftOut.map(({ path, reason }) => `${path}: ${reason}`),
    ),
    ...formatSection(
      'Notes',
      notes.filter((note) => note !== false),
    ),
  ];
}
