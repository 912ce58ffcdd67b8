// Assembles tool calls from streamed fragments. Providers interleave them, omit or repeat indexes and ids, and split or
// repeat names.
import { isDeepStrictEqual } from 'node:util';
import type { ChatDelta } from '../../core/chat.ts';
import { parseJson, writeJson } from '../../lib/exact-json.ts';
import { parseObject } from '../../lib/json.ts';
import type { AssembledToolCall } from '../shared/call-writer.ts';

type ToolCallFragment = NonNullable<ChatDelta['tool_calls']>[number];

interface ToolCallAssembler {
  calls: AssembledToolCall[];
  add(fragment: ToolCallFragment): void;
  /** Whether the fragments came as OpenAI sends them, so that any client can join them itself. */
  isStandard(): boolean;
}

function toText(value: unknown): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : writeJson(value);
}

function isCompleteJson(json: string): boolean {
  return json.trimEnd().endsWith('}') && parseObject(json) !== undefined;
}

function isSameJson(first: string, second: string): boolean {
  return isDeepStrictEqual(parseObject(first, parseJson), parseObject(second, parseJson));
}

export function createToolCallAssembler(): ToolCallAssembler {
  const calls: AssembledToolCall[] = [];
  const byIndex = new Map<number | undefined, AssembledToolCall>();
  const byIndexAndId = new Map<string, AssembledToolCall>();
  let isStandard = true;

  /** The call that a fragment continues, or undefined if it starts a new one. */
  function findContinuedCall(
    index: number | undefined,
    { id, name, json }: AssembledToolCall,
  ): AssembledToolCall | undefined {
    const known = byIndexAndId.get(`${index} ${id}`);
    const call = known ?? (index === undefined && !id ? calls.at(-1) : byIndex.get(index));
    if (!call || !name) return call;
    if (id && call.id && !known) return undefined;
    // A name after the arguments have begun is the same one again, or the next call's.
    if (name !== call.name) return call.json ? undefined : call;
    return json && !known && isCompleteJson(call.json) ? undefined : call;
  }

  function add({ index: given, id, type, function: called, extra_content }: ToolCallFragment): void {
    const index = given ?? undefined;
    const part = { id: toText(id), name: toText(called?.name), json: toText(called?.arguments) };
    isStandard &&= [called?.name, called?.arguments].every((field) => typeof (field ?? '') === 'string');
    let call = findContinuedCall(index, part);
    if (!call) {
      isStandard &&= index === calls.length && type === 'function' && Boolean(id && id === part.id && part.name);
      call = part;
      calls.push(call);
    } else {
      // Some providers open with `{}`, or send all the arguments again at the end.
      const replaces = part.json.startsWith('{') && isCompleteJson(call.json);
      isStandard &&= index !== undefined && !replaces && !part.name && (!part.id || part.id === call.id);
      call.id ||= part.id;
      if (part.name !== call.name) call.name += part.name;
      if (!replaces) call.json += part.json;
      // A repetition may be spaced differently, and the client may have the start of the first text.
      else if (!isSameJson(call.json, part.json)) call.json = part.json;
    }
    call.signature ||= toText(extra_content?.google?.thought_signature);
    byIndex.set(index, call);
    if (call.id) byIndexAndId.set(`${index} ${call.id}`, call);
  }

  return { calls, add, isStandard: () => isStandard };
}
