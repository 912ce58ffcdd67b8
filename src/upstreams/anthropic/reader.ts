import type { Block, BlockDelta, HubEvent, HubReply, HubUsage, StopInfo } from '../../core/hub.ts';
import { type Bill, type Charge, sumPromptTokens } from '../../core/record.ts';
import {
  endedNormally,
  isPartialArguments,
  isTokenCount,
  mergeUsage,
  type StreamFrame,
  toRecordUsage,
  toReplyEvents,
} from '../../core/reply.ts';
import { parseJson } from '../../lib/exact-json.ts';
import { isObject, type JsonObject, parseObject } from '../../lib/json.ts';
import { inBandError, malformedResponse } from '../errors.ts';
import type { CallOptions, ReplyEnding, ReplyReader } from '../upstream.ts';
import { createUsageEstimator, estimateResultTokens, isPlausible } from '../usage-estimate.ts';
import { listCharges, readServerFallback, type ServerFallback } from './charges.ts';
import { createEventOrderCheck } from './event-order.ts';

/** Any plausible count is accepted, because discarding a true one would record less than was billed. */
const MAX_SEARCHES = 100_000;

/** Numbers must keep their digits. Most events are deltas that hold only a string, and these are spared that work. */
function parseEvent(data: string): JsonObject | undefined {
  const event = parseObject(data);
  const holdsText = isObject(event?.delta) && readDeltaText(event.delta as BlockDelta) !== '';
  return holdsText ? event : parseObject(data, parseJson);
}

