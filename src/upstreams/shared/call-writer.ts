// Turns assembled tool calls into hub blocks, and remembers how much of each has been written.
import { type HubEvent, type Message, toBlocks } from '../../core/hub.ts';
import { isPartialArguments, parseToolArguments, toBlockEvents } from '../../core/reply.ts';
import { newId } from '../../lib/hash.ts';
import { malformedResponse } from '../errors.ts';
import { toCarrierBlock } from './reasoning.ts';

export interface AssembledToolCall {
  id: string;
  name: string;
  json: string;
  /** Gemini's thought signature. */
  signature?: string;
}

interface CallWriterOptions {
  provider: string;
  /** The messages whose call ids must not be used again. */
  history: Message[];
  /** Maps the tool names that were sent to the client's. */
  originalNames: Map<string, string>;
  takeIndex(): number;
}

interface CallWriter {
  /** Writes the calls before `last` to their ends, and what there is of `last`. */
  writeUpTo(calls: AssembledToolCall[], last: AssembledToolCall): HubEvent[];
  /** Writes what is left of these calls. */
  writeWhole(calls: AssembledToolCall[]): HubEvent[];
  hasStarted(): boolean;
  /** The call whose block has started and not stopped. */
  getOpenCall(): AssembledToolCall | undefined;
}

/** The call whose arguments are coming in, provided that every call before it is whole. */
export function findPartialCall(calls: AssembledToolCall[]): AssembledToolCall | undefined {
  const call = calls.find(({ name, json }) => !name || !json.trimStart().startsWith('{') || isPartialArguments(json));
  return call?.name && call.json.trimStart().startsWith('{') ? call : undefined;
}

export function createCallWriter({ provider, history, originalNames, takeIndex }: CallWriterOptions): CallWriter {
  const written = new Map<AssembledToolCall, { index: number; name: string; json: string }>();
  let open: AssembledToolCall | undefined;
  let usedIds: Set<string> | undefined;

  /** Some providers restart their call ids in every reply, and agents take an id to be unique. */
  function toBlock(call: AssembledToolCall) {
    usedIds ??= new Set(
      history
        .flatMap(({ content }) => toBlocks(content))
        .flatMap((block) => (block.type === 'tool_use' ? block.id : [])),
    );
    const id = call.id && !usedIds.has(call.id) ? call.id : newId('call');
    usedIds.add(id);
    return { type: 'tool_use' as const, id, name: originalNames.get(call.name) ?? call.name, input: {} };
  }

  /** A call's block has no place for a signature, so that goes in a block before it. */
  function writeSignature({ signature: opaque }: AssembledToolCall): HubEvent[] {
    return opaque ? toBlockEvents(toCarrierBlock({ provider, field: 'callSignature', opaque }), takeIndex()) : [];
  }

  /** Writes the arguments of a started call up to `json`. */
  function extend(call: AssembledToolCall, json: string): HubEvent[] {
    const sent = written.get(call);
    if (!sent) return [];
    const partial_json = json.slice(sent.json.length);
    if (sent.name !== call.name || !json.startsWith(sent.json) || (call !== open && partial_json.trim() !== '')) {
      throw malformedResponse('changed a tool call after part of it had been sent');
    }
    if (call !== open || partial_json === '') return [];
    sent.json = json;
    return [{ type: 'content_block_delta', index: sent.index, delta: { type: 'input_json_delta', partial_json } }];
  }

  function finishCall(call: AssembledToolCall): HubEvent[] {
    const sent = written.get(call);
    if (!sent) {
      const signature = writeSignature(call);
      const index = takeIndex();
      written.set(call, { index, name: call.name, json: call.json });
      return [...signature, ...toBlockEvents({ ...toBlock(call), input: parseToolArguments(call.json) }, index)];
    }
    const rest = extend(call, call.json);
    if (call !== open) return rest;
    open = undefined;
    return [...rest, { type: 'content_block_stop', index: sent.index }];
  }

  function writeUpTo(calls: AssembledToolCall[], last: AssembledToolCall): HubEvent[] {
    const events = calls.slice(0, calls.indexOf(last)).flatMap(finishCall);
    if (!written.has(last)) {
      events.push(...writeSignature(last));
      const index = takeIndex();
      written.set(last, { index, name: last.name, json: '' });
      open = last;
      events.push({ type: 'content_block_start', index, content_block: toBlock(last) });
    }
    // Strict clients cannot parse the first half of a surrogate pair alone.
    const endsInHalf = /[\ud800-\udbff]/.test(last.json.slice(-1));
    return [...events, ...extend(last, endsInHalf ? last.json.slice(0, -1) : last.json)];
  }

  return {
    writeUpTo,
    writeWhole: (calls) => calls.flatMap(finishCall),
    hasStarted: () => written.size > 0,
    getOpenCall: () => open,
  };
}
