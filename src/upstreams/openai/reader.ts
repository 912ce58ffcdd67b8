import { type ChatChunk, type ChatDelta, type ChatUsage, toHubUsage } from '../../core/chat.ts';
import type { HubEvent, HubUsage, Message, StopInfo } from '../../core/hub.ts';
import type { Bill } from '../../core/record.ts';
import { createEmptyReply, endedNormally, type StreamFrame, toClosingEvents, toRecordUsage } from '../../core/reply.ts';
import { parseJson } from '../../lib/exact-json.ts';
import { newId } from '../../lib/hash.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { inBandError, malformedResponse } from '../errors.ts';
import { type AssembledToolCall, createCallWriter, findPartialCall } from '../shared/call-writer.ts';
import { estimateClientUsage, withSomeInput } from '../shared/client-usage.ts';
import type { CallOptions, ReplyEnding, ReplyReader } from '../upstream.ts';
import { createUsageEstimator, isPlausible } from '../usage-estimate.ts';
import { createDeltaWriter } from './blocks.ts';
import { createToolCallAssembler } from './tool-calls.ts';
import { readChunkUsage } from './usage.ts';

/** Providers pass on their inference engine's finish reason. An unknown one is treated as truncation. */
const FINISHED = /^(stop|eos|eos_token|end_turn|stop_sequence|tool_calls?|tool_use|function_call)$/i;
const REFUSED = /^(content_filter|refusal|safety|prohibited_content|sensitive)$/i;
const FAILED = /^(error|network_error|insufficient_system_resource|abort|malformed_function_call)$/i;

interface ChatReaderOptions {
  history: Message[];
  /** Maps the tool names that were sent to the client's. */
  originalNames: Map<string, string>;
  /** The client speaks Chat, and can have the frames as they are. */
  relay: boolean;
  /** The client asked for the usage chunk. We always do. */
  usageChunk: boolean;
}

function findError(chunk: ChatChunk): unknown {
  const { object, type } = chunk as JsonObject;
  return chunk.error || (object === 'error' || type === 'error' ? chunk : undefined);
}

/**
 * Some providers send a call's arguments as an object, and its numbers must keep their digits. Usage is read as
 * doubles.
 */
