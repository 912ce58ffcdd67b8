// Signed thinking, stored for clients that may not send it back. Each answer's is stored under a hash of the exact
// prompt that it was made under, so thinking whose prompt has changed is simply not found.

import { withoutAttribution } from '../core/attribution.ts';
import {
  type Block,
  type HubRequest,
  isThinking,
  joinTextBlocks,
  type Message,
  stringifyTools,
  toBlocks,
  toTextBlock,
} from '../core/hub.ts';
import { digest } from '../lib/hash.ts';
import { type EncodedString, type JsonPiece, writeJsonPieces } from '../lib/json-pieces.ts';
import { chargeCacheBytes, getOrigin, inheritCacheable, memoize, memoizeFinal } from '../lib/memoize.ts';
import { mapInSlices } from '../lib/slices.ts';
import { fingerprintAnswer } from './prefix-hash.ts';

/** An answer's blocks in order, without what the client sends back: text is its length, and a tool call is 'call'. */
export interface StoredThinking {
  layout: (Block | number | 'call')[];
  /** The key of the newest stored thinking that was in the prompt. This one is valid only if that is put back too. */
  follows?: string;
}

function serializeContent(content: string | Block[] | undefined, strings?: EncodedString[]): JsonPiece[] {
  const blocks = toBlocks(content).filter((block) => !isThinking(block));
  const unmarked = blocks.map((block) => (block.cache_control ? { ...block, cache_control: undefined } : block));
  return writeJsonPieces(unmarked, strings);
}

/** Where an answer's thinking is stored, and once that has been looked up, what was found. */
export interface ThinkingLookup {
  key: string;
  found?: StoredThinking | 'nothing';
}

/** Thinking is stored before its answer ends, so what a look-up finds can be memoized with the message. */
const hashPromptThrough = memoizeFinal(
  (message: Message, before: string): { prompt: string; lookup?: ThinkingLookup } => ({
    prompt: digest(before, message.role, serializeContent(message.content, getOrigin(message)?.strings)),
    lookup:
      message.role === 'assistant'
        ? inheritCacheable(message, { key: toThinkingKey(before, message.content) })
        : undefined,
  }),
);

/** For each message the look-up of its thinking, if it is an answer, and the hash of the whole prompt. */
export async function listThinkingLookups(
  request: HubRequest,
  scope: string,
): Promise<{ lookups: (ThinkingLookup | undefined)[]; prompt: string }> {
  const system = toBlocks(request.system).map((block) =>
    block.type === 'text' ? { ...block, text: withoutAttribution(block.text) } : block,
  );
  let prompt = digest(scope, serializeContent(system), stringifyTools(request));
  const lookups = await mapInSlices(request.messages, (message) => {
    const step = hashPromptThrough(message, prompt);
    prompt = step.prompt;
    return step.lookup;
  });
  return { lookups, prompt };
}

export function toThinkingKey(prompt: string, answer: string | Block[]): string {
  return `thinking:${digest(prompt, fingerprintAnswer(answer))}`;
}

/** Undefined when the client's copy of the answer is all there is to it. */
export function toLayout(answer: Block[]): StoredThinking['layout'] | undefined {
  const layout = answer.map((block) =>
    block.type === 'text' ? block.text.length : block.type === 'tool_use' ? 'call' : block,
  );
  return layout.some((entry) => typeof entry === 'object') ? layout : undefined;
}

function rebuildAnswer(sent: Block[], layout: StoredThinking['layout']): Block[] {
  const calls = sent.filter((block) => block.type === 'tool_use');
  const lastText = layout.findLastIndex((entry) => typeof entry === 'number');
  let text = joinTextBlocks(sent, '');
  const blocks = layout.flatMap((entry, index): Block[] => {
    if (entry === 'call') return calls.splice(0, 1);
    if (typeof entry !== 'number') return [entry];
    const part = index === lastText ? text : text.slice(0, entry);
    text = text.slice(part.length);
    return part ? [toTextBlock(part)] : [];
  });
  const marker = sent.findLast((block) => block.cache_control)?.cache_control;
  const whole = [...blocks, ...(text ? [toTextBlock(text)] : []), ...calls];
  return whole.map((block, index) =>
    marker && index === whole.length - 1 ? { ...block, cache_control: marker } : block,
  );
}

const withLayout = memoize(
  (message: Message, layout: StoredThinking['layout']): Message => ({
    ...message,
    content: rebuildAnswer(toBlocks(message.content), layout),
  }),
);

/** A look-up is a part of a memoized result, and the only such part that is changed afterwards. */
export function completeLookup(lookup: ThinkingLookup, found: StoredThinking | undefined): void {
  lookup.found = found ?? 'nothing';
  if (found) chargeCacheBytes(lookup, () => JSON.stringify(found).length);
}

/**
 * Puts stored thinking back from a message on, and leaves out any before it. `newest` is the key of the last, which the
 * next answer's follows.
 */
export function restoreThinking(
  messages: Message[],
  lookups: (ThinkingLookup | undefined)[],
  from: number,
): { messages: Message[]; newest?: string } {
  let newest: string | undefined;
  const restored = messages.map((message, index) => {
    const { key, found = 'nothing' } = lookups[index] ?? {};
    if (index < from) return dropThinkingBlocks(message);
    if (found === 'nothing' || (newest !== undefined && found.follows !== newest)) return message;
    newest = key;
    return withLayout(message, found.layout);
  });
  return { messages: restored, newest };
}

export const dropThinkingBlocks = memoize((message: Message): Message => {
  const blocks = toBlocks(message.content);
  return blocks.some(isThinking) ? { ...message, content: blocks.filter((block) => !isThinking(block)) } : message;
});

/** The history without the thinking that comes before a message. */
export function withoutThinking(messages: Message[], before: number): Message[] {
  return messages.map((message, index) => (index < before ? dropThinkingBlocks(message) : message));
}
