// Whether a Chat client's own messages and tools can go to a provider as they are. Otherwise the hub form is sent.

import { withoutAttribution } from '../../core/attribution.ts';
import type { ChatCall, ChatMessage, ChatRequest } from '../../core/chat.ts';
import { type Block, type HubRequest, toBlocks } from '../../core/hub.ts';
import { toObjectSchema } from '../shared/json-schema.ts';
import { normaliseMedia } from '../shared/media.ts';
import { forcesCall, isClientTool } from '../shared/tools.ts';
import { readMessageText } from './patch.ts';

function isValidCall({ type, function: { arguments: json } }: ChatCall): boolean {
  return type === 'function' && typeof json === 'string' && json.trimStart().startsWith('{');
}

function isValidMessage(message: ChatMessage, next: ChatMessage | undefined): boolean {
  const { role, content, tool_calls: calls } = message;
  if (Array.isArray(content)) {
    const onlyText = content.every(({ type }) => ['text', 'refusal'].includes(type));
    if (content.length === 0 || (role !== 'user' && !onlyText)) return false;
  }
  if (role === 'assistant' && calls) return calls.length > 0 && calls.every(isValidCall) && next?.role === 'tool';
  if (content === undefined || content === null) return false;
  if (role !== 'system' && role !== 'developer') return true;
  return next?.role !== 'tool' && withoutAttribution(readMessageText(message)) === readMessageText(message);
}

function isReadable(block: Block): boolean {
  return (block.type !== 'image' && block.type !== 'document') || normaliseMedia(block) === block;
}

export function hasReadableMedia({ messages }: HubRequest): boolean {
  return messages.every(({ content }) => toBlocks(content).every(isReadable));
}

export function hasValidMessages({ messages }: ChatRequest, hub: HubRequest): boolean {
  return messages.every((message, index) => isValidMessage(message, messages[index + 1])) && hasReadableMedia(hub);
}

export function hasValidTools(hub: HubRequest): boolean {
  const tools = hub.tools?.filter(isClientTool) ?? [];
  return (
    new Set(tools.map(({ name }) => name)).size === tools.length &&
    tools.every(({ input_schema: schema }) => !schema || toObjectSchema(schema) === schema) &&
    (hub.tool_choice?.type !== 'tool' || forcesCall(hub))
  );
}