function parseChunk(data: string): ChatChunk | undefined {
  const chunk = parseObject(data);
  if (!chunk || !/"arguments"\s*:\s*[{[]/.test(data)) return chunk;
  return { ...chunk, choices: parseObject(data, parseJson)?.choices } as ChatChunk;
}

function isRunnable({ json }: AssembledToolCall): boolean {
  return json.trimStart().startsWith('{');
}

function withoutFinishReason(data: string): string {
  const chunk: ChatChunk = parseObject(data) ?? {};
  const choices = chunk.choices?.map((choice) => (choice.index ? choice : { ...choice, finish_reason: null }));
  return JSON.stringify({ ...chunk, choices });
}

export function createChatReader(options: CallOptions, client: ChatReaderOptions): ReplyReader {
  const blocks = createDeltaWriter(options.model.provider.name, client.relay);
  const assembler = createToolCallAssembler();
  const { calls } = assembler;
  const callWriter = createCallWriter({
    provider: options.model.provider.name,
    history: client.relay ? [] : client.history,
    originalNames: client.originalNames,
    takeIndex: blocks.takeIndex,
  });
  /** Blocks cannot overlap, so text that comes once a call's block has started waits until the calls are over. */
  const postponed: ChatDelta[] = [];
  const output = createUsageEstimator(options);
  /** Chunks are buffered from the first tool call, refusal or finish reason onwards, with their hub events. */
  const buffered: { chunks: string[]; events: HubEvent[] } = { chunks: [], events: [] };
  let model: string | undefined;
  let usage: ChatUsage | undefined;
  let serviceTier: string | undefined;
  let finishReason: string | undefined;
  let refusal = '';
  let outputBytes = 0;
  let terminated = false;
  let hasRole = false;
  /** A Chat client has had events in place of some chunks, so it cannot have the later chunks either. */
  let isRebuilding = false;
  let finishAt: number | undefined;
  let wholeBody: string | undefined;

  function applyChunk(chunk: ChatChunk): HubEvent[] {
    const counted = readChunkUsage(chunk);
    if (counted && isPlausible(toRecordUsage(toHubUsage(counted)), options)) usage = counted;
    if (typeof chunk.service_tier === 'string') serviceTier = chunk.service_tier;
    const error = findError(chunk);
    if (error) throw inBandError(error);
    const events: HubEvent[] = [];
    if (model === undefined) {
      model = (typeof chunk.model === 'string' && chunk.model) || options.model.id;
      // The provider counts only at the end, and some clients read the prompt's size here.
      const expected = { input_tokens: options.promptTokens, output_tokens: 0 };
      events.push({ type: 'message_start', message: { ...createEmptyReply(newId('msg'), model), usage: expected } });
    }
    const choice = chunk.choices?.find(({ index }) => !index);
    const delta = choice?.delta ?? choice?.message ?? {};
    finishReason = choice?.finish_reason || finishReason;
    if (FAILED.test(finishReason ?? '')) throw malformedResponse(`ended with ${finishReason}`);
    refusal += delta.refusal ?? '';
    // In a whole message each entry is a call of its own.
    for (const [index, call] of (delta.tool_calls ?? []).entries())
      assembler.add(choice?.delta ? call : { ...call, index });
    const text = `${delta.content ?? ''}${delta.reasoning_content ?? delta.reasoning ?? ''}`;
    outputBytes += Buffer.byteLength(text);
    output.addOutput(text);
    if (client.relay || !callWriter.hasStarted()) return [...events, ...blocks.write(delta)];
    postponed.push(delta);
    return events;
  }

  function read(data: string): StreamFrame[] {
    terminated = data.trim() === '[DONE]';
    if (terminated) return [];
    const chunk = parseChunk(data);
    if (!chunk) throw malformedResponse('contained an unreadable event');
    const events = applyChunk(chunk);
    if (!client.relay) return [{ events }];
    const relayed = withRole(chunk) ?? data;
    if (calls.length === 0 && !refusal && !finishReason) return [{ events, data: relayed }];
    if (client.usageChunk || chunk.choices?.length) bufferChunk(chunk, relayed);
    buffered.events.push(...events);
    return [];
  }

  /** Some providers send two finish reasons, and some clients then run each call twice. Only the last is passed on. */
  function bufferChunk(chunk: ChatChunk, data: string): void {
    if (chunk.choices?.some(({ index, finish_reason }) => !index && finish_reason)) {
      if (finishAt !== undefined) buffered.chunks[finishAt] = withoutFinishReason(buffered.chunks[finishAt] ?? '');
      finishAt = buffered.chunks.length;
    }
    buffered.chunks.push(data);
  }

  /** Rewrites the first chunk of an answer if it lacks the role, which clients require. */
  function withRole({ choices, ...rest }: ChatChunk): string | undefined {
    if (hasRole || !choices?.some(({ index }) => !index)) return undefined;
    hasRole = true;
    if (choices.every(({ delta }) => delta?.role === 'assistant')) return undefined;
    const withRoles = choices.map((choice) => ({ ...choice, delta: { ...choice.delta, role: 'assistant' } }));
    return JSON.stringify({ ...rest, choices: withRoles });
  }

  function readWhole(body: string): StreamFrame[] {
    const reply = parseChunk(body);
    if (!reply || (!findError(reply) && !reply.choices?.[0]?.message))
      throw malformedResponse('was not a chat completion');
    const events = applyChunk(reply);
    terminated = true;
    wholeBody = body;
    return [{ events }];
  }

  function toStopInfo(callCount: number): StopInfo {
    const reason = finishReason ?? 'stop';
    if (!refusal && !REFUSED.test(reason)) {
      return { stop_reason: !FINISHED.test(reason) ? 'max_tokens' : callCount > 0 ? 'tool_use' : 'end_turn' };
    }
    return { stop_reason: 'refusal', stop_details: { type: 'refusal', category: null, explanation: refusal || null } };
  }

  function releasePartialCall(): StreamFrame[] {
    const call = finishReason || refusal ? undefined : findPartialCall(calls);
    if (!call) return [];
    const events = [...buffered.events.splice(0), ...blocks.close(), ...callWriter.writeUpTo(calls, call)];
    const chunks = buffered.chunks.splice(0);
    // The chunks may go as they are only if they hold just what the events do.
    const hasOwnIds = new Set(calls.map(({ id }) => id)).size === calls.length;
    isRebuilding ||= !assembler.isStandard() || !hasOwnIds || call !== calls.at(-1);
    if (!client.relay || isRebuilding) return events.length > 0 ? [{ events }] : [];
    return chunks.map((data, position) => ({ events: position === 0 ? events : [], data }));
  }

  /** Nothing can follow a call that stays partial. */
  function finishCalls(whole: AssembledToolCall[]): HubEvent[] {
    const open = callWriter.getOpenCall();
    if (open && !whole.includes(open)) return [];
    // It is too late to wrap arguments that do not parse, and other dialects' clients would repair them.
    if (open && !client.relay && !parseObject(open.json)) throw malformedResponse('left a tool call unfinished');
    return [...callWriter.writeWhole(whole), ...postponed.flatMap(blocks.write), ...blocks.close()];
  }

  function finish(): ReplyEnding {
    if (model === undefined || (!terminated && !finishReason)) throw malformedResponse('stopped before its end');
    // Without a finish reason, the reply counts as complete only if it has text or complete tool calls.
    const hasContent = calls.length > 0 ? calls.every(({ json }) => !json || parseObject(json)) : outputBytes > 0;
    if (!finishReason && !refusal && !hasContent) throw malformedResponse('stopped before its end');
    const { stop_reason } = toStopInfo(0);
    const whole = calls.filter(
      (call) => endedNormally(stop_reason) || (stop_reason !== 'refusal' && parseObject(call.json)),
    );
    if (whole.some(({ name }) => !name)) throw malformedResponse('contained a tool call without a name');
    const content = [...buffered.events, ...blocks.close(), ...finishCalls(whole)];
    const closing = toClosingEvents(toStopInfo(whole.length), withSomeInput(finalUsage()));
    const nextIndex = blocks.nextIndex();
    const standardReasons =
      calls.length > 0 ? ['tool_calls', 'length'] : ['stop', 'length', 'content_filter', 'function_call'];
    const hasStandardCalls =
      assembler.isStandard() && new Set(whole.filter(isRunnable).map(({ id }) => id)).size === calls.length;
    const isRelayable = !isRebuilding && hasStandardCalls && standardReasons.includes(finishReason ?? '');
    // A reply that lost a call, or lacks something that clients rely on, is rebuilt from its events and not relayed.
    if (!client.relay || !isRelayable || wholeBody !== undefined) {
      const body = client.relay && isRelayable ? wholeBody : undefined;
      return { content: [{ events: content }], closing: [{ events: closing }], nextIndex, body };
    }
    const relayed: StreamFrame[] = buffered.chunks.map((data) => ({ events: [], data }));
    return { content: [], closing: [...relayed, { events: [...content, ...closing], data: '[DONE]' }], nextIndex };
  }

  function finalUsage(): HubUsage {
    if (usage) return toHubUsage(usage);
    const callBytes = calls.reduce((sum, call) => sum + Buffer.byteLength(call.json), 0);
    return estimateClientUsage(options, outputBytes + callBytes);
  }

  function bill(): Bill {
    const finished = terminated || Boolean(finishReason);
    const estimated = !usage || !finished;
    const reported = toRecordUsage(usage ? toHubUsage(usage) : {});
    const bufferedText = estimated ? refusal + calls.map(({ name, json }) => name + json).join('') : '';
    return {
      charges: [
        {
          model,
          usage: estimated ? output.estimate({ usage: reported, finished, extraText: bufferedText }) : reported,
        },
      ],
      estimated,
      serviceTier,
      // When a reseller uses the user's own key, the cost that it reports is only its fee.
      reportedUsd: typeof usage?.cost === 'number' && !usage.is_byok ? usage.cost : undefined,
    };
  }

  return {
    read,
    readWhole,
    isHoldingCall: () => calls.length > 0,
    releasePartialCall,
    ended: () => terminated,
    finish,
    bill,
  };
}
