// Converts between a whole reply and its stream of events.

import { parseJson, writeJson } from '../lib/exact-json.ts';
import { type JsonObject, parseObject } from '../lib/json.ts';
import type { Block, BlockDelta, HubEvent, HubReply, HubUsage, StopInfo } from './hub.ts';
import type { Usage } from './record.ts';

/** One frame of an upstream's stream. A client of the same dialect gets `data` as it came; others get the events. */
export interface StreamFrame {
  events: HubEvent[];
  data?: string;
}

/** Tool arguments as an object. Text that is not one is wrapped whole, so that it is neither lost nor runnable. */
export function parseToolArguments(json: string): JsonObject {
  if (['', 'null'].includes(json.trim())) return {};
  // Small models write the object as a JSON string, and so encode it twice.
  const inner = json.startsWith('"{') ? parseObject(`{"text":${json}}`)?.text : json;
  return (typeof inner === 'string' && parseObject(inner, parseJson)) || { INVALID_JSON: json };
}

export function stringifyToolArguments(input: JsonObject): string {
  return typeof input.INVALID_JSON === 'string' ? input.INVALID_JSON : writeJson(input);
}

/** Whether these arguments have begun as an object and do not parse yet, so that no client can take them for whole. */
export function isPartialArguments(json: string): boolean {
  return json.trimStart().startsWith('{') && !(json.trimEnd().endsWith('}') && parseObject(json));
}

/** Usage in a later event replaces the earlier count and does not add to it. A null leaves the count unchanged. */
export function mergeUsage(earlier: HubUsage, later: HubUsage | undefined): HubUsage {
  return { ...earlier, ...Object.fromEntries(Object.entries(later ?? {}).filter(([, value]) => value !== null)) };
}

/** Whether an upstream's figure is a plausible number of tokens. An absurd one must not use up a budget. */
export function isTokenCount(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value <= 1e9;
}

export function toRecordUsage(wire: HubUsage): Usage {
  const count = (value: unknown) => (isTokenCount(value) ? Math.ceil(value) : 0);
  const cacheWrite1h = count(wire.cache_creation?.ephemeral_1h_input_tokens);
  const shortWrites = count(wire.cache_creation?.ephemeral_5m_input_tokens);
  return {
    input: count(wire.input_tokens),
    output: count(wire.output_tokens),
    cacheRead: count(wire.cache_read_input_tokens),
    cacheWrite5m: Math.max(shortWrites, count(wire.cache_creation_input_tokens) - cacheWrite1h),
    cacheWrite1h,
  };
}

export function createEmptyReply(id: string, model: string): HubReply {
  const usage = { input_tokens: 0, output_tokens: 0 };
  return { id, type: 'message', role: 'assistant', model, content: [], stop_reason: null, stop_sequence: null, usage };
}

/** A tool call whose block has started and not stopped. */
export interface PartialCall {
  followsWholeCall: boolean;
}

/** Builds the whole reply while its events go by. A tool call whose block never stops is left out of it. */
export function collectReply(): {
  add(event: HubEvent): void;
  reply: HubReply;
  getPartialCall(): PartialCall | undefined;
} {
  const reply = createEmptyReply('', '');
  const open = new Map<number, { block: Block; json: string }>();
  let partialCall: Block | undefined;

  function add(event: HubEvent): void {
    if (event.type === 'message_start') {
      Object.assign(reply, event.message, { content: [] });
    } else if (event.type === 'content_block_start') {
      const block = { ...event.content_block };
      if (block.type === 'text' && block.citations) block.citations = [...block.citations];
      open.set(event.index, { block, json: '' });
      reply.content.push(block);
      if (block.type === 'tool_use') partialCall = block;
    } else if (event.type === 'content_block_delta') {
      const target = open.get(event.index);
      if (target && event.delta.type === 'input_json_delta') target.json += event.delta.partial_json;
      else if (target) applyDelta(target.block, event.delta);
    } else if (event.type === 'content_block_stop') {
      const target = open.get(event.index);
      if (target?.json) Object.assign(target.block, { input: parseToolArguments(target.json) });
      if (target?.block === partialCall) partialCall = undefined;
    } else if (event.type === 'message_delta') {
      if (partialCall) reply.content = reply.content.filter((block) => block !== partialCall);
      const { type: _type, delta, usage, ...others } = event;
      Object.assign(reply, others, delta, { usage: mergeUsage(reply.usage, usage) });
    }
  }

  function getPartialCall(): PartialCall | undefined {
    const isWholeCall = (block: Block) => block.type === 'tool_use' && block !== partialCall;
    return partialCall && { followsWholeCall: reply.content.some(isWholeCall) };
  }
  return { add, reply, getPartialCall };
}

