import type { ChatChunk, ChatUsage } from '../../core/chat.ts';
import type { HubUsage } from '../../core/hub.ts';
import { isTokenCount } from '../../core/reply.ts';
import { isObject } from '../../lib/json.ts';
import type { CallOptions } from '../upstream.ts';

function count(value: unknown): number {
  return isTokenCount(value) ? value : 0;
}

/** The usage in a chunk, wherever its provider puts it. A prompt of no tokens means that the provider did not count. */
export function readChunkUsage(chunk: ChatChunk): ChatUsage | undefined {
  const choice: unknown = chunk.choices?.[0];
  const usage = chunk.usage ?? (isObject(choice) ? choice.usage : undefined);
  if (!isObject(usage) || !count(usage.prompt_tokens) || !isTokenCount(usage.completion_tokens)) return undefined;
  // Some providers bill reasoning, but count it only in the total.
  const output = Math.max(usage.completion_tokens, count(usage.total_tokens) - count(usage.prompt_tokens));
  const cached = count(usage.cached_tokens)
    ? { prompt_tokens_details: { cached_tokens: count(usage.cached_tokens) } }
    : {};
  return { ...cached, ...usage, completion_tokens: output };
}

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
