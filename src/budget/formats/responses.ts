import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { getBillingTerms } from '../billing-terms.ts';
import { type FormatBilling, type HostedTool, toPositiveNumber } from './format.ts';

/** The kinds of tool that the provider may run for this request, as the billing terms name them. */
function listHostedKinds({ hub, responses, untranslatable }: Prompt, model: Model): string[] {
  if (!model.responsesTools && !untranslatable) return [];
  const types = [...(hub.tools ?? []).map(({ type }) => type ?? ''), ...(responses?.providerTools ?? [])];
  const kinds = Object.keys(getBillingTerms(model).hostedTools.resultTokens);
  return kinds.filter((kind) => types.some((type) => type.startsWith(kind)));
}

/** The `max_tool_calls` to send, which all the hosted tools share. Undefined if the request has none of them. */
export function getMaxToolCalls(prompt: Prompt, model: Model): number | undefined {
  if (listHostedKinds(prompt, model).length === 0) return undefined;
  const asked = toPositiveNumber(prompt.responses?.body.max_tool_calls) ?? getBillingTerms(model).hostedTools.mostUses;
  return Math.min(asked, prompt.maxToolUses ?? asked);
}

/** Since the tools share one limit, they count as one tool that is as costly as the worst of them. */
function listHostedTools(prompt: Prompt, model: Model): HostedTool[] {
  const uses = getMaxToolCalls(prompt, model);
  if (!uses) return [];
  const { resultTokens, callUsd = {} } = getBillingTerms(model).hostedTools;
  const kinds = listHostedKinds(prompt, model);
  return [
    {
      uses,
      resultTokens: Math.max(...kinds.map((kind) => resultTokens[kind] ?? model.context)),
      hasSearchFee: kinds.includes('web_search'),
      feeUsd: Math.max(...kinds.map((kind) => callUsd[kind] ?? 0)),
    },
  ];
}

function readServiceTier({ chat, responses }: Prompt, { extraBody, dropFields }: Model): unknown {
  const asked = dropFields?.includes('service_tier') ? undefined : (chat ?? responses)?.body.service_tier;
  return extraBody?.service_tier ?? asked;
}

/** A compaction by the provider reads the prompt once more. */
function listReruns({ responses }: Prompt, model: Model) {
  return responses?.body.context_management ? [{ model: model.id }] : [];
}

export const responsesBilling: FormatBilling = {
  listHostedTools,
  listReruns,
  readServiceTier,
  takesToolLimits: false,
  takesSharedToolLimit: true,
  alwaysReportsUsage: false,
  reportsSearches: true,
};
