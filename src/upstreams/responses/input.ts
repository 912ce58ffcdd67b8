// The hub's history as input items.
import type { ChatPart } from '../../core/chat.ts';
import { type Block, joinTextBlocks, type Message, toBlocks, toReminderBlock } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { writeJson } from '../../lib/exact-json.ts';
import type { JsonObject } from '../../lib/json.ts';
import { inheritCacheable, memoize } from '../../lib/memoize.ts';
import { toChatParts } from '../openai/messages.ts';
import { nearestEffort } from '../shared/parameters.ts';
import { PLACEHOLDER } from '../shared/turns.ts';
import type { CallOptions } from '../upstream.ts';
import { readOwnItem, readPhase } from './carried.ts';

export function toTextMessage(role: 'user' | 'developer', text: string): JsonObject {
  return { type: 'message', role, content: [{ type: 'input_text', text }] };
}

function toInputPart(part: ChatPart): JsonObject {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'image_url') return { type: 'input_image', image_url: part.image_url.url, detail: 'auto' };
  return { type: 'input_file', ...part.file };
}

function toCallOutput({ tool_use_id, content, is_error }: Extract<Block, { type: 'tool_result' }>): JsonObject {
  const parts = toBlocks(content).flatMap(toChatParts);
  const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []));
  const error = is_error ? 'Error: ' : '';
  const output =
    texts.length === parts.length
      ? error + texts.join('\n')
      : [...(error ? [{ type: 'input_text', text: error }] : []), ...parts.map(toInputPart)];
  return { type: 'function_call_output', call_id: tool_use_id, output };
}

function toUserItems(blocks: Block[]): JsonObject[] {
  const outputs = blocks.filter((block) => block.type === 'tool_result').map(toCallOutput);
  const content = blocks.flatMap((block) => (block.type === 'tool_result' ? [] : toChatParts(block).map(toInputPart)));
  if (content.length > 0) return [...outputs, { type: 'message', role: 'user', content }];
  return outputs.length > 0 ? outputs : [toTextMessage('user', PLACEHOLDER)];
}

/** No item but the provider's own has an id, because an id refers to something that the provider would have stored. */
function toAssistantItems(blocks: Block[], model: Model): JsonObject[] {
  const items: JsonObject[] = [];
  let message: { type: 'message'; role: 'assistant'; phase?: string; content: string } | undefined;
  let phase: string | undefined;
  for (const block of blocks) {
    if (block.type === 'text') {
      if (!block.text) continue;
      if (!message) {
        message = { type: 'message', role: 'assistant', phase, content: '' };
        items.push(message);
      }
      message.content += block.text;
      continue;
    }
    message = undefined;
    phase = readPhase(block, model);
    const own = readOwnItem(block, model);
    if (own) items.push(own);
    else if (block.type === 'tool_use') {
      items.push({ type: 'function_call', call_id: block.id, name: block.name, arguments: writeJson(block.input) });
    }
  }
  return items;
}

function translateMessage({ role, content }: Message, model: Model): JsonObject[] {
  if (role === 'assistant') return toAssistantItems(toBlocks(content), model);
  if (role === 'user') return toUserItems(toBlocks(content));
  const text = joinTextBlocks(content);
  if (!text) return [];
  return [model.systemMessages ? toTextMessage('developer', text) : toTextMessage('user', toReminderBlock(text).text)];
}

export const toItems = memoize((message: Message, model: Model) =>
  translateMessage(message, model).map((item) => inheritCacheable(message, item)),
);

/** The item that changes the effort after the hub message at `index`, if the conversation has one there. */
export function toEffortItems(index: number, { model, effortMessages }: CallOptions): JsonObject[] {
  const effort = nearestEffort(effortMessages?.after.get(index), model);
  return effort ? [{ type: 'configuration_update', reasoning: { effort } }] : [];
}

function isModelOutput({ type, role }: JsonObject): boolean {
  return role ? role === 'assistant' : String(type).endsWith('_call');
}

/** OpenAI rejects reasoning that led to nothing, as when the output limit or a person ended the reply there. */
export function withoutLoneReasoning(items: JsonObject[]): JsonObject[] {
  let isFollowed = false;
  const kept = items.toReversed().filter((item) => {
    if (item.type === 'reasoning') return isFollowed;
    isFollowed = isModelOutput(item);
    return true;
  });
  return kept.reverse();
}
