import { formatUsd } from '../../../core/money.ts';
import { formatCount, formatPercent } from '../../../evidence/status-words.ts';
import type { ComparisonOptions } from '../../../reports/baseline/report.ts';
import { buildCostReport, type CostReport } from '../../../reports/cost.ts';
import { PERIODS } from '../../../reports/dimensions.ts';
import { toGroupLabel } from '../../../reports/groups.ts';
import { withBudgetContext } from '../../context/budget.ts';
import { createTimeFormatter, printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { createProgressLine } from '../../progress.ts';
import { formatTable } from '../../table.ts';
import { formatComparison, formatMisses } from './cost-comparison.ts';
import { type CsvCell, printCsv, toUsageCells, USAGE_COLUMNS } from './csv.ts';

/** Only a report that has to read the records takes longer. */
const QUIET_MS = 1000;
const FIGURES = [
  'requests',
  'usd',
  'estimatedUsd',
  'refusals',
  'refusedUsd',
  'cacheHitRate',
  'fableAloneEstimateUsd',
] as const;

interface CostOptions extends ReportOptions, ComparisonOptions {
  since?: string;
  until?: string;
  key?: string;
  by: string;
  csv?: boolean;
}

function formatSummary(spend: CostReport, options: CostOptions): string[] {
  const { totalUsd, requests, key, timezone, estimatedUsd, refusals, refusedUsd, cacheHitRate } = spend;
  const clock = createTimeFormatter(timezone);
  const whose = key === null ? '' : ` of the key ${toPrintable(key)}`;
  const until = options.until === undefined ? '' : ` until ${clock(spend.until)}`;
  const lines = [
    `${formatUsd(totalUsd)} for ${formatCount(requests, 'request')}${whose} since ${clock(spend.since)}${until} (${timezone})`,
  ];
  if (estimatedUsd > 0) lines.push(`${formatUsd(estimatedUsd)} of that is an estimate.`);
  if (refusals > 0) lines.push(`${formatUsd(refusedUsd)} of that went on ${formatCount(refusals, 'refusal')}.`);
  if (spend.subscriptionUsd > 0) {
    const covered = formatUsd(spend.subscriptionUsd);
    lines.push(
      `A subscription covered another ${covered} at list prices. That is not billed, and counts against no cap.`,
    );
  }
  if (cacheHitRate !== null) lines.push(`${formatPercent(cacheHitRate)} of prompt tokens were read from a cache.`);
  return lines;
}

function formatCostReport(spend: CostReport, options: CostOptions): string[] {
  const clock = createTimeFormatter(spend.timezone);
  const ifSubscription = (cell: string) => (spend.subscriptionUsd > 0 ? [cell] : []);
  const heading = [spend.by, 'requests', 'cost', ...ifSubscription('not billed'), 'cache hits'];
  const rows = spend.rows.map(({ name, pruned, requests, usd, subscriptionUsd, cacheHitRate }) => [
    pruned ? '(records pruned)' : toGroupLabel(name),
    String(requests),
    formatUsd(usd),
    ...ifSubscription(formatUsd(subscriptionUsd)),
    cacheHitRate === null ? '-' : formatPercent(cacheHitRate),
  ]);
  const caps = spend.budgets.map(({ scope, limitUsd, spentUsd, heldUsd, resetsAt }) => [
    scope,
    ...[limitUsd, spentUsd, heldUsd].map(formatUsd),
    resetsAt && clock(resetsAt),
  ]);
  return [
    ...formatSummary(spend, options),
    ...formatComparison(spend),
    ...(rows.length > 0 ? ['', ...formatTable([heading, ...rows], [1, 2, 3, 4])] : []),
    ...(spend.rows.some(
      ({ pruned, requests, usd, subscriptionUsd }) => !pruned && requests === 0 && usd + subscriptionUsd > 0,
    )
      ? ["tiergate's own calls, such as the judge's, add to the cost and do not count as requests."]
      : []),
    ...formatMisses(spend),
    '',
    ...(caps.length > 0
      ? formatTable([['cap', 'limit', 'spent', 'held', 'resets'], ...caps], [1, 2, 3])
      : [`No daily or monthly cap is set${spend.key === null ? '' : ' on this key'}.`]),
  ];
}

function toCsvRows({ by, rows }: CostReport): CsvCell[][] {
  const isPeriod = PERIODS.some((period) => period === by);
  return rows.map((row) => [
    isPeriod && row.name ? { time: row.name } : row.name,
    ...FIGURES.map((figure) => row[figure]),
    ...toUsageCells(row.usage),
    row.subscriptionUsd,
  ]);
}

export function showCost(options: CostOptions): Promise<void> {
  return withBudgetContext(options, async (context) => {
    const progress = createProgressLine();
    const timer = setTimeout(() => progress.show('Reading the records'), QUIET_MS);
    const spend = await buildCostReport(context, options.csv ? { ...options, against: 'none' } : options).finally(
      () => {
        clearTimeout(timer);
        progress.show('');
      },
    );
    if (options.csv) printCsv([spend.by, ...FIGURES, ...USAGE_COLUMNS, 'subscriptionUsd'], toCsvRows(spend));
    else printReport('cost', spend, options, () => formatCostReport(spend, options));
  });
}
