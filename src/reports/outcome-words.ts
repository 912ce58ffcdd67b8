// The words of the outcomes report, which the command and the dashboard share.
import type { OutcomeReport, SuggestedRule, TurnOutcomes, TurnRate } from './outcomes.ts';

export const OUTCOME_COLUMNS = ['verified', 'cost per verified', 'escalated', 'overridden', 'still wrong', 'refused'];

/** A figure, and beside it the interval or the reason that there is none. */
export type OutcomeCell = [figure: string, doubt: string];

/** Only all and none are shown as 100 and 0. */
function toPoints(share: number): string {
  const points = Math.round(share * 100);
  if (points === 0 && share > 0) return '<1';
  return points === 100 && share < 1 ? '>99' : String(points);
}

function toRateCell({ count, of, estimate }: TurnRate): OutcomeCell {
  if (!estimate) return [of === 0 ? '-' : `${count} of ${of}`, ''];
  return [`${toPoints(estimate.value)}%`, `(${Math.floor(estimate.low * 100)}-${Math.ceil(estimate.high * 100)})`];
}

function toCostCell({ verified, usdPerVerified }: TurnOutcomes): OutcomeCell {
  if (!usdPerVerified) return verified.of === 0 ? ['-', ''] : ['', 'too few'];
  const places = usdPerVerified.value < 0.01 ? 4 : 3;
  const [value, low, high] = [usdPerVerified.value, usdPerVerified.low, usdPerVerified.high].map((usd) =>
    usd.toFixed(places),
  );
  return [`$${value}`, `(${low}-${high})`];
}

/** One for each of OUTCOME_COLUMNS. */
export function toOutcomeCells(row: TurnOutcomes): OutcomeCell[] {
  const signals = [row.escalated, row.overridden, row.stillWrong, row.refused];
  return [toRateCell(row.verified), toCostCell(row), ...signals.map(toRateCell)];
}

export function describeSuggestion({ intent, tier, count, of }: SuggestedRule): string {
  return `You chose ${tier} for ${count} of ${of} ${intent} turns.`;
}

/** What the figures rest on, and what they leave out. */
export function listOutcomeNotes({ total, unjudged, olderRequests, minTurns }: OutcomeReport): string[] {
  const leftOut = [
    [unjudged.noEdits, 'edited nothing'],
    [unjudged.untestable, 'had no test to run'],
    [unjudged.noEvidence, 'came with evidence off'],
  ].flatMap(([count, cause]) => (count ? `${count} that ${cause}` : []));
  const reading = [
    `Verified is out of the turns that edited code, here ${total.verified.of}.` +
      (leftOut.length > 0 ? ` It leaves out ${leftOut.join(', ')}.` : ''),
    `Brackets hold 95% intervals. Under ${minTurns} turns there is too little to tell, and only the count is given.`,
    'Each tier gets other work, so a gap between two does not show that one is better.',
  ];
  const older =
    `Not counted: ${olderRequests} ${olderRequests === 1 ? 'request' : 'requests'} from an earlier release, ` +
    'which did not record turns. The cost report has their spend and refusals.';
  return [...(total.turns > 0 ? reading : []), ...(olderRequests > 0 ? [older] : [])];
}
