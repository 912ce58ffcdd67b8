// A context overflow may be caused by the output limit and not by the prompt. The error then has the numbers to fix it.
import type { Prompt } from '../core/prompt.ts';
import type { UpstreamError } from './errors.ts';
import { getUpstream } from './registry.ts';
import type { CallOptions } from './upstream.ts';

const CONTEXT = /(?:token limit:|context length (?:is|of)|must be <=|\+ \d+ >) (\d+)/;
/** "At least N tokens" is not matched: vLLM stops counting once a prompt is too long. */
const PROMPT = /(?:request has|Given:) (\d+) `?inputs?`? tokens|context limit: (\d+) \+/;
const PROMPT_AND_OUTPUT = /requested(?::| about| a total of)? (\d+)(?:\)| tokens)/;

/** How many tokens of output the prompt leaves room for, according to the upstream's error. Zero if it does not say. */
export function readReportedOutputRoom({ message }: UpstreamError, prompt: Prompt, options: CallOptions): number {
  const figure = (pattern: RegExp) => Number(pattern.exec(message.slice(0, 1000))?.slice(1).join(''));
  const sent = prompt.verbatim ? undefined : getUpstream(options.model).format.sentOutputLimit(prompt, options);
  if (sent === undefined) return 0;
  const room = figure(CONTEXT) - (figure(PROMPT) || figure(PROMPT_AND_OUTPUT) - sent);
  return room > 0 && room < sent ? room : 0;
}
