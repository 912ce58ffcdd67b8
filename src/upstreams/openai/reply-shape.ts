// The shape that the Chat reader relies on.
import { isObject, parseObject } from '../../lib/json.ts';
import { count, listOf, objectWith, optional, text } from '../shared/shape-check.ts';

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

export function hasReadableShape(data: string): boolean {
  return data.trim() === '[DONE]' || chatChunk(parseObject(data));
}
