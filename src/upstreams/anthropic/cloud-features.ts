// Claude on a cloud lacks some of what Anthropic's own API has, and its clients believe that they talk to Anthropic.
import type { Cloud, CloudFeatures } from '../../core/cloud.ts';
import { getAddedTool } from '../../core/deferred-tools.ts';
import { type Block, type HubRequest, isToolChange, type Tool, toBlocks, toTextBlock } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { RequestSize } from '../../core/request-size.ts';
import { isObject, mapChanged } from '../../lib/json.ts';
import { findHostedFile } from '../shared/limits.ts';
import { changesTools, TOOL_CHANGE_REASON } from '../shared/tools.ts';

const TOOL_CHANGE_BETA = 'mid-conversation-tool-changes';

/** The name under which the cloud takes this beta, or null. */
function toCloudBeta(beta: string, { betas, replacedBetas }: CloudFeatures): string | null {
  const undated = beta.replace(/-\d{4}-?\d\d-?\d\d$/, '');
  if (Object.hasOwn(replacedBetas, undated)) return replacedBetas[undated] ?? null;
  return !betas || betas.includes(undated) || betas.includes(beta) ? beta : null;
}

export function withCloudBetas(headers: Record<string, string>, { provider }: Model): Record<string, string> {
  const { 'anthropic-beta': asked, ...others } = headers;
  const { cloud } = provider;
  if (!cloud || !asked) return headers;
  const betas = new Set(asked.split(',').flatMap((beta) => toCloudBeta(beta.trim(), cloud.features) ?? []));
  return betas.size > 0 ? { ...others, 'anthropic-beta': [...betas].join() } : others;
}

/** The tool in the version that the cloud has. Undefined if it has none. */
function toCloudTool(tool: Tool, { replacedTools }: CloudFeatures): Tool | undefined {
  const type = Object.entries(replacedTools).find(([start]) => tool.type?.startsWith(start))?.[1];
  if (type === null) return undefined;
  return type && type !== tool.type ? { ...tool, type } : tool;
}

function listMissingTools({ tools = [] }: HubRequest, { features }: Cloud): Tool[] {
  return tools.filter((tool) => !toCloudTool(tool, features));
}

export function findUnsupportedOnCloud(hub: HubRequest, cloud: Cloud): string | undefined {
  const { refusedFields, fetchesAttachments } = cloud.features;
  // `inference_geo: global` asks for nothing.
  const field = refusedFields.find((name) => hub[name] && hub[name] !== 'global');
  if (field) return `does not support ${field} on its cloud`;
  // Without the tool that a request exists to run, the model would make its results up.
  const missing = listMissingTools(hub, cloud);
  const needed = missing.find(
    ({ name }) => missing.length === hub.tools?.length || (name && name === hub.tool_choice?.name),
  );
  if (needed) return `lacks the hosted tool ${needed.name} on its cloud`;
  return fetchesAttachments ? undefined : findHostedFile(hub);
}

export function findDegradedOnCloud(hub: HubRequest, size: RequestSize, cloud: Cloud): string | undefined {
  if (listMissingTools(hub, cloud).length > 0) return 'lacks the hosted tools';
  if (size.imageUrls && !cloud.features.fetchesAttachments) return 'cannot fetch an image by URL';
  return !toCloudBeta(TOOL_CHANGE_BETA, cloud.features) && changesTools(hub) ? TOOL_CHANGE_REASON : undefined;
}

/** An added tool joins the tool list, and each change becomes a sentence. Every message keeps its index. */
function withToolChangesInList(request: HubRequest): HubRequest {
  const tools = new Map<string, Tool & { defer_loading?: boolean }>(request.tools?.map((tool) => [tool.name, tool]));

  function toSentence(block: Block): Block {
    if (!isToolChange(block)) return block;
    const added = getAddedTool(block);
    const name = added?.definition?.name ?? String('tool' in block && isObject(block.tool) ? block.tool.name : '');
    const tool = added && (added.definition ?? tools.get(name));
    if (tool) tools.set(name, { ...tool, defer_loading: undefined });
    const sentence = toTextBlock(`The tool ${name} is ${added ? 'now' : 'no longer'} available.`);
    return { ...sentence, cache_control: block.cache_control };
  }

  const messages = mapChanged(request.messages, (message) =>
    message.role === 'system' && toBlocks(message.content).some(isToolChange)
      ? { ...message, content: toBlocks(message.content).map(toSentence) }
      : message,
  );
  return { ...request, messages, tools: tools.size > 0 ? [...tools.values()] : undefined };
}

export function withCloudFeatures(hub: HubRequest, model: Model, notes: string[]): HubRequest {
  const features = model.provider.cloud?.features;
  if (!features) return hub;
  const rewritesTools = !toCloudBeta(TOOL_CHANGE_BETA, features) && changesTools(hub);
  if (rewritesTools) notes.push('a change of tools moved into the tool list');
  const request = rewritesTools ? withToolChangesInList(hub) : { ...hub };

  const tools = request.tools?.flatMap((tool) => toCloudTool(tool, features) ?? []);
  if (tools?.length !== request.tools?.length) notes.push('hosted tools dropped');
  request.tools = tools;
  for (const field of [...features.droppedFields, ...features.refusedFields, ...(model.fastPrices ? [] : ['speed'])]) {
    if (request[field] !== undefined) notes.push(`${field} dropped`);
    request[field] = undefined;
  }
  if (request.output_config && 'task_budget' in request.output_config && !toCloudBeta('task-budgets', features)) {
    const { task_budget: _, ...others } = request.output_config;
    request.output_config = others;
    notes.push('task_budget dropped');
  }
  return request;
}
