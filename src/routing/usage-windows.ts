// As a subscription's usage windows fill, routing spends less of them.
import type { Config } from '../core/config.ts';
import type { Profile } from '../core/rule.ts';
import type { UsageWindow } from '../core/usage-window.ts';

export interface WindowLimits {
  /** The profile that replaces the one in the settings. */
  profile?: Profile;
  withoutFable: boolean;
  /** Set if anything is limited. */
  reason?: string;
}

/** The fullest window decides. A file of the user's own rules is never replaced. */
export function limitByWindows({ routing, subscription }: Config, windows: UsageWindow[], now: number): WindowLimits {
  const [fullest] = windows
    .filter(({ resetsAt = Infinity }) => resetsAt > now)
    .sort((a, b) => b.percentUsed - a.percentUsed);
  if (!fullest) return { withoutFable: false };
  const hasReached = (percent: number | null) => percent !== null && fullest.percentUsed >= percent;

  let profile: Profile | undefined;
  if (routing.profile === 'best' && hasReached(subscription.balancedAtPercent)) profile = 'balanced';
  if (routing.profile && routing.profile !== 'thrifty' && hasReached(subscription.thriftyAtPercent))
    profile = 'thrifty';
  const withoutFable = hasReached(subscription.opusDecidesAtPercent);

  const effects = [profile && `the profile is ${profile}`, withoutFable && 'Opus decides']
    .filter(Boolean)
    .join(' and ');
  const fill = `the ${fullest.name} usage window is ${Math.floor(fullest.percentUsed)}% full`;
  return { profile, withoutFable, reason: effects ? `${fill}, so ${effects}` : undefined };
}
