// Once part of a tool call has been sent, no dialect can take it back, so no other attempt can answer in the same
// reply. So the reply ends in a way that has the agent ask again, and that request gets the retry or the fallback.
import { identifyAgent } from '../agents/index.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { type StreamFrame, toClosingEvents } from '../core/reply.ts';
import { RequestError } from '../lib/errors.ts';
import { isPartOfConversation } from '../memory/remember.ts';
import { hasRefused } from '../routing/fallback-order.ts';
import type { CallResult } from '../upstreams/call.ts';
import { isTransient } from '../upstreams/errors.ts';
import type { RoutedRequest } from './route-request.ts';
import type { Services } from './services.ts';

/** pi and OpenCode decide by an error's words whether to retry, and both know these. */
const RETRY = 'Please retry your request.';

export type RetryEnding = { error: RequestError } | { frames: StreamFrame[] };

/**
 * How long this attempt holds a tool call before it streams it. Undefined if it holds each until it is whole, which
 * keeps the fallback inside the request wherever sending it again might only repeat the outcome.
 */
export function chooseCallHoldMs(
  { clock, breaker }: Services,
  { turn, conversation, decision }: RoutedRequest,
  prompt: Prompt,
  model: Model,
): number | undefined {
  // A refusal of housekeeping is not remembered.
  if (!prompt.stream || !prompt.acceptsPartialCalls || !isPartOfConversation(turn)) return undefined;
  const { findFallback } = decision.plan;
  const mayRefuseAgain = hasRefused(conversation.past.refused, model) && findFallback(model, 'refusal');
  return mayRefuseAgain || breaker.isFailing(model) ? undefined : clock.callHoldMs;
}

/**
 * The ending that has the agent ask again, for a reply whose partial call another attempt could replace. Undefined if
 * the reply keeps its own ending. `hasFallback` is asked only about a refusal.
 */
export function chooseRetryEnding(
  { headers, call }: RoutedRequest,
  result: CallResult,
  hasFallback: () => boolean,
): RetryEnding | undefined {
  const { partialCall } = result;
  if (!partialCall) return undefined;
  const asksAgain = call.native === 'anthropic' && identifyAgent(headers)?.traffic.onPartialCall === 'asks again';
  // An agent that repeats its request could run an earlier call of this reply a second time.
  const mayRepeat = !asksAgain && !partialCall.followsWholeCall;

  if (result.outcome === 'refused' && mayRepeat && hasFallback()) {
    const message = `The model refused in the middle of a tool call, and another will answer. ${RETRY}`;
    return { error: new RequestError(529, message, { code: 'refused_during_call' }) };
  }
  if (result.outcome !== 'failed' || !isTransient(result.error)) return undefined;
  const { status, message, detail } = result.error;
  if (mayRepeat) return { error: new RequestError(status, `${message} ${RETRY}`, detail) };
  const output_tokens = result.bill.charges.at(-1)?.usage.output ?? 0;
  return asksAgain
    ? { frames: [{ events: toClosingEvents({ stop_reason: 'tool_use' }, { output_tokens }) }] }
    : undefined;
}
