// Limits on the tools that a provider runs in the middle of a call, so that the call fits under a cap.
import type { HubRequest } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import type { JsonObject } from '../lib/json.ts';
import { filterObjects, toPositiveNumber } from './formats/format.ts';
import { getFormatBilling } from './formats/registry.ts';

/**
 * The values of `max_uses` to try. They are few, because each change to `tools` invalidates the prompt cache and the
 * earlier thinking blocks.
 */
const USE_LIMITS = [8, 4, 2, 1];
const TAKES_MAX_USES = /^(web_search|web_fetch|advisor)_/;
/** Without limits, an advisor may read the prompt ten times and write as much as its model can: tens of dollars. */
const ADVISOR_LIMITS = { max_uses: 2, max_tokens: 16_000 };

/** The values of `max_uses` that would restrict this request's tools, from the highest to the lowest. */
export function listUseLimits({ tools }: HubRequest, model: Model): number[] {
  const { takesToolLimits, takesSharedToolLimit } = getFormatBilling(model);
  if (!takesToolLimits) return takesSharedToolLimit ? USE_LIMITS : [];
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
  return { ...prompt, hub: { ...prompt.hub, tools }, maxToolUses: maxUses };
}

function lacksAdvisorLimits(tool: JsonObject): boolean {
  const isAdvisor = typeof tool.type === 'string' && tool.type.startsWith('advisor_');
  return isAdvisor && (tool.max_uses == null || tool.max_tokens == null);
}

/** Adds default limits to an advisor tool. They do not vary with the budget, so the prompt cache stays valid. */
export function withAdvisorLimits(prompt: Prompt, model: Model, notes: string[]): Prompt {
  if (!getFormatBilling(model).takesToolLimits || !filterObjects(prompt.hub.tools).some(lacksAdvisorLimits))
    return prompt;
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
