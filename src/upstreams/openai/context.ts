// On a Chat host the prompt and the output limit share the context, and a request that asks for more is refused.
import { getChatQuirks, hasServerContext } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { estimateTokensByBytes, measureRequestClosely } from '../../core/request-size.ts';
import { UpstreamError } from '../errors.ts';
import type { CallOptions } from '../upstream.ts';

/** How far a prompt may exceed our estimate of it. */
const ESTIMATE_MARGIN = 1.2;
/** For the chat template's own words, and our stand-in instructions. */
const TEMPLATE_TOKENS = 256;
/** An estimate never lowers the limit below these. If that is still too much, the host says how much room there is. */
const MIN_OUTPUT = { local: 1024, hosted: 32_000 };

function estimatePromptSize({ hub, contracts }: Prompt, { model, promptTokens }: CallOptions): number {
  const tokens = hasServerContext(model.provider) ? measureRequestClosely(hub).tokens : promptTokens;
  return tokens + estimateTokensByBytes([contracts.system, ...contracts.messages.values()].join('')) + TEMPLATE_TOKENS;
}

export function estimateOutputRoom(prompt: Prompt, settings: CallOptions): number {
  const { context } = settings.model;
  const { contextRequired } = getChatQuirks(settings.model);
  if (prompt.verbatim && !contextRequired) return Number.POSITIVE_INFINITY;
  const least = contextRequired ? MIN_OUTPUT.local : MIN_OUTPUT.hosted;
  return Math.max(context - Math.ceil(estimatePromptSize(prompt, settings) * ESTIMATE_MARGIN), least);
}

/**
 * The room for a limit that the client did not ask for. It stays generous when the prompt seems to fill the context,
 * because too low a limit cuts the answer, and one that is too high only has the request sent again.
 */
export function estimateDefaultLimitRoom(prompt: Prompt, settings: CallOptions): number {
  const { context } = settings.model;
  return Math.max(context - Math.ceil(estimatePromptSize(prompt, settings) * ESTIMATE_MARGIN), Math.ceil(context / 8));
}

/** Refuses what the server would cut, in the words by which agents know to compact. */
export function checkContext(prompt: Prompt, settings: CallOptions): void {
  const { id, context } = settings.model;
  const tokens = getChatQuirks(settings.model).truncates ? estimatePromptSize(prompt, settings) : 0;
  if (tokens <= context) return;
  const message =
    `prompt is too long: ${tokens} tokens > ${context} maximum, by tiergate's estimate, and the server of ${id} ` +
    'would cut it silently. Shorten it, or raise the context on the server and under models.';
  throw new UpstreamError(400, message, 'the prompt is longer than the context', { code: 'context_length_exceeded' });
}
