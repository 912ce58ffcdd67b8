// The usage that a client is told, by a format that counts only at the end of a reply.
import type { HubUsage } from '../../core/hub.ts';
import type { CallOptions } from '../upstream.ts';

/**
 * The usage that a client is told when the provider reported none. Agents decide when to compact by it, so unlike the
 * bill it does not err high.
 */
export function estimateClientUsage(
  { promptTokens, cachedTokens = 0, maxOutput }: CallOptions,
  outputBytes: number,
): HubUsage {
  const cached = Math.min(cachedTokens, promptTokens);
  return {
    input_tokens: 0,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: promptTokens - cached,
    output_tokens: Math.min(Math.ceil(outputBytes / 4), maxOutput),
  };
}

/**
 * Claude Code keeps the opening event's input where the closing one says zero, and would count the prompt twice. So a
 * client is told that one token of a wholly cached prompt was plain input. The bill is not made from this.
 */
export function withSomeInput(usage: HubUsage): HubUsage {
  if (usage.input_tokens) return usage;
  const field = usage.cache_creation_input_tokens ? 'cache_creation_input_tokens' : 'cache_read_input_tokens';
  const cached = usage[field];
  return cached ? { ...usage, input_tokens: 1, [field]: cached - 1 } : usage;
}
