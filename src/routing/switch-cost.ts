// Whether a move to a cheaper model saves money. Each model has its own prompt cache, and a cache read costs nearly the
// same on every tier, so the cheaper model has to earn back the price of reading the whole conversation uncached.
import type { Model } from '../core/model.ts';
import type { RoutingHistory } from '../core/route.ts';

/** No follow-up stays below the working tier, so a move there has one short turn in which to pay off. */
const REQUESTS = 2;
const NEW_TOKENS_PER_REQUEST = 2_000;
const OUTPUT_TOKENS_PER_REQUEST = 500;

/** In the unit of prices times tokens, which is only ever compared. */
function estimateCost(model: Model, past: RoutingHistory, tokens: number): number {
  const { longPrompt } = model;
  const { cacheRead, cacheWrite5m, output } =
    longPrompt && tokens > longPrompt.aboveTokens ? longPrompt.prices : model.prices;
  const cached = Math.min(past.warm[model.id]?.tokens ?? 0, tokens);
  const first = cached * cacheRead + (tokens - cached) * cacheWrite5m;
  const later = tokens * cacheRead + NEW_TOKENS_PER_REQUEST * cacheWrite5m;
  return first + (REQUESTS - 1) * later + REQUESTS * OUTPUT_TOKENS_PER_REQUEST * output;
}

export function isWorthSwitching(from: Model, to: Model, past: RoutingHistory, tokens: number): boolean {
  return estimateCost(to, past, tokens) <= estimateCost(from, past, tokens);
}
