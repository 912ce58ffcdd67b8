// The shapes that the readers rely on. They are checked only after an exception, to tell whose fault it was.

import type { UpstreamApi } from '../core/model.ts';
import { isObject, parseObject } from '../lib/json.ts';

type ShapeCheck = (value: unknown) => boolean;

const isString: ShapeCheck = (value) => typeof value === 'string';
const isNumber: ShapeCheck = (value) => typeof value === 'number';

function optional(check: ShapeCheck): ShapeCheck {
  return (value) => value === undefined || value === null || check(value);
}

function listOf(check: ShapeCheck): ShapeCheck {
  return (value) => Array.isArray(value) && value.every(check);
}

/** An object with these fields. Any other field may hold anything. */
function objectWith(fields: Record<string, ShapeCheck>): ShapeCheck {
  return (value) => isObject(value) && Object.entries(fields).every(([name, check]) => check(value[name]));
}

/** An object whose `type` decides its other fields. */
function byType(shapes: Record<string, Record<string, ShapeCheck>>): ShapeCheck {
  const checks = new Map(Object.entries(shapes).map(([type, fields]) => [type, objectWith(fields)]));
  return (value) => isObject(value) && typeof value.type === 'string' && (checks.get(value.type)?.(value) ?? true);
}

const text = optional(isString);
const count = optional(isNumber);

const citations = optional(listOf(isObject));
const block = byType({
  text: { text: isString, citations },
  thinking: { thinking: isString, signature: text },
  tool_use: { id: isString, name: isString, input: isObject },
});
const messagesUsage = optional(
  objectWith({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    iterations: optional(listOf(isObject)),
  }),
);
const stop = { stop_reason: text, stop_details: optional(objectWith({ category: text, explanation: text })) };
const message = { model: isString, content: optional(listOf(block)), usage: messagesUsage, ...stop };
const messagesEvent = byType({
  message,
  message_start: { message: objectWith(message) },
  content_block_start: { index: isNumber, content_block: block },
  content_block_delta: {
    index: isNumber,
    delta: byType({
      text_delta: { text: isString },
      thinking_delta: { thinking: isString },
      signature_delta: { signature: isString },
      input_json_delta: { partial_json: isString },
      citations_delta: { citation: isObject },
    }),
  },
  message_delta: { delta: objectWith(stop), usage: messagesUsage },
});

const chatDelta = optional(
  objectWith({
    content: (value) => text(value) || listOf(objectWith({ text }))(value),
    refusal: text,
    reasoning: text,
    reasoning_content: text,
    reasoning_details: optional(listOf(objectWith({ text, summary: text }))),
    tool_calls: optional(listOf(objectWith({ index: count, function: optional(isObject) }))),
  }),
);
const chatChunk = objectWith({
  choices: optional(listOf(objectWith({ index: count, delta: chatDelta, message: chatDelta, finish_reason: text }))),
});

/** `data` is one event of a stream, or a whole reply. */
export function hasReadableShape(api: UpstreamApi, data: string): boolean {
  if (api === 'anthropic') return messagesEvent(parseObject(data));
  return data.trim() === '[DONE]' || chatChunk(parseObject(data));
}
