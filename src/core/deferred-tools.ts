// A tool with `defer_loading` is no part of the prompt until a search has found it. Claude works that out for itself.

import { isObject } from '../lib/json.ts';
import { memoize } from '../lib/memoize.ts';
import { type Block, type HubRequest, type Message, type Tool, toBlocks } from './hub.ts';

/** The tool that a `tool_addition` block offers from there on: by its name, or with its definition. */
export function getAddedTool(block: {
  type: string;
  tool?: unknown;
}): { name?: string; definition?: Tool } | undefined {
  return block.type === 'tool_addition' && isObject(block.tool) ? block.tool : undefined;
}

function isDeferred(tool: Tool): boolean {
  return 'defer_loading' in tool && tool.defer_loading === true;
}

function listToolNames(block: Block): string[] {
  if (block.type === 'tool_use') return [block.name];
  if (block.type === 'tool_result') return toBlocks(block.content).flatMap(listToolNames);
  const name = 'tool_name' in block ? block.tool_name : getAddedTool(block)?.name;
  return typeof name === 'string' ? [name] : [];
}

const findNamedTools = memoize(({ content }: Message) => toBlocks(content).flatMap(listToolNames));

/**
 * The tools for a model that cannot defer any: a deferred one counts once the history or the tool choice names it.
 * Where the provider runs the search, such a model could never find one, so it needs them all.
 */
export function listLoadedTools({ tools, messages, tool_choice }: HubRequest): Tool[] | undefined {
  if (!tools?.some(isDeferred)) return tools;
  if (tools.some(({ type }) => type?.startsWith('tool_search'))) return tools;
  const named = new Set([tool_choice?.name, ...messages.flatMap((message) => findNamedTools(message))]);
  return tools.filter((tool) => !isDeferred(tool) || named.has(tool.name));
}
