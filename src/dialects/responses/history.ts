// Input items as hub messages.

import { type Block, toReminderBlock, toTextBlock } from '../../core/hub.ts';
import { parseToolArguments } from '../../core/reply.ts';
import { type SourceItem, toHubName } from '../../core/responses.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { inheritCacheable, memoize } from '../../lib/memoize.ts';
import type { HistoryBuilder } from '../history-builder.ts';
import { readFileData, readMediaUrl } from '../media.ts';
import { readEffort, readFormat } from '../openai.ts';
import { each, list, object, oneOf, optional, string } from '../validate.ts';
import { unpackBlock } from './packed-blocks.ts';
import type { ToolCollector } from './tools.ts';

const SUMMARY_REQUEST =
  'The conversation is about to be replaced by a summary. Write that summary now, as text, and call no tool. ' +
  'Give what someone needs to carry on: the goal, decisions and constraints, what was changed and checked, and what remains.';

/** The effort and the output format. A later item overrides an earlier one. */
export interface OutputConfiguration {
  reasoning?: ReturnType<typeof readEffort>;
  output?: ReturnType<typeof readFormat>;
}

/** What reading the input items builds up. */
export interface ItemReadContext {
  history: HistoryBuilder;
  tools: ToolCollector;
  configuration: OutputConfiguration;
  cannotTranslate(what: string): void;
}

function readPart(part: JsonObject, path: string): Block | undefined {
  const field = (name: string) => optional(part[name], `${path}.${name}`, string);
  switch (string(part.type, `${path}.type`)) {
    case 'input_text':
    case 'output_text':
    case 'text':
      return toTextBlock(string(part.text, `${path}.text`));
    case 'refusal':
      return toTextBlock(field('refusal') ?? '');
    // A message between agents. OpenAI would have encrypted it, but from any other model it is plain text.
    case 'encrypted_content':
      return toTextBlock(field('encrypted_content') ?? '');
    case 'input_image': {
      const url = field('image_url');
      return url ? readMediaUrl(url, 'image') : undefined;
    }
    case 'input_file': {
      const [data, url] = [field('file_data'), field('file_url')];
      return data ? readFileData(data, field('filename')) : url ? readMediaUrl(url, 'document') : undefined;
    }
    default:
      return undefined;
  }
}

const readParts = memoize((item: JsonObject, field: string, itemPath: string) => {
  const [content, path] = [item[field] ?? '', `${itemPath}.${field}`];
  const lost: string[] = [];
  const texts = typeof content === 'string' && content !== '' ? [toTextBlock(content)] : [];
  const parts = typeof content === 'string' ? [] : list(content, path, 'a string or a list of parts');
  const blocks = each(parts, path, (part, at) => {
    const block = readPart(part, at);
    if (!block) lost.push(at);
    return block ?? [];
  }).flat();
  return { blocks: inheritCacheable(item, [...texts, ...blocks]), lost };
});

function readContent(item: JsonObject, field: string, path: string, { cannotTranslate }: ItemReadContext): Block[] {
  const { blocks, lost } = readParts(item, field, path);
  for (const at of lost) cannotTranslate(`the content part at \`${at}\``);
  return blocks;
}

const readCallBlocks = memoize((item: JsonObject, path: string) => [readCall(item, path)]);

const readPackedBlocks = memoize((item: JsonObject, path: string) => {
  const block = unpackBlock(item.encrypted_content, `${path}.encrypted_content`);
  return block ? [block] : [];
});

function readCall(item: JsonObject, path: string): Block {
  const id = optional(item.call_id, `${path}.call_id`, string) ?? '';
  const name =
    item.type === 'tool_search_call'
      ? 'tool_search'
      : toHubName(string(item.name, `${path}.name`), optional(item.namespace, `${path}.namespace`, string));
  if (item.type === 'custom_tool_call') {
    return { type: 'tool_use', id, name, input: { input: string(item.input, `${path}.input`) } };
  }
  const input = isObject(item.arguments)
    ? item.arguments
    : parseToolArguments(optional(item.arguments, `${path}.arguments`, string) ?? '');
  return { type: 'tool_use', id, name, input };
}

function readMessage(item: JsonObject, path: string, context: ItemReadContext): void {
  const role = oneOf(item.role, `${path}.role`, ['user', 'assistant', 'system', 'developer']);
  const content = readContent(item, 'content', path, context);
  context.history[role === 'user' || role === 'assistant' ? role : 'instruct'](content);
}

/** Takes the effort and the output format from a request or from a `configuration_update` item, which share a shape. */
export function updateConfiguration(configuration: OutputConfiguration, source: JsonObject, prefix: string): void {
  const effort = optional(source.reasoning, `${prefix}reasoning`, object)?.effort;
  const path = `${prefix}text.format`;
  const format = optional(optional(source.text, `${prefix}text`, object)?.format, path, object);
  if (effort !== undefined && effort !== null)
    configuration.reasoning = readEffort(effort, `${prefix}reasoning.effort`);
  if (format) configuration.output = readFormat(format.type, format.schema, path);
}

/** Adds the item to the hub form, and says where it went. */
export function readItem(item: JsonObject, path: string, context: ItemReadContext): SourceItem {
  const { turns } = context.history;
  const turn = turns.at(-1);
  const partCount = turn?.parts.length;
  const packedBlocks = readPackedBlocks(item, path);
  addItem(item, packedBlocks, path, context);
  const wasAdded = turns.at(-1) !== turn || turn?.parts.length !== partCount;
  return { item, at: wasAdded ? turns.length - 1 : undefined, packed: packedBlocks[0] };
}

function addItem(item: JsonObject, packedBlocks: Block[], path: string, context: ItemReadContext): void {
  const { history, tools, cannotTranslate } = context;
  const callId = () => optional(item.call_id, `${path}.call_id`, string) ?? '';
  const [packed] = packedBlocks;
  switch (optional(item.type, `${path}.type`, string) ?? 'message') {
    case 'message':
      readMessage(item, path, context);
      break;
    case 'agent_message':
      history.user(readContent(item, 'content', path, context));
      break;
    case 'additional_tools':
      tools.add(item.tools, `${path}.tools`);
      break;
    case 'function_call':
    case 'custom_tool_call':
      history.assistant(readCallBlocks(item, path));
      break;
    case 'function_call_output':
    case 'custom_tool_call_output':
      history.result(callId(), readContent(item, 'output', path, context));
      break;
    case 'tool_search_call':
      if (item.execution !== 'server') history.assistant(readCallBlocks(item, path));
      break;
    case 'tool_search_output': {
      const found = tools.add(item.tools, `${path}.tools`).join(', ') || 'none';
      if (item.execution !== 'server') history.result(callId(), [toTextBlock(`Tools found, ready to call: ${found}`)]);
      break;
    }
    case 'reasoning':
      if (packed) history.assistant(packedBlocks);
      break;
    // What the search found is in the reasoning items beside it.
    case 'web_search_call':
      break;
    case 'configuration_update':
      updateConfiguration(context.configuration, item, `${path}.`);
      break;
    case 'compaction_trigger':
      history.user([toReminderBlock(SUMMARY_REQUEST)]);
      break;
    case 'compaction':
      if (packed?.type === 'text')
        history.user([toReminderBlock(`A summary of the conversation so far:\n${packed.text}`)]);
      else cannotTranslate(`the compaction at \`${path}\`, which another vendor encrypted (start a new conversation)`);
      break;
    default:
      cannotTranslate(`the item at \`${path}\``);
  }
}
