// A reply's blocks as output items. An item's id follows from its place, so a stream and the stored copy agree.

import {
  type Block,
  type HubReply,
  type HubUsage,
  joinTextBlocks,
  type TextBlock,
  toTextBlock,
} from '../../core/hub.ts';
import { sumPromptTokens } from '../../core/record.ts';
import { describeRefusal, stringifyToolArguments, toRecordUsage, toRefusalNotice } from '../../core/reply.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { toFreeformText } from '../call-arguments.ts';
import { packBlock } from './packed-blocks.ts';
import type { ToolDeclaration } from './tools.ts';

/** What the output depends on, besides the reply. */
export interface ResponseContext {
  id: string;
  /** The fields that a response repeats from its request. */
  echo: JsonObject;
  declared: ReadonlyMap<string, ToolDeclaration>;
  stream: boolean;
  /** The client asked for a compaction, and takes exactly one item in return. */
  compacts: boolean;
}

export function itemId({ id }: ResponseContext, prefix: string, index: number): string {
  return `${prefix}_${id.slice('resp_'.length)}_${index}`;
}

function toMessageItem(id: string, part: JsonObject, phase?: string): JsonObject {
  return { type: 'message', id, role: 'assistant', status: 'completed', phase, content: [part] };
}

/** Citations cut an answer into many text blocks, which make one message. A block with a phase begins a new one. */
export function continuesMessage(block: Block, earlier: Block[] = []): boolean {
  return block.type === 'text' && !block.phase && earlier[0]?.type === 'text';
}

function toOutputText(blocks: TextBlock[]): JsonObject {
  let text = '';
  const annotations = blocks.flatMap((block) => {
    const span = { start_index: text.length, end_index: text.length + block.text.length };
    text += block.text;
    return (block.citations ?? []).filter(isObject).flatMap(({ annotation, url, title }) => {
      // A Responses provider's own annotation has its place already.
      if (annotation) return [annotation];
      return url ? [{ type: 'url_citation', url, title: title ?? url, ...span }] : [];
    });
  });
  return { type: 'output_text', text, annotations };
}

function toCallItem(
  context: ResponseContext,
  { id: call_id, name: flatName, input }: Extract<Block, { type: 'tool_use' }>,
  index: number,
): JsonObject {
  const { kind, name, namespace } = context.declared.get(flatName) ?? { kind: 'function', name: flatName };
  const common = { call_id, status: 'completed' };
  if (kind === 'tool_search') {
    return {
      type: 'tool_search_call',
      id: itemId(context, 'ts', index),
      ...common,
      execution: 'client',
      arguments: input,
    };
  }
  if (kind === 'function') {
    return {
      type: 'function_call',
      id: itemId(context, 'fc', index),
      ...common,
      name,
      namespace,
      arguments: stringifyToolArguments(input),
    };
  }
  const raw = toFreeformText(input);
  return { type: 'custom_tool_call', id: itemId(context, 'ctc', index), ...common, name, namespace, input: raw };
}

/** The items of one block, or of the text blocks of one message. */
export function toOutputItems(context: ResponseContext, blocks: Block[], index: number): JsonObject[] {
  const [block] = blocks;
  if (!block) return [];
  if (block.type === 'text') {
    return [toMessageItem(itemId(context, 'msg', index), toOutputText(blocks as TextBlock[]), block.phase)];
  }
  if (block.type === 'responses_item') return [block.item];
  if (block.type === 'tool_use') return [toCallItem(context, block, index)];

  const summary = block.type === 'thinking' && block.thinking ? [{ type: 'summary_text', text: block.thinking }] : [];
  const reasoningItem = {
    type: 'reasoning',
    id: itemId(context, 'rs', index),
    summary,
    encrypted_content: packBlock(block),
  };
  if (block.type !== 'server_tool_use') return [reasoningItem];
  const query = 'input' in block && isObject(block.input) ? block.input.query : undefined;
  const id = itemId(context, 'ws', index + 1);
  return [reasoningItem, { type: 'web_search_call', id, status: 'completed', action: { type: 'search', query } }];
}

export function toOutput(context: ResponseContext, reply: HubReply): JsonObject[] {
  const refused = reply.stop_reason === 'refusal';
  if (context.compacts && !refused) {
    // Text before a tool call is not a summary, and must not replace the history.
    if (reply.content.some(({ type }) => type === 'tool_use')) return [];
    const summary = toTextBlock(joinTextBlocks(reply.content, ''));
    return summary.text
      ? [{ type: 'compaction', id: itemId(context, 'cmp', 0), encrypted_content: packBlock(summary) }]
      : [];
  }
  const groups: Block[][] = [];
  for (const block of context.compacts ? [] : reply.content) {
    if (continuesMessage(block, groups.at(-1))) groups.at(-1)?.push(block);
    else groups.push([block]);
  }
  const items: JsonObject[] = [];
  for (const group of groups) items.push(...toOutputItems(context, group, items.length));
  if (!refused) return items;

  // A streaming agent shows nothing for a refusal part, and retries an incomplete response, so it is also told in text.
  const refusal = describeRefusal(reply);
  const parts = [
    ...(context.stream ? [toOutputText([toTextBlock(toRefusalNotice(reply))])] : []),
    { type: 'refusal', refusal },
  ];
  return [...items, ...parts.map((part, offset) => toMessageItem(itemId(context, 'msg', items.length + offset), part))];
}

export function toResponsesUsage(wire: HubUsage): JsonObject {
  const usage = toRecordUsage(wire);
  return {
    input_tokens: sumPromptTokens(usage),
    input_tokens_details: {
      cached_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite5m + usage.cacheWrite1h,
    },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: wire.output_tokens_details?.thinking_tokens ?? 0 },
    total_tokens: sumPromptTokens(usage) + usage.output,
  };
}
