// The shape that the Chat reader relies on.
import { isObject, parseObject } from '../../lib/json.ts';
import { listOf, objectWith, optional, optionalNumber, optionalString } from '../shared/shape-check.ts';

const chatDelta = optional(
  objectWith({
    content: (value) => optionalString(value) || listOf(objectWith({ text: optionalString }))(value),
    refusal: optionalString,
    reasoning: optionalString,
    reasoning_content: optionalString,
    reasoning_details: optional(listOf(objectWith({ text: optionalString, summary: optionalString }))),
    tool_calls: optional(listOf(objectWith({ index: optionalNumber, function: optional(isObject) }))),
  }),
);
const chatChunk = objectWith({
  choices: optional(
    listOf(objectWith({ index: optionalNumber, delta: chatDelta, message: chatDelta, finish_reason: optionalString })),
  ),
});

export function hasReadableShape(data: string): boolean {
  return data.trim() === '[DONE]' || chatChunk(parseObject(data));
}
