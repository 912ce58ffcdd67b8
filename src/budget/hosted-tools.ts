// The tools that a provider runs in the middle of a call, and how their use is limited near a cap.
import type { HubRequest } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { isObject, type JsonObject } from '../lib/json.ts';
import { getBillingTerms } from './billing-terms.ts';

/**
 * The values of `max_uses` to try. They are few, because each change to `tools` invalidates the prompt cache and the
 * earlier thinking blocks.
 */
const USE_LIMITS = [8, 4, 2, 1];
const TAKES_MAX_USES = /^(web_search|web_fetch|advisor)_/;
/** Without limits, an advisor may read the prompt ten times and write as much as its model can: tens of dollars. */
const ADVISOR_LIMITS = { max_uses: 2, max_tokens: 16_000 };

/** The fields by which a Chat request asks its provider to search: OpenAI's, xAI's and Alibaba's. */
const SEARCH_FIELDS = ['web_search_options', 'search_parameters', 'enable_search'];
/** Models that search the web without being asked to. */
const SEARCHING_MODEL = /:online\b|-search\b|\bsonar\b/;

export interface HostedTool {
  uses: number;
  /** The most that one use adds to the prompt. */
  resultTokens: number;
  hasSearchFee: boolean;
  /** For an advisor, the tool itself, which names the model that each use calls. */
  advisor?: JsonObject;
}

export function filterObjects(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

export function toPositiveNumber(value: unknown): number | undefined {
  return typeof value === 'number' && value > 0 ? Math.min(value, 1e6) : undefined;
}

/** A field of the body that a Chat provider is sent: the settings' own, or else a Chat client's. */
export function getChatField({ chat, verbatim }: Prompt, model: Model, name: string): unknown {
  const { provider } = model;
  if (verbatim && chat) return chat.body[name];
  const quirks = provider.api === 'openai-chat' ? provider.quirks : undefined;
  const isDropped = quirks?.dropFields.includes(name) || model.dropFields?.includes(name);
  return model.extraBody?.[name] ?? quirks?.extraBody[name] ?? (isDropped ? undefined : chat?.body[name]);
}

/** Each way in which the request asks a Chat provider to search, with its options. */
function listChatSearches(prompt: Prompt, model: Model): unknown[] {
  const field = (name: string) => getChatField(prompt, model, name);
  return [
    ...SEARCH_FIELDS.map(field).filter(Boolean),
    ...filterObjects(field('plugins')).filter(({ id }) => id === 'web'),
    ...filterObjects(field('tools')).filter(
      ({ type }) => typeof type === 'string' && /search|^builtin_function$/.test(type),
    ),
    ...(SEARCHING_MODEL.test(model.id) ? [true] : []),
  ];
}

export function listHostedTools(prompt: Prompt, model: Model): HostedTool[] {
  const { mostUses, resultTokens } = getBillingTerms(model).hostedTools;
  const getResultTokens = (kind: string) => resultTokens[kind] ?? model.context;
  if (model.provider.api !== 'anthropic') {
    return listChatSearches(prompt, model).map((options) => {
      const results = isObject(options)
        ? toPositiveNumber(options.max_results ?? options.max_search_results)
        : undefined;
      return {
        uses: Math.max(results ?? 0, mostUses),
        resultTokens: getResultTokens('web_search'),
        hasSearchFee: true,
      };
    });
  }
  const servers = filterObjects(prompt.hub.mcp_servers).map((): JsonObject => ({ type: 'mcp_server' }));
  return [...filterObjects(prompt.hub.tools).filter(({ type }) => type), ...servers].flatMap((tool) => {
    const kind = Object.keys(resultTokens).find((name) => String(tool.type).startsWith(name));
    if (!kind) return [];
    const uses = toPositiveNumber(tool.max_uses) ?? mostUses;
    const advisor = kind === 'advisor' ? tool : undefined;
    return [{ uses, resultTokens: getResultTokens(kind), hasSearchFee: kind === 'web_search', advisor }];
  });
}

/** The limits that would change this request, from the mildest down. */
export function listUseLimits({ tools }: HubRequest, model: Model): number[] {
  if (model.provider.api !== 'anthropic') return [];
  const limitable = filterObjects(tools).filter(({ type }) => type && TAKES_MAX_USES.test(String(type)));
  return USE_LIMITS.filter((limit) => limitable.some((tool) => limitTool(tool, limit) !== tool));
}

function limitTool(tool: JsonObject, maxUses: number): JsonObject {
  const limits: Record<string, number> = { max_uses: maxUses };
  if (String(tool.type).startsWith('advisor')) limits.max_tokens = ADVISOR_LIMITS.max_tokens;
  const lowered = Object.entries(limits).filter(
    ([field, limit]) => (toPositiveNumber(tool[field]) ?? Infinity) > limit,
  );
  return lowered.length > 0 ? { ...tool, ...Object.fromEntries(lowered) } : tool;
}

export function withUseLimit(prompt: Prompt, maxUses: number | undefined): Prompt {
  if (maxUses === undefined) return prompt;
  const tools = prompt.hub.tools?.map((tool) =>
    TAKES_MAX_USES.test(tool.type ?? '') ? { ...tool, ...limitTool({ ...tool }, maxUses) } : tool,
  );
  return { ...prompt, hub: { ...prompt.hub, tools } };
}

function lacksAdvisorLimits(tool: JsonObject): boolean {
  const isAdvisor = typeof tool.type === 'string' && tool.type.startsWith('advisor_');
  return isAdvisor && (tool.max_uses == null || tool.max_tokens == null);
}

/** Adds default limits to an advisor tool. They do not vary with the budget, so the prompt cache stays valid. */
export function withAdvisorLimits(prompt: Prompt, model: Model, notes: string[]): Prompt {
  if (model.provider.api !== 'anthropic' || !filterObjects(prompt.hub.tools).some(lacksAdvisorLimits)) return prompt;
  const tools = prompt.hub.tools?.map((tool) => {
    const fields: JsonObject = { ...tool };
    if (!lacksAdvisorLimits(fields)) return tool;
    const uses = fields.max_uses ?? ADVISOR_LIMITS.max_uses;
    const output = fields.max_tokens ?? ADVISOR_LIMITS.max_tokens;
    notes.push(`advisor limited to ${toPositiveNumber(uses)} uses of ${toPositiveNumber(output)} tokens`);
    return { ...tool, max_uses: uses, max_tokens: output };
  });
  return { ...prompt, hub: { ...prompt.hub, tools } };
}
