// Whether a model can take a request.
import { shipped } from '../config/shipped.ts';
import { listLoadedTools } from '../core/deferred-tools.ts';
import { type Block, isToolChange, opensWithSummary, toBlocks } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { DecodedRequest } from '../core/prompt.ts';
import { measureRequestClosely, type RequestSize } from '../core/request-size.ts';

/** Fields that work only on a Messages upstream. */
const MESSAGES_ONLY = ['safeguards', 'mcp_servers', 'container'];

export interface Requirements {
  size: RequestSize;
  /** Why the model cannot take it at all: content would be lost, or the answer would not be what was asked for. */
  barred(model: Model): string | undefined;
  /** Why another model would be better. If none is, the request still goes, and the upstream has the last word. */
  unsuited(model: Model): string | undefined;
}

function isHostedFile(block: Block): boolean {
  if (block.type === 'tool_result') return toBlocks(block.content).some(isHostedFile);
  if (block.type !== 'image' && block.type !== 'document') return false;
  return block.source.type === 'file' || (block.type === 'document' && block.source.type === 'url');
}

/** False where either model's rank is unknown, so that the upstream has the last word. */
function outranks(id: string, advisor = ''): boolean {
  const { advisorRanks } = shipped;
  return (advisorRanks[id] ?? 0) > (advisorRanks[advisor] ?? Infinity);
}

export function readRequirements({ hub, native, untranslatable }: DecodedRequest, size: RequestSize): Requirements {
  const tools = hub.tools ?? [];
  const advisor = tools.find(({ type }) => type?.startsWith('advisor'))?.model;
  const changesTools = hub.messages.some(
    ({ role, content }) => role === 'system' && toBlocks(content).some(isToolChange),
  );
  return {
    size,
    barred(model) {
      const { api } = model.provider;
      if (untranslatable && api !== native) return `cannot take ${untranslatable}`;
      if (size.images && !model.images) return 'does not take images';
      if (size.documents && !model.documents) return 'does not take PDF documents';
      if (tools.length > 0 && !model.tools) return 'does not take tools';
      if (api === 'anthropic') return undefined;
      if (hub.compaction || opensWithSummary(hub.messages)) return "cannot write or read Claude's compaction blocks";
      const hosted = hub.messages.some(({ content }) => toBlocks(content).some(isHostedFile));
      return hosted ? 'cannot fetch a document by URL, or a file by its id' : undefined;
    },
    unsuited(model) {
      // Chat hosts count the output limit against the context too.
      const output =
        model.provider.api === 'anthropic' ? 0 : Math.min(hub.max_tokens ?? 0, model.maxOutput, model.context / 2);
      const { contextRequired, truncates, maxTools, imageUrls } = model.provider;
      const { tokens } = contextRequired || truncates ? measureRequestClosely(hub) : size;
      if (tokens + output > model.context) return `has a context of only ${model.context} tokens`;
      // Naming another advisor would change the tools, and so void the thinking and the cache.
      if (outranks(model.id, advisor)) return "outranks the advisor tool's model";
      if (changesTools && !(model.provider.api === 'anthropic' && model.systemMessages))
        return 'cannot change tools in mid-conversation';
      if (model.provider.api === 'anthropic') return undefined;
      if (tools.some((tool) => (tool.type ?? 'custom') !== 'custom')) return 'lacks the hosted tools';
      if ((listLoadedTools(hub)?.length ?? 0) > maxTools) return `takes at most ${maxTools} tools`;
      if (size.imageUrls && !imageUrls) return 'cannot fetch an image by URL';
      const field = MESSAGES_ONLY.find((name) => hub[name] !== undefined);
      return field && `does not support ${field}`;
    },
  };
}
