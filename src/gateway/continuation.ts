// Gets a whole answer from one model. Two kinds of unfinished reply are followed up with further attempts, each with
// its own hold and record: one in which thinking used up the output limit, and a paused turn.
import { type HubUsage, isThinking, toTextBlock } from '../core/hub.ts';
import { isSmallOutputLimit, wantsThinking } from '../core/prompt.ts';
import { type StreamFrame, toBlockEvents, toClosingEvents, toRecordUsage } from '../core/reply.ts';
import { measureRequest } from '../core/request-size.ts';
import { UpstreamError } from '../upstreams/errors.ts';
import {
  type AttemptContext,
  type AttemptDeps,
  type AttemptOptions,
  type AttemptResult,
  runAttempt,
} from './attempt.ts';

/** Added to an output limit that thinking has used up. */
const THINKING_TOKENS = 4096;
/** After these, the client gets what there is as an answer that was cut off. */
const MAX_CONTINUATIONS = 5;

type AnsweredAttempt = Extract<AttemptResult, { reply: unknown }>;

/** Runs an attempt, and those that follow it up, as one reply. */
export async function runUntilFinished(
  deps: AttemptDeps,
  context: AttemptContext,
  options: AttemptOptions,
): Promise<AttemptResult> {
  const first = await runWithRoomToThink(deps, context, options);
  const result = await continuePausedTurn(deps, context, options, first);
  if (result.outcome !== 'ok' || !result.options.lowered || result.reply.stop_reason !== 'max_tokens') return result;
  const notice =
    `tiergate cut this answer short at ${result.options.maxOutput} tokens, because the budget had no room for more. ` +
    '`tiergate cost` shows how the caps stand, and `tiergate budget add USD` raises the daily one.';
  deps.budget.noteCutShort(notice);
  if (result.partialCall) {
    // Clients take a call for finished once another block follows it, so the notice cannot be text.
    const error = new UpstreamError(402, notice, 'the budget cut a tool call short', { code: 'budget_exceeded' });
    return { ...result, outcome: 'failed', error };
  }
  appendNotice(result, notice);
  return result;
}

function appendNotice({ reply, ending }: AnsweredAttempt, text: string): void {
  const notice = toTextBlock(`\n\n[${text}]`);
  reply.content.push(notice);
  ending.content.push({ events: toBlockEvents(notice, ending.nextIndex) });
  // The upstream's own body lacks the notice, so it can no longer be relayed.
  ending.body = undefined;
}

/**
 * Some models cannot turn thinking off, and it counts against the output limit. A client that did not ask for thinking
 * sized its limit for the answer alone, and would get an empty reply. So such a reply is retried with a higher limit.
 */
async function runWithRoomToThink(
  deps: AttemptDeps,
  context: AttemptContext,
  options: AttemptOptions,
): Promise<AttemptResult> {
  const result = await runAttempt(deps, context, options);
  const { prompt, writer } = context;
  const { max_tokens: limit = 0 } = prompt.hub;
  // A limit of 1 only tests the key or the model.
  const wantsAnswer = limit > 1 && isSmallOutputLimit(prompt) && !wantsThinking(prompt, options.model);
  if (!wantsAnswer || !ranOutWhileThinking(result) || writer?.isCommitted()) return result;

  writer?.restart();
  const hub = { ...prompt.hub, max_tokens: limit + THINKING_TOKENS };
  const notes = [`output limit raised to ${hub.max_tokens}, since thinking left no room for an answer`];
  return runAttempt(deps, { ...context, prompt: { ...prompt, hub } }, { ...options, notes, onAdmitted: undefined });
}

function ranOutWhileThinking(result: AttemptResult): boolean {
  if (result.outcome !== 'ok' || result.options.lowered) return false;
  const { stop_reason, content } = result.reply;
  return stop_reason === 'max_tokens' && content.length > 0 && content.every(isThinking);
}

