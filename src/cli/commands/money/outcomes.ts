import { toGroupLabel } from '../../../reports/groups.ts';
import {
  describeSuggestion,
  listOutcomeNotes,
  OUTCOME_COLUMNS,
  toOutcomeCells,
} from '../../../reports/outcome-words.ts';
import { buildOutcomeReport, type OutcomeReport, type OutcomeRow } from '../../../reports/outcomes.ts';
import { loadRouter } from '../../../routing/router.ts';
import type { Router } from '../../../routing/types.ts';
import { writeExtraRule } from '../../../routing/write-rule.ts';
import { withBudgetContext } from '../../context/budget.ts';
import { createTimeFormatter, printReport, type ReportOptions, toBold, toPrintable } from '../../output.ts';
import { alignColumns } from '../../table.ts';

interface OutcomesOptions extends ReportOptions {
  since?: string;
  until?: string;
  key?: string;
}

function toCells(row: OutcomeRow): string[] {
  return [toGroupLabel(row.name), String(row.turns), ...toOutcomeCells(row).map((cell) => cell.join(' ').trim())];
}

/** The three tables share their columns. */
function formatTables({ total, byTier, byRule, byWeek }: OutcomeReport): string[] {
  const tables = { tier: [...byTier, { name: 'all', ...total }], rule: byRule, week: byWeek };
  const rows = Object.entries(tables).flatMap(([by, each]) => [
    [],
    [by, 'turns', ...OUTCOME_COLUMNS],
    ...each.map(toCells),
  ]);
  const lines = alignColumns(rows, [1]);
  return lines.map((line, index) => (lines[index - 1] === '' ? toBold(line) : line));
}

function formatSuggestions({ suggestions }: OutcomeReport): string[] {
  if (suggestions.length === 0) return [];
  return [
    '',
    ...suggestions.map(describeSuggestion),
    'To have that done for you, add this to tiergate.yaml, above any extra rules that it has:',
    '',
    'routing:',
    '  extraRules:',
    ...suggestions.map(({ rule }) => `    - ${rule}`),
  ];
}

function formatOutcomes(report: OutcomeReport, options: OutcomesOptions): string[] {
  const { total, key, timezone } = report;
  const clock = createTimeFormatter(timezone);
  const whose = key === null ? '' : ` of the key ${toPrintable(key)}`;
  const until = options.until === undefined ? '' : ` until ${clock(report.until)}`;
  const turns = `${total.turns || 'No'} ${total.turns === 1 ? 'turn' : 'turns'}`;
  return [
    `${turns}${whose} since ${clock(report.since)}${until} (${timezone})`,
    ...(total.turns > 0 ? [...formatTables(report), ''] : []),
    ...listOutcomeNotes(report),
    ...formatSuggestions(report),
  ];
}

export function showOutcomes(options: OutcomesOptions): Promise<void> {
  return withBudgetContext(options, async (context) => {
    // The rules and the skills are read only if there is a rule to try.
    let router: Router | undefined;
    const report = await buildOutcomeReport(
      {
        ...context,
        writeRule(intent, tier) {
          router ??= loadRouter(context.config);
          return writeExtraRule(router, intent, tier);
        },
      },
      options,
    );
    printReport('outcomes', report, options, () => formatOutcomes(report, options));
  });
}