/** `originalNames` maps the tool names that were sent to the client's. */
export function createMessagesReader(
  options: CallOptions,
  originalNames: Map<string, string>,
  native: boolean,
): ReplyReader {
  let model: string | undefined;
  let usage: HubUsage = {};
  let stop: StopInfo | undefined;
  let hasFinalUsage = false;
  let terminated = false;
  let hasOutput = false;
  let blocks = 0;
  let call: { frames: StreamFrame[]; json: string; cut?: boolean; hasStopped?: boolean } | undefined;
  const closing: StreamFrame[] = [];
  const serverFallbacks: ServerFallback[] = [];

  /** What the upstream's own tools have returned. */
  const results: Block[] = [];

  const check = createEventOrderCheck();
  const output = createUsageEstimator(options);

  /** The blocks that we closed because the next one began. */
  const closedEarly = new Set<number>();

  /** llama.cpp stops all of its blocks at the end of the reply, and gives thinking an empty signature there. */
  function isLateEnding(event: HubEvent): boolean {
    if (event.type === 'content_block_stop') return closedEarly.delete(event.index);
    if (event.type !== 'content_block_delta' || !closedEarly.has(event.index)) return false;
    return event.delta.type === 'signature_delta' && event.delta.signature === '';
  }

  function checkAndApply(frame: StreamFrame, event: HubEvent): StreamFrame[] {
    if (isLateEnding(event)) return [];
    const unclosed = check(event);
    if (unclosed === undefined) return applyEvent(frame, event);
    closedEarly.add(unclosed);
    if (call) call.cut = true;
    const stop: HubEvent = { type: 'content_block_stop', index: unclosed };
    return [...applyEvent({ events: [stop] }, stop), ...applyEvent(frame, event)];
  }

  function applyEvent(frame: StreamFrame, event: HubEvent): StreamFrame[] {
    switch (event.type) {
      case 'message_start':
        model = event.message.model;
        usage = event.message.usage ?? {};
        return [frame];
      case 'content_block_start':
        return openBlock(frame, event);
      case 'content_block_delta': {
        const { delta } = event;
        const text = readDeltaText(delta);
        hasOutput ||= text !== '';
        output.addOutput(text);
        if (call && delta.type === 'input_json_delta') call.json += delta.partial_json;
        break;
      }
      case 'content_block_stop':
        if (call) call.hasStopped = true;
        break;
      case 'message_delta':
        stop = event.delta.stop_reason ? event.delta : stop;
        usage = mergeUsage(usage, event.usage);
        hasFinalUsage ||= isTokenCount(event.usage?.output_tokens);
        break;
      case 'message_stop':
        terminated = true;
        break;
      case 'ping':
        return [frame];
    }
    const buffer = event.type.startsWith('message_') || closing.length > 0 ? closing : call?.frames;
    buffer?.push(frame);
    return buffer ? [] : [frame];
  }

  function openBlock(frame: StreamFrame, event: Extract<HubEvent, { type: 'content_block_start' }>): StreamFrame[] {
    const block = event.content_block;
    if (call?.cut && !parseObject(call.json)) throw malformedResponse('left a tool call unfinished');
    const finished = call?.frames ?? [];
    call = undefined;
    blocks = event.index + 1;
    if (block.type.endsWith('_tool_result')) results.push(block);
    if (block.type === 'fallback') serverFallbacks.push(readServerFallback(block));
    if (block.type !== 'tool_use') return [...finished, frame];
    // llama.cpp leaves the empty input out, and clients rely on it.
    const [name, input] = [originalNames.get(block.name) ?? block.name, block.input ?? {}];
    const isUnchanged = name === block.name && input === block.input;
    const opening = isUnchanged ? frame : { events: [{ ...event, content_block: { ...block, name, input } }] };
    call = { frames: [opening], json: '' };
    return finished;
  }

  function releasePartialCall(): StreamFrame[] {
    return call && !call.hasStopped && isPartialArguments(call.json) ? call.frames.splice(0) : [];
  }

  function read(data: string): StreamFrame[] {
    const event = parseEvent(data);
    if (event?.type === 'error') throw inBandError(event.error);
    if (typeof event?.type !== 'string' || /[\r\n]/.test(event.type))
      throw malformedResponse('contained an unreadable event');
    return checkAndApply({ events: [event as HubEvent], data: native ? data : undefined }, event as HubEvent);
  }

  function readWhole(body: string): StreamFrame[] {
    const reply = parseObject(body, parseJson);
    if (reply?.error) throw inBandError(reply.error);
    if (!Array.isArray(reply?.content)) throw malformedResponse('was not a message');
    return toReplyEvents(reply as unknown as HubReply).flatMap((event) => checkAndApply({ events: [event] }, event));
  }

  function finish(): ReplyEnding {
    const reason = stop?.stop_reason;
    if (!terminated || !reason) throw malformedResponse('stopped before its end');
    // Other dialects have no such stop reason, and the reply must not look like a valid answer.
    if (!native && reason === 'schema_enforcement_failed') throw malformedResponse('did not fit the schema');
    const parses = call && parseObject(call.json);
    if (call?.cut && !parses && endedNormally(reason)) throw malformedResponse('left a tool call unfinished');
    const isCallComplete = endedNormally(reason) || (reason !== 'refusal' && parses);
    return {
      content: call && isCallComplete ? call.frames : [],
      closing,
      nextIndex: call && !isCallComplete ? blocks - 1 : blocks,
    };
  }

  function charges(): Charge[] {
    const refusedEarly = stop?.stop_reason === 'refusal' && !hasOutput && !call && !usage.output_tokens;
    const lastRefusal = refusedEarly ? { category: stop?.stop_details?.category ?? null } : undefined;
    return listCharges(usage, model, serverFallbacks, lastRefusal);
  }

  function bill(): Bill {
    const extras = {
      fast: usage.speed === 'fast',
      inferenceGeo: usage.inference_geo ?? undefined,
    };
    const searches = usage.server_tool_use?.web_search_requests ?? 0;
    const countedSearches = isTokenCount(searches) && searches <= MAX_SEARCHES ? searches : undefined;
    if (hasFinalUsage && isTokenCount(usage.input_tokens) && countedSearches !== undefined) {
      const reported = charges();
      if (reported.every((charge) => isPlausible(charge.usage, options))) {
        return { charges: reported, estimated: false, ...extras, webSearches: countedSearches };
      }
    }
    const estimate = output.estimate({
      usage: toRecordUsage(usage),
      finished: terminated,
      neverStarted: model === undefined,
      fast: extras.fast,
    });
    // The opening figures cover only the first round. Each result starts another, which reads everything again.
    let read = sumPromptTokens(estimate);
    for (const result of results) {
      const added = Math.max(0, Math.min(estimateResultTokens(result), options.model.context - read));
      estimate.cacheRead += read;
      estimate.cacheWrite5m += added;
      read += added;
    }
    const webSearches = countedSearches || results.filter(({ type }) => type.startsWith('web_search')).length;
    return { charges: [{ model, usage: estimate }], estimated: true, ...extras, webSearches };
  }

  return {
    read,
    readWhole,
    isHoldingCall: () => call !== undefined,
    releasePartialCall,
    ended: () => terminated,
    finish,
    bill,
  };
}

function readDeltaText(delta: BlockDelta): string {
  if (delta.type === 'text_delta') return delta.text;
  if (delta.type === 'thinking_delta') return delta.thinking;
  return delta.type === 'input_json_delta' ? delta.partial_json : '';
}