function applyDelta(block: Block, delta: BlockDelta): void {
  if (block.type === 'text' && delta.type === 'text_delta') block.text += delta.text;
  else if (block.type === 'text' && delta.type === 'citations_delta') {
    block.citations ??= [];
    block.citations.push(delta.citation);
  } else if (block.type === 'thinking' && delta.type === 'thinking_delta') block.thinking += delta.thinking;
  else if (block.type === 'thinking' && delta.type === 'signature_delta') block.signature = delta.signature;
  else {
    // A kind of delta that we do not know, such as a compaction's: its text extends the block's field of that name.
    const fields = block as unknown as JsonObject;
    for (const [name, value] of Object.entries(delta)) {
      if (name !== 'type') fields[name] = typeof value === 'string' ? `${fields[name] ?? ''}${value}` : value;
    }
  }
}

export function toBlockEvents(block: Block, index: number): HubEvent[] {
  const [opening, deltas] = splitBlock(block);
  return [
    { type: 'content_block_start', index, content_block: opening },
    ...deltas.map((delta): HubEvent => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

function splitBlock(block: Block): [Block, BlockDelta[]] {
  switch (block.type) {
    case 'text':
      return [{ ...block, text: '' }, [{ type: 'text_delta', text: block.text }]];
    case 'tool_use':
      return [{ ...block, input: {} }, [{ type: 'input_json_delta', partial_json: writeJson(block.input) }]];
    case 'thinking':
      return [
        { ...block, thinking: '', signature: '' },
        [
          { type: 'thinking_delta', thinking: block.thinking },
          { type: 'signature_delta', signature: block.signature },
        ],
      ];
    default:
      return [block, []];
  }
}

export function toClosingEvents(stop: StopInfo, usage: HubUsage): HubEvent[] {
  return [{ type: 'message_delta', delta: { stop_sequence: null, ...stop }, usage }, { type: 'message_stop' }];
}

export function toReplyEvents(reply: HubReply): HubEvent[] {
  const { stop_reason, stop_sequence, stop_details } = reply;
  return [
    { type: 'message_start', message: { ...reply, content: [], stop_reason: null, stop_details: undefined } },
    ...reply.content.flatMap(toBlockEvents),
    ...toClosingEvents({ stop_reason, stop_sequence: stop_sequence ?? null, stop_details }, reply.usage),
  ];
}

/** Whether a person could see this event's content. Once it is sent, the request can no longer fall back. */
export function isVisible(event: HubEvent): boolean {
  if (event.type === 'content_block_start') {
    const block = event.content_block;
    return block.type === 'tool_use' || (block.type === 'text' && Boolean(block.text));
  }
  if (event.type !== 'content_block_delta') return false;
  const { delta } = event;
  if (delta.type === 'text_delta') return delta.text !== '';
  return delta.type === 'thinking_delta' && delta.thinking !== '';
}

/** Whether the model finished normally. An unknown stop reason does not count as normal. */
export function endedNormally(stopReason: string | null): boolean {
  return stopReason === null || ['end_turn', 'stop_sequence', 'tool_use'].includes(stopReason);
}

export function describeRefusal({ stop_details }: StopInfo): string {
  const category = stop_details?.category ? ` (${stop_details.category})` : '';
  return stop_details?.explanation || `The model declined this request${category}.`;
}

/** A refusal as text, for agents that show nothing else of one. */
export function toRefusalNotice(stop: StopInfo): string {
  return `[Refused] ${describeRefusal(stop)}`;
}
