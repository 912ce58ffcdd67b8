import { toHubUsage } from '../../core/chat.ts';
import type { HubEvent, HubUsage, Message, StopInfo } from '../../core/hub.ts';
import type { Bill } from '../../core/record.ts';
import { createEmptyReply, endedNormally, type StreamFrame, toClosingEvents, toRecordUsage } from '../../core/reply.ts';
import { parseJson } from '../../lib/exact-json.ts';
import { newId } from '../../lib/hash.ts';
import { isObject, parseObject } from '../../lib/json.ts';
import { malformedResponse } from '../errors.ts';
import { readChunkUsage } from '../openai/usage.ts';
import { type AssembledToolCall, createCallWriter, findPartialCall } from '../shared/call-writer.ts';
import { estimateClientUsage, withSomeInput } from '../shared/client-usage.ts';
import type { CallOptions, ReplyEnding, ReplyReader } from '../upstream.ts';
import { createUsageEstimator, isPlausible } from '../usage-estimate.ts';
import { createItemWriter, type ItemWriterOptions } from './blocks.ts';
import { readRefusal, toFailure, toRefusal } from './failures.ts';
import { createOutputAssembler, type Output } from './outputs.ts';
import type { ResponseState, ResponsesEvent } from './reply-shape.ts';

const ENDING = /^response\.(completed|incomplete|failed)$/;

interface ResponsesReaderOptions extends ItemWriterOptions {
  history: Message[];
  /** A function, since a limit that the provider rejects is changed before the request is resent. */
  getSentLimit(): unknown;
  /** Maps the tool names that were sent to the client's. */
  originalNames: Map<string, string>;
}

/** The counts are Chat's, under other names. */
function readUsage({ usage }: ResponseState, options: CallOptions): HubUsage | undefined {
  const counted = readChunkUsage({
    usage: usage && {
      prompt_tokens: usage.input_tokens,
      prompt_tokens_details: usage.input_tokens_details,
      completion_tokens: usage.output_tokens,
      completion_tokens_details: usage.output_tokens_details,
      total_tokens: usage.total_tokens,
    },
  });
  const read = counted && toHubUsage(counted);
  return read && isPlausible(toRecordUsage(read), options) ? read : undefined;
}

