// An overflow may be the output limit's doing and not the prompt's. Hosts then give the figures to set it right.
import type { Prompt } from '../core/prompt.ts';
import type { UpstreamError } from './errors.ts';
import { estimateOutputRoom } from './openai/context.ts';
import type { CallOptions } from './upstream.ts';

const CONTEXT = /(?:token limit:|context length (?:is|of)|must be <=|\+ \d+ >) (\d+)/;
/** "At least" is no count: vLLM stops reading a prompt once it is too long. */
const PROMPT = /(?:request has|Given:) (\d+) `?inputs?`? tokens|context limit: (\d+) \+/;
const PROMPT_AND_OUTPUT = /requested(?::| about| a total of)? (\d+)(?:\)| tokens)/;

/** How many tokens of output the prompt leaves room for, by the upstream's complaint. Zero if it does not say. */
export function readReportedOutputRoom({ message }: UpstreamError, prompt: Prompt, settings: CallOptions): number {
  const figure = (pattern: RegExp) => Number(pattern.exec(message.slice(0, 1000))?.slice(1).join(''));
  const isChat = settings.model.provider.api === 'openai-chat';
  // A Chat host is left to choose its own limit once it has turned down one that the client did not name.
  if (prompt.verbatim || (isChat && prompt.hub.max_tokens === undefined)) return 0;
  const sent = isChat ? Math.min(settings.maxOutput, estimateOutputRoom(prompt, settings)) : settings.maxOutput;
  const room = figure(CONTEXT) - (figure(PROMPT) || figure(PROMPT_AND_OUTPUT) - sent);
  return room > 0 && room < sent ? room : 0;
}
