import type { Tier } from '../core/model.ts';
import type { Intent } from '../core/turn.ts';
import { supposeVerdict } from './judge/question.ts';
import { isUsable } from './pin.ts';
import { explainRoute } from './router.ts';
import type { Router } from './types.ts';

/**
 * The entry for the top of `routing.extraRules` that sends one kind of work to a tier, in YAML. Undefined if such work
 * goes there already, or if a limit would keep it away.
 */
export function writeExtraRule(router: Router, intent: Intent, tier: Tier): string | undefined {
  if (!isUsable(router.config, router.config.catalogue.tiers[tier])) return undefined;
  const rule = { name: `${intent}-on-${tier}`, when: { intent }, tier };
  const findTier = (tried: Router) => explainRoute(tried, '', { verdict: supposeVerdict(intent, 'normal') }).tier;
  const withRule = { ...router, extraRules: [rule, ...router.extraRules] };
  if (findTier(router) === tier || findTier(withRule) !== tier) return undefined;
  return `{ name: ${rule.name}, when: { intent: ${intent} }, tier: ${tier} }`;
}
