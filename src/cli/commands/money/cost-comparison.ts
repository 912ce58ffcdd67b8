// The lines of `cost` on the baseline and the caches.
import { formatUsd } from '../../../core/money.ts';
import { formatCount } from '../../../evidence/status-words.ts';
import { describeSaving, listBaselineRemarks, MISS_CAUSE_NAMES, MISS_CAUSES } from '../../../reports/baseline/words.ts';
import type { CostReport } from '../../../reports/cost.ts';
import { createTimeFormatter } from '../../output.ts';
import { formatTable } from '../../table.ts';

export function formatComparison({ baseline, cache, subscriptionUsd }: CostReport): string[] {
  const lines: string[] = [];
  if (baseline && baseline.actualUsd + baseline.uncomparedUsd > 0) {
    const { model, usd, actualUsd } = baseline;
    const alone = `${model} alone, with no proxy and its own cache, would have cost about ${formatUsd(usd)}.`;
    if (actualUsd > 0) lines.push(`${alone} ${describeSaving(baseline, formatUsd)}`);
    lines.push(...listBaselineRemarks(baseline, subscriptionUsd > 0, formatUsd));
  }
  if (cache && cache.keepWarm.refreshes > 0) {
    const { usd, savedUsd } = cache.keepWarm;
    lines.push(`Keeping caches warm cost ${formatUsd(usd)} and saved ${formatUsd(savedUsd)}.`);
  }
  return lines.length > 0 ? ['', ...lines] : [];
}

export function formatMisses({ cache, timezone }: CostReport): string[] {
  if (!cache) return [];
  const causes = MISS_CAUSES.map((cause) => ({ cause, ...cache.missesByCause[cause] })).filter(({ misses }) => misses);
  if (causes.length === 0) return [];
  const clock = createTimeFormatter(timezone);
  const totals = causes.map(({ cause, misses, tokens, usd }) => [
    MISS_CAUSE_NAMES[cause],
    ...[String(misses), String(tokens), formatUsd(usd)],
  ]);
  const latest = cache.misses.map(({ at, cause, model, conversation, tokens, usd }) => [
    ...[clock(at), MISS_CAUSE_NAMES[cause], model, conversation],
    ...[String(tokens), formatUsd(usd)],
  ]);
  const unlisted = causes.reduce((sum, { misses }) => sum + misses, 0) - latest.length;
  const heading = ['missed at', 'cause', 'model', 'conversation', 'tokens', 'extra cost'];
  return [
    '',
    ...formatTable([['cache misses', 'count', 'tokens', 'extra cost'], ...totals], [1, 2, 3]),
    ...(latest.length > 0 ? ['', ...formatTable([heading, ...latest], [4, 5])] : []),
    ...(latest.length > 0 && unlisted > 0
      ? [`${formatCount(unlisted, 'other')} not shown. \`--misses COUNT\` lists more, while their records are kept.`]
      : []),
  ];
}
