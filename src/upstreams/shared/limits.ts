// What only a Messages upstream can take.
import { listLoadedTools } from '../../core/deferred-tools.ts';
import { type Block, type HubRequest, opensWithSummary, type Tool, toBlocks } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { UpstreamLimits } from '../../routing/requirements.ts';
import { changesTools, isClientTool, TOOL_CHANGE_REASON } from './tools.ts';

/** Fields that work only on a Messages upstream. */
const MESSAGES_ONLY = ['safeguards', 'mcp_servers', 'container'];

function isHostedFile(block: Block): boolean {
  if (block.type === 'tool_result') return toBlocks(block.content).some(isHostedFile);
  if (block.type !== 'image' && block.type !== 'document') return false;
  return block.source.type === 'file' || (block.type === 'document' && block.source.type === 'url');
}

/** Why a provider that fetches nothing cannot take this request, if it cannot. */
export function findHostedFile({ messages }: HubRequest): string | undefined {
  const hasHostedFile = messages.some(({ content }) => toBlocks(content).some(isHostedFile));
  return hasHostedFile ? 'cannot fetch a document by URL, or a file by its id' : undefined;
}

/** The limits of a format that requests are translated to. */
export function createTranslatedLimits(
  getLimits: (model: Model) => { maxTools: number; imageUrls: boolean; supportsTool?(tool: Tool): boolean },
): UpstreamLimits {
  return {
    findUnsupported({ hub }) {
      if (hub.compaction || opensWithSummary(hub.messages)) return "cannot write or read Claude's compaction blocks";
      return findHostedFile(hub);
    },
    findDegraded({ hub }, size, model) {
      const { maxTools, imageUrls, supportsTool = isClientTool } = getLimits(model);
      if (changesTools(hub)) return TOOL_CHANGE_REASON;
      if (hub.tools?.some((tool) => !supportsTool(tool))) return 'lacks the hosted tools';
      if ((listLoadedTools(hub)?.length ?? 0) > maxTools) return `takes at most ${maxTools} tools`;
      if (size.imageUrls && !imageUrls) return 'cannot fetch an image by URL';
      const field = MESSAGES_ONLY.find((name) => hub[name] !== undefined);
      return field && `does not support ${field}`;
    },
    countReservedOutput: ({ hub }, model) => Math.min(hub.max_tokens ?? 0, model.maxOutput, model.context / 2),
  };
}
