import type { Config } from '../core/config.ts';
import { TIERS } from '../core/model.ts';
import { formatUsd, toUsd } from '../core/money.ts';

/** The caps that are set, as in `$50.00 a day, $10.00 a day on fable`. */
export function describeLimits({
  run,
  daily,
  monthly,
  conversation,
  tierDaily,
}: Omit<Config['budgets'], 'timezone'>): string {
  const caps = [
    [run?.limit, 'this run'],
    [daily, 'a day'],
    [monthly, 'a month'],
    [conversation, 'a conversation'],
    ...TIERS.map((tier) => [tierDaily[tier], `a day on ${tier}`] as const),
  ] as const;
  const set = caps.flatMap(([cap, period]) => (cap === undefined ? [] : [`${formatUsd(toUsd(cap))} ${period}`]));
  return set.join(', ') || 'none';
}
