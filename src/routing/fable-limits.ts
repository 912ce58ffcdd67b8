// Why a request that is bound for Fable should go to a lower tier.
import type { Model } from '../core/model.ts';
import type { RoutingHistory } from '../core/route.ts';
import type { PlanContext } from './types.ts';

/** Above this, what has come since the last answer is a mass of material to read, and not a matter to decide. */
const MAX_NEW_TOKENS_ON_FABLE = 50_000;

export function findObjectionToFable({ config, input, decision }: PlanContext, fable: Model): string | undefined {
  const { turn, past, parentRoute, requirements } = input;
  const { pin } = decision;
  if (pin) {
    const isInherited = turn.subagent && !pin.byPerson && (!parentRoute || parentRoute.pin === pin.name);
    return isInherited ? 'a subagent does not inherit a pin on Fable' : undefined;
  }
  if (decision.route.intent === 'security') return 'Fable often refuses security work';
  if (turn.subagent) return 'subagents do not run on Fable';
  const { tokens, newTokens } = requirements.size;
  const ways = '(open the message with tier:fable to use it anyway, or send it a summary with `tiergate review`)';
  if (newTokens > MAX_NEW_TOKENS_ON_FABLE) return `the request brings about ${newTokens} new tokens to read ${ways}`;
  const uncachedTokens = countUncachedTokens(fable, past, tokens);
  if (uncachedTokens <= config.routing.fableColdTokens) return undefined;
  return `Fable would read about ${uncachedTokens} tokens that are not in its cache ${ways}`;
}

/** An estimate from bytes can be far off either way, so the part that a provider has counted is scaled to its count. */
function countUncachedTokens(model: Model, { warm, promptCount }: RoutingHistory, tokens: number): number {
  const cached = warm[model.id]?.tokens ?? 0;
  if (!promptCount) return tokens - cached;
  const { estimated, counted } = promptCount;
  const known = Math.max(0, Math.min(tokens, estimated) - cached);
  return Math.round(tokens - cached - known + (known * counted) / estimated);
}
