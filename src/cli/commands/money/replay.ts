import { existsSync } from 'node:fs';
import { createCalendar } from '../../../budget/calendar.ts';
import { loadConfig } from '../../../config/load.ts';
import { TIERS, type Tier } from '../../../core/model.ts';
import { formatUsd } from '../../../core/money.ts';
import { PROFILES } from '../../../core/rule.ts';
import { formatCount } from '../../../evidence/status-words.ts';
import { getErrorMessage, UsageError } from '../../../lib/errors.ts';
import { findReader, listFiles, loadReaders } from '../../../replay/files.ts';
import { type ReplayReport, SINGLE_TIERS, startReplay } from '../../../replay/replay.ts';
import { parsePeriod } from '../../../reports/period.ts';
import { createTimeFormatter, printMessage, printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { createProgressLine } from '../../progress.ts';
import { formatTable } from '../../table.ts';

const PROGRESS_MS = 200;

const ASSUMPTIONS = [
  'These are list prices, which a subscription does not pay. Every model is given the recorded tokens and pauses, though',
  'another would have taken other steps, and quality is not measured. No judge was asked: the local classifier routed',
  'every turn. The profiles include contracts and keeping caches warm. Nothing was stored or sent.',
];

function formatByTier(counts: Partial<Record<Tier, number>>, format: (tier: Tier, count: number) => string): string {
  return TIERS.flatMap((tier) => (counts[tier] ? format(tier, counts[tier]) : [])).join(', ') || 'none';
}

function formatReplay(report: ReplayReport, timeZone: string): string[] {
  const { sessions, requests, first, last, usd, agents, profiles, estimatedUsd } = report;
  const formatDay = (instant: string | null) => instant && createTimeFormatter(timeZone)(instant).slice(0, 10);
  const [from, to] = [first, last].map(formatDay);
  const formatShare = (count: number) => (count < requests / 200 ? '<1%' : `${Math.round((100 * count) / requests)}%`);
  const toCostCells = (cost: number) => [formatUsd(cost), usd.recorded > 0 ? (cost / usd.recorded).toFixed(2) : '-'];
  const rows = [
    ['', 'cost', 'of recorded', 'requests', 'plans and reviews'],
    ['as recorded', ...toCostCells(usd.recorded)],
    ...PROFILES.map((name) => [
      `profile ${name}`,
      ...toCostCells(usd[name]),
      formatByTier(profiles[name].requests, (tier, count) => `${tier} ${formatShare(count)}`),
      formatByTier(profiles[name].decisions, (tier, count) => `${count} on ${tier}`),
    ]),
    ...SINGLE_TIERS.map((tier) => [`${tier}, no proxy`, ...toCostCells(usd[tier])]),
  ];
  const estimates = Object.entries(estimatedUsd);
  const estimate = formatUsd(estimates.reduce((sum, [, cost]) => sum + cost, 0));
  const unlisted = toPrintable(estimates.map(([model]) => model).join(', '));
  const unserved = Math.max(...PROFILES.map((name) => profiles[name].unserved));
  return [
    `${formatCount(requests, 'request')} in ${formatCount(sessions, 'session')} of ${Object.keys(agents).join(', ')}, ${from === to ? `on ${from}` : `from ${from} to ${to}`}`,
    '',
    ...formatTable(rows, [1, 2]),
    '',
    `${formatUsd(report.expiredCacheUsd)} of the recorded cost went on caches that expired during a pause.`,
    ...(unlisted
      ? [`${estimate} of it is a guess, as no price is listed for ${unlisted}. Set one under \`models\`.`]
      : []),
    ...(unserved > 0
      ? [`No tier could take ${formatCount(unserved, 'request')}, which the profiles count as recorded.`]
      : []),
    '',
    ...ASSUMPTIONS,
  ];
}

export async function showReplay(paths: string[], options: ReportOptions & { since?: string }): Promise<void> {
  const config = loadConfig({ env: process.env, file: options.config });
  const { timezone } = config.budgets;
  const since = options.since === undefined ? 0 : parsePeriod(options, createCalendar(timezone), Date.now()).since;
  const missing = paths.find((path) => !existsSync(path));
  if (missing !== undefined) throw new UsageError(`${missing} does not exist. Give a transcript, or a folder of them.`);

  const readers = await loadReaders();
  const places = paths.length > 0 ? paths : readers.flatMap((reader) => reader.listPlaces(process.env));
  const unreadable: { path: string; error: string }[] = [];
  const onUnreadable = (path: string, error: unknown) => unreadable.push({ path, error: getErrorMessage(error) });
  const files = listFiles(places, readers, onUnreadable);
  const replay = await startReplay(config, since);
  const progress = createProgressLine();
  const foreign: string[] = [];
  let damagedEntries = 0;
  let shownAt = 0;

  for (const [index, { path, isNamed }] of files.entries()) {
    // Reading never yields to the progress line's timer.
    function showProgress(requests: number): void {
      if (performance.now() - shownAt < PROGRESS_MS) return;
      shownAt = performance.now();
      progress.show(`file ${index + 1} of ${files.length}, ${formatCount(requests, 'request')}`);
    }
    try {
      const reader = findReader(path, readers);
      if (reader)
        replay.add(
          reader,
          reader.read(path, () => void damagedEntries++),
          showProgress,
        );
      else if (isNamed) foreign.push(path);
    } catch (error) {
      onUnreadable(path, error);
    }
  }
  progress.show('');

  const agents = new Intl.ListFormat('en', { type: 'disjunction' }).format(readers.map(({ agent }) => agent));
  if (foreign.length > 0 && foreign.length === files.length)
    throw new UsageError(`${foreign[0]} is not a transcript of ${agents}. Give one, or a folder of them.`);
  for (const path of foreign) printMessage(`${path} is left out, as it holds no conversation of ${agents}.`);
  for (const { path, error } of unreadable) printMessage(`${path} could not be read to its end. ${error}`);
  if (damagedEntries > 0)
    printMessage(`left out ${formatCount(damagedEntries, 'line')} of damaged or unfinished JSON.`);
  const report = { ...replay.report(), damagedEntries, unreadableFiles: unreadable.map(({ path }) => path) };
  if (report.uncountedReplies > 0)
    printMessage(`left out ${formatCount(report.uncountedReplies, 'answer')} with no recorded token counts.`);
  printReport('replay', report, options, () => {
    if (report.requests > 0) return formatReplay(report, timezone);
    const period = options.since === undefined ? '' : ` since ${toPrintable(options.since)}`;
    return [
      `No request${period} was found in:`,
      ...places.map((place) => `  ${toPrintable(place)}`),
      `Name the folder that holds your transcripts: tiergate replay PATH. They may be from ${agents}.`,
    ];
  });
}
