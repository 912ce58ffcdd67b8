import type { ChatChunk, ChatUsage } from '../../core/chat.ts';
import { isTokenCount } from '../../core/reply.ts';
import { isObject } from '../../lib/json.ts';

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
