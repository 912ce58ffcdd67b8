import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { getBillingTerms } from '../billing-terms.ts';
import { type FormatBilling, filterObjects, type HostedTool, toPositiveNumber } from './format.ts';

function listHostedTools({ hub }: Prompt, model: Model): HostedTool[] {
  const { mostUses, resultTokens } = getBillingTerms(model).hostedTools;
  const servers = filterObjects(hub.mcp_servers).map((): JsonObject => ({ type: 'mcp_server' }));
  return [...filterObjects(hub.tools).filter(({ type }) => type), ...servers].flatMap((tool) => {
    const kind = Object.keys(resultTokens).find((name) => String(tool.type).startsWith(name));
    if (!kind) return [];
    const uses = toPositiveNumber(tool.max_uses) ?? mostUses;
    const advisor = kind === 'advisor' ? tool : undefined;
    return [{ uses, resultTokens: resultTokens[kind] ?? model.context, hasSearchFee: kind === 'web_search', advisor }];
  });
}

/** The provider's own fallbacks, and a compaction. */
function listReruns({ hub }: Prompt, model: Model): JsonObject[] {
  const { fallbacks, context_management: management } = hub;
  const edits = isObject(management) ? filterObjects(management.edits) : [];
  return [
    ...(typeof fallbacks === 'string' ? [{}] : filterObjects(fallbacks)),
    ...edits
      .filter(({ type }) => typeof type === 'string' && type.startsWith('compact'))
      .map(() => ({ model: model.id })),
  ];
}

export const messagesBilling: FormatBilling = {
  listHostedTools,
  listReruns,
  takesToolLimits: true,
  alwaysReportsUsage: true,
  reportsSearches: true,
};
