// `cache_control` in a Chat request. Most providers reject it, and some models cache nothing without it.
import type { ChatMessage, ChatRequest } from '../../core/chat.ts';
import { getChatQuirks, type Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';

/** Some Chat clients mark the cache for Claude. A schema's property of the same name is left alone. */
function dropMarkers(body: ChatRequest): void {
  const unmarked = <T extends object>(item: T): T => ({ ...item, cache_control: undefined });
  body.cache_control = undefined;
  if (Array.isArray(body.tools)) body.tools = body.tools.map(unmarked);
  body.messages = body.messages.map((message) =>
    unmarked(Array.isArray(message.content) ? { ...message, content: message.content.map(unmarked) } : message),
  );
}

function isMarked(message: ChatMessage): boolean {
  const parts = Array.isArray(message.content) ? message.content : [];
  return [message, ...parts].some((item) => 'cache_control' in item && item.cache_control);
}

function withMarker(message: ChatMessage): ChatMessage {
  const { content } = message;
  const parts = typeof content === 'string' ? [{ type: 'text' as const, text: content }] : (content ?? []);
  const last = parts.findLastIndex((part) => part.type === 'text' && part.text !== '');
  if (last < 0) return message;
  return {
    ...message,
    content: parts.map((part, at) => (at === last ? { ...part, cache_control: { type: 'ephemeral' } } : part)),
  };
}

/**
 * Marks the system prompt, the end of the history, and where the last request ended. The provider looks back only so
 * far from a marker, and a step with many results would otherwise miss what the last one wrote.
 */
function addMarkers({ messages }: ChatRequest): ChatMessage[] {
  const lastEnd = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  const marked = [messages[0]?.role === 'system' ? 0 : -1, lastEnd, messages.length - 1];
  return messages.map((message, at) => (marked.includes(at) ? withMarker(message) : message));
}

export function adaptCacheMarkers(body: ChatRequest, prompt: Prompt, model: Model): void {
  const { cacheMarkers, markedModels } = getChatQuirks(model);
  if (prompt.chat && !cacheMarkers) dropMarkers(body);
  const needsMarkers = prompt.cacheable && markedModels.some((start) => model.sentId.startsWith(start));
  if (needsMarkers && !body.cache_control && !body.messages.some(isMarked)) body.messages = addMarkers(body);
}
