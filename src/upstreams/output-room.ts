// An overflow may be the output limit's doing and not the prompt's. Hosts then give the figures to set it right.
import type { Prompt } from '../core/prompt.ts';
import type { UpstreamError } from './errors.ts';
import { getUpstream } from './registry.ts';
import type { CallOptions } from './upstream.ts';

const CONTEXT = /(?:token limit:|context length (?:is|of)|must be <=|\+ \d+ >) (\d+)/;
/** "At least" is no count: vLLM stops reading a prompt once it is too long. */
const PROMPT = /(?:request has|Given:) (\d+) `?inputs?`? tokens|context limit: (\d+) \+/;
const PROMPT_AND_OUTPUT = /requested(?::| about| a total of)? (\d+)(?:\)| tokens)/;

/** How many tokens of output the prompt leaves room for, by the upstream's complaint. Zero if it does not say. */
export function readReportedOutputRoom({ message }: UpstreamError, prompt: Prompt, settings: CallOptions): number {
  const figure = (pattern: RegExp) => Number(pattern.exec(message.slice(0, 1000))?.slice(1).join(''));
  const sent = prompt.verbatim ? undefined : getUpstream(settings.model).format.sentOutputLimit(prompt, settings);
  if (sent === undefined) return 0;
  const room = figure(CONTEXT) - (figure(PROMPT) || figure(PROMPT_AND_OUTPUT) - sent);
  return room > 0 && room < sent ? room : 0;
}
