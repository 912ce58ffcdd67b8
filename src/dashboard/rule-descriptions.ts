// What each routing rule means, for someone who has not read the manual.
import { isDeepStrictEqual } from 'node:util';
import { getProfileFile } from '../config/profile.ts';
import { isTier, type Tier } from '../core/model.ts';
import { PROFILES, type RoutingRule } from '../core/rule.ts';
import { loadRules } from '../routing/load-rules.ts';
import { DEFAULT_RULE } from '../routing/rules.ts';
import type { Router } from '../routing/types.ts';

const BUILT_IN = {
  pinned: 'A tier or a model was asked for by name, so the router did not choose.',
  judge:
    'The router asked the cheap tier what kind of work the message is and how hard, since that could change its route.',
  'keep-warm': 'The last request was sent again for no answer, which costs far less than letting its cache expire.',
};

const TIER_NAMES: Record<Tier, string> = { fable: 'Fable', opus: 'Opus', sonnet: 'Sonnet', cheap: 'the cheap tier' };

/** By the rule's name. Each is given the tier that the rule names, which differs between profiles. */
const SHIPPED = new Map<string, (tier: string) => string>(
  Object.entries({
    'side-request': () =>
      'A side request from the agent. A title goes to the cheap tier, and a compaction to the model that has the conversation cached.',
    handover: (tier: string) => `Deciding or reading has turned into building, so ${tier} takes the work over.`,
    escalation: () => 'The work kept going wrong, so it moves a tier up.',
    'tool-loop': () =>
      'The agent sent back the results of its tools. The model that answered last carries on, with its cache.',
    security: () => 'Security is the point of the request. Unless the task is trivial, that goes to Opus.',
    'security-fix': (tier: string) => `Security work has turned into editing, so ${tier} takes it over.`,
    decision: () =>
      'Planning, designing, choosing and reviewing need the best judgment, so they go to Fable unless they are trivial.',
    'bulk-read': () => 'There is a great deal to read and little to decide, so the cheap tier reads it.',
    'ships-to-users': (tier: string) => `Interfaces, copy and public APIs are seen by users, so ${tier} polishes them.`,
    light: () => 'A summary or small talk, which the cheap tier can answer.',
    'follow-up': (tier: string) => `A short reply such as "go on" stays with the work, on ${tier} or above.`,
    debugging: (tier: string) => `Something is broken, so ${tier} looks for the cause.`,
    'hard-task': (tier: string) => `The judge found the task hard, so ${tier} takes it with more effort.`,
    'spec-complete': (tier: string) =>
      `The task says how to tell that it is done, so ${tier} takes it at medium effort.`,
    default: (tier: string) =>
      `No rule sends this to another tier. Ordinary, trivial and unclear work goes to ${tier}.`,
  }),
);

let profiles: RoutingRule[][] | undefined;

function describeShipped({ name, tier, atLeast }: RoutingRule): string {
  const named = atLeast ?? tier;
  return SHIPPED.get(name)?.(isTier(named) ? TIER_NAMES[named] : named) ?? 'A rule of the profile.';
}

/** A user's rule may share a shipped rule's name and do something else, so only unchanged rules get our words. */
export function describeRules({ config, rules, extraRules, skills }: Router): Record<string, string> {
  profiles ??= PROFILES.map((profile) => loadRules(getProfileFile(profile), skills, config.userHome));
  const meanings: Record<string, string> = { default: describeShipped(DEFAULT_RULE) };
  for (const rule of rules.toReversed()) {
    const selectNamesakes = (list: RoutingRule[]) => list.filter(({ name }) => name === rule.name);
    const isShipped = profiles.some((profile) => isDeepStrictEqual(selectNamesakes(profile), selectNamesakes(rules)));
    meanings[rule.name] = isShipped ? describeShipped(rule) : 'A rule of your own, from routing.rules.';
  }
  for (const { name } of extraRules) meanings[name] = 'A rule of your own, from routing.extraRules.';
  return { ...meanings, ...BUILT_IN };
}
