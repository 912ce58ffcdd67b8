import { formatUsd, toNanos } from '../../../core/money.ts';
import { parseUsd } from '../../arguments.ts';
import { withBudgetContext } from '../../context/budget.ts';
import { createTimeFormatter, printReport, type ReportOptions } from '../../output.ts';

export function addBudget(amount: string, options: ReportOptions): Promise<void> {
  const addedUsd = parseUsd(amount, 'tiergate budget add 12.50');
  return withBudgetContext(options, async ({ budget, timezone }) => {
    // Even with no daily cap here: `tiergate run` may have one from its own environment.
    await budget.raiseToday(toNanos(addedUsd));
    const budgets = await budget.listStatuses();
    const daily = budgets.find(({ scope }) => scope === 'daily');
    printReport('budget add', { addedUsd, budgets }, options, () => [
      `Added ${formatUsd(addedUsd)} to today's cap.`,
      daily
        ? `It is ${formatUsd(daily.limitUsd)}, with ${formatUsd(daily.spentUsd)} spent, until ${createTimeFormatter(timezone)(daily.resetsAt)} (${timezone}).`
        : 'No daily cap is set, so this matters only to a proxy that is started with one today.',
    ]);
  });
}