/**
 * Claude pauses a turn that has used hosted tools for long, and goes on when the turn is sent back. Only Messages
 * clients know to do that, so it is done here for the others.
 */
async function continuePausedTurn(
  deps: AttemptDeps,
  context: AttemptContext,
  options: AttemptOptions,
  first: AttemptResult,
): Promise<AttemptResult> {
  const { native, hub } = context.prompt;
  // A prefill is sent with an added instruction to continue it. The paused turn's thinking is bound to that
  // instruction, which a continuation would lack.
  const hasPrefill = hub.messages.at(-1)?.role === 'assistant';
  if (native === 'anthropic' || hasPrefill) return first;

  let result = first;
  for (let count = 0; count < MAX_CONTINUATIONS; count++) {
    if (result.outcome !== 'ok' || result.reply.stop_reason !== 'pause_turn' || result.partialCall) break;
    const continuation = buildContinuation(context, result);
    if (!continuation) break;
    await context.writer?.push(result.ending.content.splice(0));
    const notes = ['a paused turn continued'];
    const next = await runAttempt(deps, continuation, { ...options, notes, onAdmitted: undefined });
    if (next.outcome === 'blocked') {
      appendNotice(result, `tiergate could not continue this answer. ${next.message}`);
      context.record.reasons.push(`a paused turn was not continued: too little was left of the ${next.cap}`);
      break;
    }
    result = 'reply' in next ? joinReplies(result, next) : next;
  }
  return result;
}

/** The request that continues a paused reply. Undefined if the client's output limit is used up. */
function buildContinuation(context: AttemptContext, { reply, ending }: AnsweredAttempt): AttemptContext | undefined {
  const { prompt, writer } = context;
  const { messages, max_tokens: limit } = prompt.hub;
  const left = limit && limit - toRecordUsage(reply.usage).output;
  if (left !== undefined && left <= 0) return undefined;
  const answer = { role: 'assistant' as const, content: reply.content };
  const hub = { ...prompt.hub, messages: [...messages, answer], max_tokens: left };
  return {
    ...context,
    prompt: { ...prompt, hub },
    size: measureRequest(hub),
    writer: writer && { ...writer, push: (frames) => writer.push(renumberFrames(frames, ending.nextIndex)) },
  };
}

function joinReplies(paused: AnsweredAttempt, next: AnsweredAttempt): AnsweredAttempt {
  const offset = paused.ending.nextIndex;
  const { stop_reason, stop_sequence, stop_details } = next.reply;
  const usage = addUsage(paused.reply.usage, next.reply.usage);
  return {
    ...next,
    reply: { ...next.reply, content: [...paused.reply.content, ...next.reply.content], usage },
    ending: {
      content: renumberFrames(next.ending.content, offset),
      closing: [{ events: toClosingEvents({ stop_reason, stop_sequence, stop_details }, usage) }],
      nextIndex: offset + next.ending.nextIndex,
    },
  };
}

/** A continuation's frames as a part of the same reply, which has `offset` blocks so far. */
function renumberFrames(frames: StreamFrame[], offset: number): StreamFrame[] {
  return frames.map(({ events }) => ({
    events: events
      .filter(({ type }) => type !== 'message_start')
      .map((event) => ('index' in event ? { ...event, index: event.index + offset } : event)),
  }));
}

function addUsage(first: HubUsage, second: HubUsage): HubUsage {
  const sum = (read: (usage: HubUsage) => number | null | undefined) => (read(first) ?? 0) + (read(second) ?? 0);
  return {
    input_tokens: sum((usage) => usage.input_tokens),
    output_tokens: sum((usage) => usage.output_tokens),
    cache_read_input_tokens: sum((usage) => usage.cache_read_input_tokens),
    cache_creation_input_tokens: sum((usage) => usage.cache_creation_input_tokens),
    output_tokens_details: { thinking_tokens: sum((usage) => usage.output_tokens_details?.thinking_tokens) },
  };
}
