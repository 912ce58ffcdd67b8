// The words for a comparison, which the command and the dashboard share.
import type { Baseline } from './report.ts';

export const MISS_CAUSES = ['expired', 'modelChanged', 'promptChanged'] as const;
export type MissCause = (typeof MISS_CAUSES)[number];

export const MISS_CAUSE_NAMES: Record<MissCause, string> = {
  expired: 'expired',
  modelChanged: 'model changed',
  promptChanged: 'client changed its prompt',
};

type FormatUsd = (usd: number) => string;

export function describeSaving({ usd, savedUsd }: Baseline, formatUsd: FormatUsd): string {
  if (savedUsd === 0) return 'tiergate cost the same.';
  const percent = (100 * Math.abs(savedUsd)) / usd;
  const share = usd === 0 ? '' : ` (${percent < 1 ? 'under 1' : Math.round(percent)}%)`;
  const amount = formatUsd(Math.abs(savedUsd));
  return savedUsd > 0 ? `tiergate saved ${amount}${share}.` : `tiergate cost ${amount} more${share}.`;
}

/** What a reader must know to judge the comparison. */
export function listBaselineRemarks(baseline: Baseline, isSubscribed: boolean, formatUsd: FormatUsd): string[] {
  const { unmarkedRequests, requests, uncomparedUsd } = baseline;
  return [
    isSubscribed && 'Both sides include subscription use at list prices.',
    unmarkedRequests > 0 &&
      `In ${unmarkedRequests} of ${requests} requests the client asked for no cache, so Claude alone would have kept none.`,
    uncomparedUsd > 0 && `Both sides leave out ${formatUsd(uncomparedUsd)} whose records were pruned.`,
  ].filter((remark) => remark !== false);
}
