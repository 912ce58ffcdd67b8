// The shape that the Messages reader relies on.
import { isObject, parseObject } from '../../lib/json.ts';
import {
  byType,
  isNumber,
  isString,
  listOf,
  objectWith,
  optional,
  optionalNumber,
  optionalString,
} from '../shared/shape-check.ts';

const citations = optional(listOf(isObject));
const block = byType({
  text: { text: isString, citations },
  thinking: { thinking: isString, signature: optionalString },
  tool_use: { id: isString, name: isString, input: isObject },
});
const messagesUsage = optional(
  objectWith({
    input_tokens: optionalNumber,
    output_tokens: optionalNumber,
    cache_read_input_tokens: optionalNumber,
    cache_creation_input_tokens: optionalNumber,
    iterations: optional(listOf(isObject)),
  }),
);
const stop = {
  stop_reason: optionalString,
  stop_details: optional(objectWith({ category: optionalString, explanation: optionalString })),
};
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

export function hasReadableShape(data: string): boolean {
  return messagesEvent(parseObject(data));
}
