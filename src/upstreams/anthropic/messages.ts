// Each message of the history, as Claude's validation wants it.

import {
  type Block,
  isToolChange,
  joinTextBlocks,
  type MediaBlock,
  type Message,
  toBlocks,
  toReminderBlock,
  toTextBlock,
} from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { inheritCacheable, isSameList, memoizeFinal } from '../../lib/memoize.ts';
import { readLongestSide } from '../shared/image-size.ts';
import { normaliseMedia, toOmissionNotice } from '../shared/media.ts';
import { isUnsigned } from '../shared/reasoning.ts';
import { PLACEHOLDER } from '../shared/turns.ts';

const MEDIA_NOTE = 'an attachment that the model cannot read was left out';
const MEGABYTE = 1024 * 1024;
const MAX_IMAGE_BYTES = 10 * MEGABYTE;
const MAX_IMAGE_SIDE = 8000;

export function isBlank(block: Block): boolean {
  return block.type === 'text' && block.text.trim() === '';
}

function isOversized({ type, source }: MediaBlock, maxBytes: number): boolean {
  if (type !== 'image' || source.type !== 'base64') return false;
  return source.data.length > maxBytes || readLongestSide(source.data) > MAX_IMAGE_SIDE;
}

function cleanMedia(sent: MediaBlock, role: Message['role'], { provider }: Model): Block {
  const { maxImageBytes = MAX_IMAGE_BYTES, fetchesAttachments = true } = provider.cloud?.features ?? {};
  if (role !== 'user') return toOmissionNotice(sent, 'only a user or a tool can attach one');
  const block = normaliseMedia(sent);
  if (block.type === 'text') return block;
  if (block.source.type === 'url' && !fetchesAttachments)
    return toOmissionNotice(block, 'the model cannot fetch a URL');
  const limits = `it is over ${maxImageBytes / MEGABYTE} MB, or over ${MAX_IMAGE_SIDE} pixels on a side`;
  return isOversized(block, maxImageBytes) ? toOmissionNotice(block, limits) : block;
}

function cleanBlocks(blocks: Block[], role: Message['role'], model: Model, notes: string[]): Block[] {
  const cleaned = blocks
    .filter((block) => !isBlank(block) && !(block.type === 'thinking' && isUnsigned(block)))
    .map((block) => {
      if (block.type === 'image' || block.type === 'document') {
        const clean = cleanMedia(block, role, model);
        if (clean.type === 'text') notes.push(MEDIA_NOTE);
        return clean;
      }
      if (block.type !== 'tool_result') return block;
      const content = Array.isArray(block.content) ? cleanBlocks(block.content, role, model, notes) : block.content;
      // An error result may not be empty.
      const empty = !(typeof content === 'string' ? content.trim() : content)?.length;
      const clean = block.is_error && empty ? PLACEHOLDER : (content ?? undefined);
      return clean === block.content ? block : { ...block, content: clean };
    });
  return isSameList(blocks, cleaned) ? blocks : cleaned;
}

function cleanMessage(
  message: Message,
  model: Model,
  hoistEffort: boolean,
  isPrefill: boolean,
  notes: string[],
): Message {
  const plain = typeof message.content === 'string' && message.content.trim() !== '';
  const content = plain ? message.content : cleanBlocks(toBlocks(message.content), message.role, model, notes);
  if (message.role !== 'system') {
    if (content.length === 0 && !isPrefill) return { ...message, content: [toTextBlock(PLACEHOLDER)] };
    return content === message.content ? message : { ...message, content };
  }
  if (!model.systemMessages) {
    if (toBlocks(content).some(isToolChange))
      notes.push('a change of tools dropped: the model takes no system messages');
    return { role: 'user', content: toReminder(content) };
  }
  // A cloud takes an effort inside a message on fewer models than the client expects.
  const dropsEffort = hoistEffort || (model.provider.cloud && !model.effortMessages);
  if (!dropsEffort || !message.output_config) return { ...message, content };
  const { effort: _effort, ...others } = message.output_config;
  return { ...message, content, output_config: Object.keys(others).length > 0 ? others : undefined };
}

const cleanMessageWithNotes = memoizeFinal(
  (message: Message, model: Model, hoistEffort: boolean, isPrefill: boolean) => {
    const notes: string[] = [];
    return { cleaned: inheritCacheable(message, cleanMessage(message, model, hoistEffort, isPrefill, notes)), notes };
  },
);

/** Removes what Claude rejects inside each message. Every message keeps its index. */
export function cleanMessages(messages: Message[], model: Model, hoistEffort: boolean, notes: string[]): Message[] {
  return messages.map((message, index) => {
    const isPrefill = index === messages.length - 1 && message.role === 'assistant';
    const result = cleanMessageWithNotes(message, model, hoistEffort, isPrefill);
    for (const note of result.notes) if (!notes.includes(note)) notes.push(note);
    return result.cleaned;
  });
}

export function toReminder(content: string | Block[]): Block[] {
  const text = joinTextBlocks(content);
  const marker = toBlocks(content).findLast((block) => block.cache_control)?.cache_control;
  return text ? [{ ...toReminderBlock(text), cache_control: marker }] : [];
}
