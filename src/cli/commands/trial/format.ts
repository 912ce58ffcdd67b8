import { formatUsd } from '../../../core/money.ts';
import { formatCount } from '../../../evidence/status-words.ts';
import type { Interval } from '../../../lib/statistics.ts';
import type { TrialReport } from '../../../trial/report.ts';
import { formatTable } from '../../table.ts';

const toPoints = (share: number) => `${share > 0 ? '+' : ''}${Math.round(share * 100)}`;
const toPercents = ({ low, high }: Interval) => `${Math.round(low * 100)}% to ${Math.round(high * 100)}%`;
const toUsdCell = (usd: number | null) => (usd === null ? '-' : formatUsd(usd));

type ArmComparison = TrialReport['comparisons'][number];

function describeUnfinished({ arm, baseline, unfinished }: ArmComparison): string[] {
  const describe = (count: number, failed: string, solver: string) =>
    count > 0 ? [`  Left out: ${formatCount(count, 'task')} that ${solver} solved and ${failed} did not finish.`] : [];
  return [...describe(unfinished.arm, arm, baseline), ...describe(unfinished.baseline, baseline, arm)];
}

function describeComparison(comparison: ArmComparison): string[] {
  const { arm, baseline, pairs, solvedByBoth, wins, losses, difference, interval, finding, costRatio } = comparison;
  if (difference === null) return [`No task has a verdict in both ${arm} and ${baseline} yet.`];
  if (solvedByBoth + wins + losses === 0) {
    return [
      `No difference is shown between ${arm} and ${baseline}. Neither solved a task, so they cannot be compared.`,
      '  The prompts may say too little. `trial status --json` gives the reason for each miss.',
    ];
  }
  const cost = costRatio === null ? '' : `, at ${costRatio.toFixed(2)} times the cost`;
  return [
    finding === 'unclear'
      ? `No difference is shown between ${arm} and ${baseline}. One within the interval is still possible.`
      : `${arm} solves ${finding} tasks than ${baseline}.`,
    `  ${toPoints(difference)} points (95% interval ${toPoints(interval.low)} to ${toPoints(interval.high)})${cost}.`,
    `  Paired tasks: ${pairs}. Solved by both: ${solvedByBoth}. Only by ${arm}: ${wins}. Only by ${baseline}: ${losses}.`,
  ];
}

export function formatTasks({ tasks, arms }: TrialReport): string[] {
  return formatTable([
    ['Task', 'Commit', ...arms.map(({ name }) => name), 'Prompt'],
    ...tasks.map(({ id, commit, title, runs }) => [
      id,
      commit?.slice(0, 8) ?? '-',
      ...arms.map(({ name }) => runs.find(({ arm }) => arm === name)?.outcome ?? '-'),
      title,
    ]),
  ]);
}

export function formatTrial(report: TrialReport): string[] {
  const { name, arms, comparisons, stale, complete, spentUsd } = report;
  const rows = arms.map((arm) => [
    arm.name,
    `${arm.solved} of ${arm.solved + arm.missed}`,
    toPercents(arm.interval),
    toUsdCell(arm.costUsd),
    toUsdCell(arm.usdPerSolve),
    String(arm.stopped + arm.broken),
    Object.entries(arm.requests)
      .map(([tier, count]) => `${tier} ${count}`)
      .join(', ') || '-',
  ]);
  return [
    ...formatTasks(report),
    '',
    ...formatTable(
      [['Arm', 'Solved', '95% interval', 'Cost', 'Per solve', 'Stopped or broken', 'Requests'], ...rows],
      [1, 2, 3, 4, 5],
    ),
    '',
    ...comparisons.flatMap((comparison) => [...describeComparison(comparison), ...describeUnfinished(comparison)]),
    `The trial "${name}" has spent ${formatUsd(spentUsd)}.`,
    ...(complete ? [] : ['Some runs have no verdict, and count for nothing. Run the trial again to finish them.']),
    ...stale.map(({ arm, changed }) => `The result of ${arm} is stale, since its ${changed.join(' and ')} changed.`),
  ];
}
