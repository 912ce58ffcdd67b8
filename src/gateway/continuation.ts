// Claude pauses a turn that has used hosted tools for long, and goes on when the turn is sent back. Only Messages
// clients know to do that, so it is done here for the others. Each continuation is an attempt, held and recorded.
import { type HubUsage, toTextBlock } from '../core/hub.ts';
import { type StreamFrame, toBlockEvents, toClosingEvents, toRecordUsage } from '../core/reply.ts';
import { measureRequest } from '../core/request-size.ts';
import {
  type AttemptContext,
  type AttemptDeps,
  type AttemptOptions,
  type AttemptResult,
  runAttempt,
} from './attempt.ts';
import { runWithRoomToThink } from './thinking-room.ts';

/** After these, the client gets what there is as an answer that was cut off. */
const MAX_CONTINUATIONS = 5;

type AnsweredAttempt = Extract<AttemptResult, { reply: unknown }>;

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

/** A continuation's frames as a part of the same reply, which has `offset` blocks so far. */
function renumberFrames(frames: StreamFrame[], offset: number): StreamFrame[] {
  return frames.map(({ events }) => ({
    events: events
      .filter(({ type }) => type !== 'message_start')
      .map((event) => ('index' in event ? { ...event, index: event.index + offset } : event)),
  }));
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

/** The request that carries a paused reply on. Undefined if the client's output limit is used up. */
function buildContinuation(errand: AttemptContext, { reply, ending }: AnsweredAttempt): AttemptContext | undefined {
  const { prompt, delivery } = errand;
  const { messages, max_tokens: limit } = prompt.hub;
  const left = limit && limit - toRecordUsage(reply.usage).output;
  if (left !== undefined && left <= 0) return undefined;
  const answer = { role: 'assistant' as const, content: reply.content };
  const hub = { ...prompt.hub, messages: [...messages, answer], max_tokens: left };
  return {
    ...errand,
    prompt: { ...prompt, hub },
    size: measureRequest(hub),
    delivery: delivery && { ...delivery, push: (frames) => delivery.push(renumberFrames(frames, ending.nextIndex)) },
  };
}

/** Runs an attempt, and those that continue it, as one reply. */
export async function runUntilFinished(
  means: AttemptDeps,
  errand: AttemptContext,
  chosen: AttemptOptions,
): Promise<AttemptResult> {
  let result = await runWithRoomToThink(means, errand, chosen);
  const { native, hub } = errand.prompt;
  // A prefill went up with a request to continue it, which the paused turn's thinking is bound to and ours would lack.
  if (native === 'anthropic' || hub.messages.at(-1)?.role === 'assistant') return result;

  for (let count = 0; count < MAX_CONTINUATIONS; count++) {
    if (result.outcome !== 'ok' || result.reply.stop_reason !== 'pause_turn') break;
    const continuation = buildContinuation(errand, result);
    if (!continuation) break;
    await errand.delivery?.push(result.ending.content.splice(0));
    const next = await runAttempt(means, continuation, {
      ...chosen,
      notes: ['a paused turn continued'],
      admitted: undefined,
    });
    if (next.outcome === 'blocked') {
      const notice = toTextBlock(`\n\n[tiergate could not continue this answer. ${next.message}]`);
      result.reply.content.push(notice);
      result.ending.content.push({ events: toBlockEvents(notice, result.ending.nextIndex) });
      errand.record.reasons.push(`a paused turn was not continued: too little was left of the ${next.cap}`);
      break;
    }
    result = 'reply' in next ? joinReplies(result, next) : next;
  }
  return result;
}
