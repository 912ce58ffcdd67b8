// On a Chat or Responses provider the prompt and the output limit share the context, and a request that asks for more is refused.
import { getChatQuirks, hasServerContext } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { estimateTokensByBytes, measureRequestClosely } from '../../core/request-size.ts';
import { UpstreamError } from '../errors.ts';
import type { CallOptions } from '../upstream.ts';

/** How far a prompt may exceed our estimate of it. */
const ESTIMATE_MARGIN = 1.2;
/** For the chat template, and the instructions that we add. */
const TEMPLATE_TOKENS = 256;
/**
 * An estimate never lowers the limit below these. If that is still too much, the provider says how much room there is.
 */
const MIN_OUTPUT = { local: 1024, hosted: 32_000 };

function estimatePromptSize({ hub, contracts }: Prompt, { model, promptTokens }: CallOptions): number {
  const tokens = hasServerContext(model.provider) ? measureRequestClosely(hub).tokens : promptTokens;
  return tokens + estimateTokensByBytes([contracts.system, ...contracts.messages.values()].join('')) + TEMPLATE_TOKENS;
}

export function estimateOutputRoom(prompt: Prompt, options: CallOptions): number {
  const { context, provider } = options.model;
  const contextRequired = provider.quirks?.contextRequired;
  if (prompt.verbatim && !contextRequired) return Number.POSITIVE_INFINITY;
  const least = contextRequired ? MIN_OUTPUT.local : MIN_OUTPUT.hosted;
  return Math.max(context - Math.ceil(estimatePromptSize(prompt, options) * ESTIMATE_MARGIN), least);
}

/**
 * The room for a limit that the client did not ask for. It stays generous when the prompt seems to fill the context,
 * because too low a limit cuts the answer, and one that is too high only has the request sent again.
 */
export function estimateDefaultLimitRoom(prompt: Prompt, options: CallOptions): number {
  const { context } = options.model;
  return Math.max(context - Math.ceil(estimatePromptSize(prompt, options) * ESTIMATE_MARGIN), Math.ceil(context / 8));
}

/** Rejects a prompt that the server would silently truncate, with the wording that makes agents compact. */
export function checkContext(prompt: Prompt, options: CallOptions): void {
  const { id, context } = options.model;
  const tokens = getChatQuirks(options.model).truncates ? estimatePromptSize(prompt, options) : 0;
  if (tokens <= context) return;
  const message =
    `prompt is too long: ${tokens} tokens > ${context} maximum, by tiergate's estimate, and the server of ${id} ` +
    'would cut it silently. Shorten it, or raise the context on the server and under models.';
  throw new UpstreamError(400, message, 'the prompt is longer than the context', { code: 'context_length_exceeded' });
}
