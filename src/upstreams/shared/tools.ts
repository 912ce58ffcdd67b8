import { type Block, type HubRequest, isToolChange, type Message, type Tool, toBlocks } from '../../core/hub.ts';
import { digest } from '../../lib/hash.ts';
import { mapChanged } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';

/** A tool that the client declares and runs, as opposed to one that the provider defines. */
export function isClientTool(tool: Tool): boolean {
  return (tool.type ?? 'custom') === 'custom';
}

export const TOOL_CHANGE_REASON = 'cannot change tools in mid-conversation';

/** Whether a system message in the history adds or removes a tool. */
export function changesTools({ messages }: HubRequest): boolean {
  return messages.some(({ role, content }) => role === 'system' && toBlocks(content).some(isToolChange));
}

/** The name of the hosted search, if a client tool has the same name. Only the client's tool can be renamed. */
export function findSearchNameConflict({ tools = [] }: HubRequest): string | undefined {
  const name = tools.find(({ type }) => type?.startsWith('web_search'))?.name;
  return name && tools.some((tool) => isClientTool(tool) && tool.name === name) ? name : undefined;
}

export function isLegalName(name: string, maxLength: number, letterFirst: boolean, taken?: string): boolean {
  return name !== taken && name.length <= maxLength && (letterFirst ? /^[a-z_][\w-]*$/i : /^[\w-]+$/).test(name);
}

const hasLegalNames = memoize(
  ({ role, content }: Message, maxLength: number, letterFirst: boolean, taken?: string) =>
    role !== 'assistant' ||
    toBlocks(content).every(
      (block) => block.type !== 'tool_use' || isLegalName(block.name, maxLength, letterFirst, taken),
    ),
);

/**
 * Renames tools that the upstream would reject, in the tool list, the tool choice and the history. Of two tools with
 * one name, the first is kept. `originalNames` maps each new name to the client's. With `letterFirst`, a name may not
 * start with a digit or a dash.
 */
export function withLegalToolNames(
  request: HubRequest,
  maxLength: number,
  { letterFirst = false } = {},
): { request: HubRequest; originalNames: Map<string, string> } {
  const originalNames = new Map<string, string>();
  const taken = findSearchNameConflict(request);

  function rename<T extends { name?: string }>(named: T): T {
    const { name } = named;
    if (typeof name !== 'string' || isLegalName(name, maxLength, letterFirst, taken)) return named;
    const stem = letterFirst && /^[\d-]/.test(name) ? `_${name}` : name;
    const legal = `${stem.slice(0, maxLength - 9).replace(/[^\w-]/g, '_')}_${digest(name).slice(0, 8)}`;
    originalNames.set(legal, name);
    return { ...named, name: legal };
  }

  const messages = mapChanged(request.messages, (message) => {
    if (typeof message.content === 'string' || hasLegalNames(message, maxLength, letterFirst, taken)) return message;
    const content = mapChanged(message.content, (block): Block => (block.type === 'tool_use' ? rename(block) : block));
    return content === message.content ? message : { ...message, content };
  });
  const seen = new Set<string>();
  const tools = request.tools
    ?.map((tool) => (tool.name === taken && !isClientTool(tool) ? tool : rename(tool)))
    .filter((tool) => !tool.name || (!seen.has(tool.name) && seen.add(tool.name)));
  const tool_choice = request.tool_choice && rename(request.tool_choice);
  return { request: { ...request, messages, tools, tool_choice }, originalNames };
}

/** Whether the choice forces a tool call, and the request has a tool that satisfies it. */
export function forcesCall({ tools = [], tool_choice: choice }: HubRequest): boolean {
  if (choice?.type === 'tool') return tools.some(({ name }) => name === choice.name);
  return choice?.type === 'any' && tools.length > 0;
}