/** A tool search has its arguments as an object, whose numbers must keep their digits. */
function parseEvent(data: string): ResponsesEvent | undefined {
  return parseObject(data, /"arguments"\s*:\s*\{/.test(data) ? parseJson : JSON.parse);
}

/** Opening a page or finding words in one is free. */
function isSearch({ item: { type, action } }: Output): boolean {
  return type === 'web_search_call' && (!isObject(action) || action.type === 'search');
}

export function createResponsesReader(options: CallOptions, client: ResponsesReaderOptions): ReplyReader {
  const assembler = createOutputAssembler();
  const { outputs } = assembler;
  const items = createItemWriter(options.model, client);
  const callWriter = createCallWriter({ ...client, provider: options.model.provider.name, takeIndex: items.takeIndex });
  const estimator = createUsageEstimator(options);
  /** How many outputs have been written to their ends. Their order is kept, so all that follows a held call waits. */
  let written = 0;
  let hasStarted = false;
  let model: string | undefined;
  let usage: HubUsage | undefined;
  let serviceTier: string | undefined;
  let stop: StopInfo | undefined;

  const listCalls = () => outputs.flatMap(({ call }) => call ?? []);
  const readRefusalText = () => outputs.map(({ refusal }) => refusal).join('');

  /** OpenAI announces a response before it checks the prompt, so the reply begins only with its first item. */
  function start(): HubEvent[] {
    if (hasStarted) return [];
    hasStarted = true;
    // The provider counts only at the end, and some clients read the prompt's size here.
    const expected = { input_tokens: options.promptTokens, output_tokens: 0 };
    const message = { ...createEmptyReply(newId('msg'), model ?? options.model.id), usage: expected };
    return [{ type: 'message_start', message }];
  }

  /** Writes the outputs in order, and stops at one that is unfinished or at a call that `writeCall` holds. */
  function advance(writeCall: (call: AssembledToolCall, output: Output) => HubEvent[] | undefined): HubEvent[] {
    const events: HubEvent[] = [];
    for (let output = outputs[written]; output; output = outputs[++written]) {
      const isLast = output.isDone || stop !== undefined;
      const added = output.call ? writeCall(output.call, output) : items.write(output, isLast);
      for (const event of added ?? []) events.push(event);
      if (!added || !(isLast || output.call)) break;
    }
    return events;
  }

  function readState(response: ResponseState): void {
    if (typeof response.model === 'string' && response.model) model = response.model;
    if (typeof response.service_tier === 'string') serviceTier = response.service_tier;
    usage = readUsage(response, options) ?? usage;
  }

  function readEnding(status: string | undefined, { output, error, incomplete_details }: ResponseState): StopInfo {
    if (status === 'failed') {
      const refusal = readRefusal(error);
      if (refusal) return refusal;
      throw toFailure(error);
    }
    assembler.addFinal(output ?? []);
    const refusal = readRefusalText();
    if (refusal || incomplete_details?.reason === 'content_filter') return toRefusal(null, refusal || null);
    // llama.cpp calls a response completed even if it was cut at the limit.
    const reachedLimit = usage !== undefined && usage.output_tokens === client.getSentLimit();
    if (status !== 'completed' || reachedLimit) return { stop_reason: 'max_tokens' };
    return { stop_reason: listCalls().length > 0 ? 'tool_use' : 'end_turn' };
  }

  function read(data: string): StreamFrame[] {
    if (data.trim() === '[DONE]') return [];
    const event = parseEvent(data);
    if (!event) throw malformedResponse('contained an unreadable event');
    const { type = '', response = {} } = event;
    readState(response);
    const [, status] = ENDING.exec(type) ?? [];
    if (status) stop = readEnding(status, response);
    else if (type === 'error' || event.error) stop = readEnding('failed', { error: event.error ?? event });
    else assembler.add(event);
    if (stop || outputs.length === 0) return [];
    return [{ events: [...start(), ...advance(() => undefined)] }];
  }

  function readWhole(body: string): StreamFrame[] {
    const response = parseEvent(body) as ResponseState | undefined;
    if (!response?.error && !response?.output) throw malformedResponse('was not a response');
    readState(response);
    stop = readEnding(response.error ? 'failed' : response.status, response);
    return [];
  }

  function releasePartialCall(): StreamFrame[] {
    const partial = stop || readRefusalText() ? undefined : findPartialCall(listCalls());
    if (!partial) return [];
    const events = advance((call) => (call === partial ? undefined : callWriter.writeWhole([call])));
    if (outputs[written]?.call === partial) events.push(...callWriter.writeUpTo([partial], partial));
    return events.length > 0 ? [{ events }] : [];
  }

  function finishCall(call: AssembledToolCall, { item, isDone }: Output): HubEvent[] | undefined {
    const isOpen = call === callWriter.getOpenCall();
    const reason = stop?.stop_reason ?? null;
    const isCut = item.status === 'incomplete' || (reason === 'max_tokens' && !parseObject(call.json));
    const isFinished = isDone && !isCut;
    if (endedNormally(reason) && !isFinished) throw malformedResponse('left a tool call unfinished');
    // Nothing can follow a call that stays partial.
    if (reason === 'refusal' || !isFinished) return isOpen ? undefined : [];
    if (!call.name) throw malformedResponse('contained a tool call without a name');
    // It is too late to wrap arguments that do not parse, and clients would repair them.
    if (isOpen && !parseObject(call.json)) throw malformedResponse('left a tool call unfinished');
    return callWriter.writeWhole([call]);
  }

  function joinOutputText(): string {
    return outputs.map(({ text, refusal, call }) => (call ? call.name + call.json : text + refusal)).join('');
  }

  function finish(): ReplyEnding {
    if (!stop) throw malformedResponse('stopped before its end');
    const content = [...start(), ...advance(finishCall)];
    const told = usage ?? estimateClientUsage(options, Buffer.byteLength(joinOutputText()));
    const closing = toClosingEvents(stop, withSomeInput(told));
    return { content: [{ events: content }], closing: [{ events: closing }], nextIndex: items.nextIndex() };
  }

  function bill(): Bill {
    // A prompt that a safety check declined never reached the model.
    if (!usage && stop?.stop_reason === 'refusal' && outputs.length === 0) return { charges: [], estimated: false };
    const observed = { usage: toRecordUsage({}), finished: stop !== undefined };
    const used = usage ? toRecordUsage(usage) : estimator.estimate({ ...observed, extraText: joinOutputText() });
    return {
      charges: [{ model, usage: used }],
      estimated: !usage,
      serviceTier,
      webSearches: outputs.filter(isSearch).length,
      hostedCalls: outputs.flatMap(({ item, call }) => (call ? [] : (/^(\w+)_call$/.exec(item.type)?.[1] ?? []))),
    };
  }

  return {
    read,
    readWhole,
    isHoldingCall: () => outputs[written]?.call !== undefined,
    releasePartialCall,
    ended: () => stop !== undefined,
    finish,
    bill,
  };
}
