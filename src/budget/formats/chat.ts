import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { getBillingTerms } from '../billing-terms.ts';
import { type FormatBilling, filterObjects, type HostedTool, toPositiveNumber } from './format.ts';

/** The fields by which a request asks its provider to search. Providers differ in which they take. */
const SEARCH_FIELDS = ['web_search_options', 'search_parameters', 'enable_search'];
/** Models that search the web without being asked to. */
const SEARCHING_MODEL = /:online\b|-search\b|\bsonar\b/;

/** A field of the body as the provider will get it: from `extraBody` in the settings, or else from a Chat client. */
function getSentField({ chat, verbatim }: Prompt, model: Model, name: string): unknown {
  if (verbatim && chat) return chat.body[name];
  const { quirks } = model.provider;
  const isDropped = quirks?.dropFields.includes(name) || model.dropFields?.includes(name);
  return model.extraBody?.[name] ?? quirks?.extraBody[name] ?? (isDropped ? undefined : chat?.body[name]);
}

/** Each way in which the request asks the provider to search, with its options. */
function listSearches(prompt: Prompt, model: Model): unknown[] {
  const field = (name: string) => getSentField(prompt, model, name);
  return [
    ...SEARCH_FIELDS.map(field).filter(Boolean),
    ...filterObjects(field('plugins')).filter(({ id }) => id === 'web'),
    ...filterObjects(field('tools')).filter(
      ({ type }) => typeof type === 'string' && /search|^builtin_function$/.test(type),
    ),
    ...(SEARCHING_MODEL.test(model.baseId) ? [true] : []),
  ];
}

function listHostedTools(prompt: Prompt, model: Model): HostedTool[] {
  const { mostUses, resultTokens } = getBillingTerms(model).hostedTools;
  return listSearches(prompt, model).map((options) => {
    const results = isObject(options) ? toPositiveNumber(options.max_results ?? options.max_search_results) : undefined;
    return {
      uses: Math.max(results ?? 0, mostUses),
      resultTokens: resultTokens.web_search ?? model.context,
      hasSearchFee: true,
    };
  });
}

function listReruns(prompt: Prompt, model: Model): JsonObject[] {
  const fallbacks = getSentField(prompt, model, 'models');
  return Array.isArray(fallbacks) ? fallbacks.map((id) => ({ model: id })) : [];
}

export const chatBilling: FormatBilling = {
  listHostedTools,
  listReruns,
  readServiceTier: (prompt, model) => getSentField(prompt, model, 'service_tier'),
  takesToolLimits: false,
  alwaysReportsUsage: false,
  reportsSearches: false,
};
