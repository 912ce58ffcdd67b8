import { sumUsage } from '../../../budget/price.ts';
import { formatUsd, toNanos, toUsd } from '../../../core/money.ts';
import { type LoggedRequest, readRequestLog } from '../../../reports/cost.ts';
import { withBudgetContext } from '../../context/budget.ts';
import { createTimeFormatter, printReport, type ReportOptions } from '../../output.ts';
import { formatTable } from '../../table.ts';
import { type CsvCell, printCsv, toUsageCells, USAGE_COLUMNS } from './csv.ts';

function describeAttempts({ attempts }: LoggedRequest): string {
  return attempts
    .map(({ model, outcome, refusalCategory, error }) => {
      const why = refusalCategory ?? error;
      return outcome === 'ok' ? model : `${model} (${outcome}${why ? `: ${why}` : ''})`;
    })
    .join(' > ');
}

function formatRequestTable(requests: LoggedRequest[], timezone: string): string[] {
  if (requests.length === 0) return ['No requests are on record.'];
  const clock = createTimeFormatter(timezone);
  const keyed = requests.some(({ key }) => key !== undefined);
  const ifKeyed = (cell: string) => (keyed ? [cell] : []);
  const hasSubscription = requests.some(({ subscription }) => subscription);
  const ifSubscription = (cell: string) => (hasSubscription ? [cell] : []);
  const rows = requests.map((request) => [
    clock(request.at),
    ...ifKeyed(request.key ?? '-'),
    request.conversation,
    request.rule,
    request.skill ?? '-',
    request.outcome,
    `${request.attempts.some(({ estimated }) => estimated) ? '~' : ''}${formatUsd(request.costUsd)}`,
    ...ifSubscription(request.subscription ? 'not billed' : 'API key'),
    describeAttempts(request),
  ]);
  const heading = [
    'time',
    ...ifKeyed('key'),
    'conversation',
    'rule',
    'skill',
    'outcome',
    'cost',
    ...ifSubscription('billing'),
    'attempts',
  ];
  return formatTable([heading, ...rows], [heading.indexOf('cost')]);
}

const COLUMNS = [
  'at',
  'id',
  'key',
  'conversation',
  'workspace',
  'rule',
  'skill',
  'outcome',
  'attempts',
  'costUsd',
  'estimatedUsd',
  ...USAGE_COLUMNS,
  'subscriptionUsd',
];

function toCsvRow(request: LoggedRequest): CsvCell[] {
  const { at, id, key, conversation, workspace, rule, skill, outcome, attempts, costUsd, subscription } = request;
  const estimated = attempts.reduce((sum, attempt) => sum + (attempt.estimated ? toNanos(attempt.costUsd) : 0), 0);
  const usage = toUsageCells(sumUsage(attempts.map((attempt) => attempt.usage)));
  return [
    { time: at },
    id,
    key ?? null,
    conversation,
    workspace,
    rule,
    skill,
    outcome,
    describeAttempts(request),
    // As in `cost`, these two hold only what was billed, so that a column adds up to the bill.
    subscription ? 0 : costUsd,
    subscription ? 0 : toUsd(estimated),
    ...usage,
    subscription ? costUsd : 0,
  ];
}

interface LogOptions extends ReportOptions {
  limit?: string;
  conversation?: string;
  key?: string;
  csv?: boolean;
}

export function showLog(options: LogOptions): Promise<void> {
  return withBudgetContext(options, async ({ store, timezone }) => {
    const limit = options.limit === undefined ? undefined : Number(options.limit);
    const requests = await readRequestLog(store, { ...options, limit });
    if (options.csv) printCsv(COLUMNS, requests.map(toCsvRow));
    else printReport('log', requests, options, () => formatRequestTable(requests, timezone));
  });
}
