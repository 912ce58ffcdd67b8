// The hub's history as Chat messages.

import type { ChatCall, ChatMessage, ChatPart, ChatReasoning } from '../../core/chat.ts';
import { type Block, type HubRequest, type MediaBlock, toBlocks } from '../../core/hub.ts';
import type { Model, Provider } from '../../core/model.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { normaliseMedia } from '../shared/media.ts';
import { readOwnReasoning } from '../shared/reasoning.ts';
import { listCallSignatures } from '../shared/thought-signatures.ts';
import { joinSystemText, mergeTurns } from '../shared/turns.ts';
import { THINK_CLOSE, THINK_OPEN } from './think-tags.ts';

/** Many chat templates want the roles to alternate, and a system message only at the start. */
export function toChatMessages(request: HubRequest, model: Model): ChatMessage[] {
  const system = joinSystemText(request);
  const messages: ChatMessage[] = system ? [{ role: 'system', content: system }] : [];
  for (const { role, blocks } of mergeTurns(request.messages)) {
    if (role === 'assistant') messages.push(toAssistantMessage(blocks, model));
    else for (const message of toUserMessages(blocks)) messages.push(message);
  }
  return messages;
}

function toAssistantMessage(blocks: Block[], model: Model): ChatMessage {
  const { provider } = model;
  const calls = blocks.flatMap((block): ChatCall[] =>
    block.type === 'tool_use'
      ? [{ id: block.id, type: 'function', function: { name: block.name, arguments: writeJson(block.input) } }]
      : [],
  );
  return {
    role: 'assistant',
    content: blocks.map((block) => toAssistantText(block, provider)).join('') || (calls.length > 0 ? null : ''),
    tool_calls: calls.length > 0 ? withOwnSignatures(calls, blocks, model) : undefined,
    ...collectOwnReasoning(blocks, provider),
  };
}

/** Reasoning that this provider wrote into its text goes back there. */
function toAssistantText(block: Block, provider: Provider): string {
  if (block.type !== 'thinking') return block.type === 'text' ? block.text : '';
  const inText = readOwnReasoning(block, provider)?.field === 'content';
  return inText ? `${THINK_OPEN}${block.thinking}${THINK_CLOSE}\n\n` : '';
}

/** Gemini rejects a step without a signature. OpenRouter keeps them in `reasoning_details`, and fills the gaps itself. */
function requiresSignatures({ baseId, provider }: Model): boolean {
  return /(^|\/)gemini-/.test(baseId) && provider.like !== 'openrouter';
}

/** The calls of one answer, with the thought signatures that this provider made and with no others. */
export function withOwnSignatures(calls: ChatCall[], answer: Block[], model: Model): ChatCall[] {
  const signatures = listCallSignatures(answer, model.provider, requiresSignatures(model));
  return calls.map((call, index) => {
    const thought_signature = signatures[index];
    if (!thought_signature && !call.extra_content) return call;
    return { ...call, extra_content: thought_signature ? { google: { thought_signature } } : undefined };
  });
}

/** The reasoning in these blocks that this provider made, in the field that it used. */
export function collectOwnReasoning(blocks: Block[], provider: Provider): ChatReasoning {
  const fields: ChatReasoning = {};
  for (const block of blocks) {
    const origin = readOwnReasoning(block, provider);
    if (block.type !== 'thinking' || (origin?.field !== 'reasoning' && origin?.field !== 'reasoning_content')) continue;
    const { field } = origin;
    if (origin.details) {
      fields.reasoning_details ??= [];
      for (const detail of origin.details) fields.reasoning_details.push(detail);
    } else fields[field] = (fields[field] ?? '') + block.thinking;
  }
  return fields;
}

/** A tool message takes only text, so its images follow in a user message, after all the results. */
function toUserMessages(blocks: Block[]): ChatMessage[] {
  const messages: ChatMessage[] = [];
  const parts: ChatPart[][] = [];
  for (const block of blocks) {
    if (block.type !== 'tool_result') {
      parts.push(toChatParts(block));
      continue;
    }
    const inner = toBlocks(block.content).flatMap(toChatParts);
    const media = inner.filter((part) => part.type !== 'text');
    const text = joinText(inner, '\n') || (media.length > 0 ? 'The result is attached to the next message.' : '');
    messages.push({ role: 'tool', tool_call_id: block.tool_use_id, content: block.is_error ? `Error: ${text}` : text });
    parts.push(media);
  }
  const content = parts.flat();
  if (content.length > 0 || messages.length === 0) {
    const onlyText = content.every((part) => part.type === 'text');
    messages.push({ role: 'user', content: onlyText ? joinText(content, '\n\n') : content });
  }
  return messages;
}

function joinText(parts: ChatPart[], separator: string): string {
  return parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join(separator);
}

export function toChatParts(block: Block): ChatPart[] {
  if (block.type === 'text') return block.text ? [{ type: 'text', text: block.text }] : [];
  if (block.type === 'image' || block.type === 'document') return toMediaParts(block);
  // Content of a kind that Chat lacks, such as a search result, is still there to be read.
  return [{ type: 'text', text: writeJson({ ...block, cache_control: undefined }) }];
}

function toMediaParts(sent: MediaBlock): ChatPart[] {
  const block = normaliseMedia(sent);
  if (block.type === 'text') return toChatParts(block);
  const { type, source, title } = block;
  if (source.type === 'text') return [{ type: 'text', text: source.data }];
  if (source.type === 'content') return toBlocks(source.content).flatMap(toChatParts);
  if (source.type === 'file') return [];
  const url = source.type === 'url' ? source.url : `data:${source.media_type};base64,${source.data}`;
  if (type === 'image') return [{ type: 'image_url', image_url: { url } }];
  return [{ type: 'file', file: { filename: title ?? 'document.pdf', file_data: url } }];
}
