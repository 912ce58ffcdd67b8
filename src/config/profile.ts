import type { Config } from '../core/config.ts';
import type { Profile } from '../core/rule.ts';
import { shippedPath } from '../lib/package.ts';

const SUMMARIES: Record<Profile, string> = {
  best: 'Fable decides, Opus works',
  balanced: 'Fable decides, Sonnet works',
  thrifty: 'Fable decides, the cheap tier works',
};

export function getProfileFile(profile: Profile): string {
  return shippedPath('policies', profile === 'balanced' ? 'dispatch.yaml' : `dispatch-${profile}.yaml`);
}

export function withRoutingProfile(config: Config, profile: Profile): Config {
  return { ...config, routing: { ...config.routing, profile, rules: getProfileFile(profile) } };
}

/** Which rules are in force, for a person. */
export function describeProfile({ routing: { profile, rules, extraRules } }: Config): string {
  const base = profile ? `${profile} (${SUMMARIES[profile]})` : `none (the rules are in ${rules})`;
  const { length } = extraRules;
  return length === 0 ? base : `${base}, after ${length} extra ${length === 1 ? 'rule' : 'rules'}`;
}
