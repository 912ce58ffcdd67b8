// What each routing rule means, for someone who has not read the manual.
import { isDeepStrictEqual } from 'node:util';
import { shippedPath } from '../lib/package.ts';
import { loadRules, type RoutingRule } from '../routing/rules.ts';
import type { Router } from '../routing/types.ts';

const BUILT_IN = {
  pinned: 'A tier or a model was asked for by name, so the router did not choose.',
  judge: 'The router was unsure of the message, so it asked the cheap tier what kind of work it is.',
};

const SHIPPED = new Map(
  Object.entries({
    'side-request':
      'A side request from the agent. A title goes to the cheap tier, and a compaction to the model that has the conversation cached.',
    handover: 'Deciding or reading has turned into building, so Sonnet takes the work over.',
    escalation:
      'The work kept going wrong (a check failed after two fixes, or you said so twice), so it moves a tier up.',
    'tool-loop':
      'The agent sent back the results of its tools. The model that answered last carries on, with its cache.',
    security: 'Security is the point of the request, and that goes to Opus.',
    decision: 'Planning, designing, choosing and reviewing need the best judgment, so they go to Fable.',
    'bulk-read': 'There is a great deal to read and little to decide, so the cheap tier reads it.',
    'ships-to-users': 'Interfaces, copy and public APIs are seen by users, so Opus polishes them.',
    light: 'A summary or small talk, which the cheap tier can answer.',
    'follow-up': 'A short reply such as "go on" stays on the tier that has the work, unless that is the cheap one.',
    'spec-complete': 'The task says how to tell that it is done, so Sonnet takes it at medium effort.',
    default: 'No rule sends this to another tier. Ordinary and unclear work goes to Sonnet.',
  }),
);

let shippedRules: RoutingRule[] | undefined;

/** A user's rule may share a shipped rule's name and do something else, so only unchanged rules get our words. */
export function describeRules({ rules, skills }: Router): Record<string, string> {
  shippedRules ??= loadRules(shippedPath('policies', 'dispatch.yaml'), skills);
  const meanings = rules.map(({ name }) => {
    const [own, shipped] = [rules, shippedRules].map((list) => list?.filter((rule) => rule.name === name));
    return [name, (isDeepStrictEqual(own, shipped) && SHIPPED.get(name)) || 'A rule of your own, from routing.rules.'];
  });
  return { default: SHIPPED.get('default'), ...Object.fromEntries(meanings), ...BUILT_IN };
}
