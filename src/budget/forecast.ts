// Forecasts a call's cost from its prompt: the part that we can see, plus an allowance for what the provider adds.
import type { Catalogue } from '../core/config.ts';
import { type Model, runsFast } from '../core/model.ts';
import { type Nanos, toNanos } from '../core/money.ts';
import type { Prompt } from '../core/prompt.ts';
import { measureRequest, measureRequestClosely } from '../core/request-size.ts';
import { isObject, type JsonObject } from '../lib/json.ts';
import { withFields } from '../lib/objects.ts';
import { getBillingTerms } from './billing-terms.ts';
import { toPositiveNumber } from './formats/format.ts';
import { getFormatBilling } from './formats/registry.ts';
import { listUseLimits, withUseLimit } from './hosted-tools.ts';
import { countInputCeiling } from './input-ceiling.ts';
import { type PlannedCall, priceWorstCase } from './price.ts';
import { getHighestRate } from './rates.ts';

/** How far a prompt of ordinary text may exceed routing's estimate of it. */
const ESTIMATE_MARGIN = 1.2;

export interface CallForecast extends PlannedCall {
  /** The prompt size to charge if the upstream reports no usage. It errs only slightly high, unlike `inputTokens`. */
  likelyInputTokens: number;
  /** The most rounds of tools that the provider may run. */
  toolRounds: number;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** The model that a fallback or an advisor names. If the catalogue lacks it, every model of the same provider. */
function listCandidateModels({ model: id }: JsonObject, asked: Model, { models }: Catalogue): Model[] {
  const named = id === asked.id ? asked : typeof id === 'string' && models.get(id);
  return named
    ? [named]
    : [asked, ...[...models.values()].filter(({ provider }) => provider.name === asked.provider.name)];
}

/** The most that a call can cost with all that the provider may add to it. */
function computeFullCost(prompt: Prompt, call: PlannedCall, catalogue: Catalogue, output: number): Nanos {
  const { model } = call;
  const billing = getFormatBilling(model);
  const tools = billing.listHostedTools(prompt, model);
  const { mostRounds } = getBillingTerms(model).hostedTools;
  const added = sum(tools.map(({ uses, resultTokens }) => uses * resultTokens));
  const inputTokens = Math.min(call.inputTokens + added, model.context);
  // After each round of tools the model reads everything again. A use past the limit fails, but still takes a round.
  const rounds = Math.min(sum(tools.map(({ uses }) => uses + 1)), mostRounds);
  const webSearches = sum(tools.map(({ uses, hasSearchFee }) => (hasSearchFee ? uses : 0)));
  const grown = { ...call, inputTokens, rereadTokens: rounds * inputTokens, webSearches };

  const priceHighest = (entry: JsonObject, base: PlannedCall, usualOutput?: number) => {
    const fast = base.fast || entry.speed === 'fast';
    const priceOnModel = (other: Model) =>
      priceWorstCase(
        { ...base, fast, model: other },
        toPositiveNumber(entry.max_tokens) ?? usualOutput ?? other.maxOutput,
      );
    return Math.max(...listCandidateModels(entry, model, catalogue).map(priceOnModel));
  };
  const advice = tools.map(({ advisor, uses }) => {
    if (!advisor) return 0;
    const longCache = isObject(advisor.caching) && advisor.caching.ttl === '1h';
    return Math.min(uses, mostRounds) * priceHighest(advisor, { model, inputTokens, longCache });
  });
  const reruns = billing.listReruns(prompt, model).map((entry) => priceHighest(entry, grown, output));
  const fees = tools.map(({ uses, feeUsd = 0 }) => uses * toNanos(feeUsd));
  return priceWorstCase(grown, output) + sum(advice) + sum(reruns) + sum(fees);
}

export function forecastCall(
  prompt: Prompt,
  model: Model,
  { catalogue, longCache }: { catalogue: Catalogue; longCache: boolean },
): CallForecast {
  const { hub } = prompt;
  const terms = getBillingTerms(model);
  const input = countInputCeiling(prompt, terms);
  const billing = getFormatBilling(model);
  const serviceTier = billing.readServiceTier?.(prompt, model);
  const call: PlannedCall = {
    model,
    inputTokens: Math.min(input.tokens, model.context),
    longCache,
    fast: runsFast(hub, model),
    serviceTier,
    ratePercent: getHighestRate(model, serviceTier),
  };
  const tools = billing.listHostedTools(prompt, model);
  // Only the context limits a document that we cannot look into.
  const withDocuments = input.unseenDocuments > 0 ? { ...call, inputTokens: model.context } : call;
  const addsNothing = withDocuments === call && tools.length === 0 && billing.listReruns(prompt, model).length === 0;
  const preamble = hub.tools?.length ? terms.mostTokens.toolPreamble : 0;
  // If no usage may come, count closely: numbers and encoded data have far more tokens than their bytes suggest.
  const closely = billing.alwaysReportsUsage ? 0 : measureRequestClosely(hub).tokens;
  const likely = Math.max(Math.ceil(measureRequest(hub).tokens * ESTIMATE_MARGIN), closely) + preamble;
  return withFields(call, {
    // Content that the hub form cannot hold is not measured, so the upper bound is used for such a request.
    likelyInputTokens: prompt.untranslatable ? call.inputTokens : Math.min(likely, withDocuments.inputTokens),
    toolRounds: tools.length > 0 ? terms.hostedTools.mostRounds : 0,
    searchesUnreported: !billing.reportsSearches && tools.length > 0,
    useLimits: tools.length > 0 ? listUseLimits(hub, model) : [],
    allowance: (output: number, maxUses?: number) =>
      addsNothing
        ? 0
        : computeFullCost(withUseLimit(prompt, maxUses), withDocuments, catalogue, output) -
          priceWorstCase(call, output),
  });
}
