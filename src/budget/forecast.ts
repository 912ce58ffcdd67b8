// What a call may come to, told from its prompt: the part that we can see, and an allowance for what the provider adds.
import type { Catalogue } from '../core/config.ts';
import { isObject, type JsonObject } from '../core/json.ts';
import { type Model, runsFast } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import type { Prompt } from '../core/prompt.ts';
import { measure, measureClosely } from '../core/size.ts';
import { chatField, listHostedTools, listUseLimits, objectsIn, positive, withUseLimit } from './hosted-tools.ts';
import { inputOf } from './input.ts';
import { type Call, worstCase } from './price.ts';
import { highestRate } from './rates.ts';
import { termsOf } from './terms.ts';

/** How far a prompt of ordinary text may exceed routing's estimate of it. */
const ESTIMATE_MARGIN = 1.2;

export interface Forecast extends Call {
  /** What the prompt is charged as if the upstream never says. Unlike `inputTokens`, it aims just above the truth. */
  likelyInputTokens: number;
  /** The most rounds of tools that the provider may run. */
  toolRounds: number;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** The further calls that the provider may make with the whole prompt: its own fallbacks, and a compaction. */
function listReruns(prompt: Prompt, model: Model): JsonObject[] {
  if (model.provider.api !== 'anthropic') {
    const fallbacks = chatField(prompt, model, 'models');
    return Array.isArray(fallbacks) ? fallbacks.map((id) => ({ model: id })) : [];
  }
  const { fallbacks, context_management: management } = prompt.hub;
  const edits = isObject(management) ? objectsIn(management.edits) : [];
  return [
    ...(typeof fallbacks === 'string' ? [{}] : objectsIn(fallbacks)),
    ...edits
      .filter(({ type }) => typeof type === 'string' && type.startsWith('compact'))
      .map(() => ({ model: model.id })),
  ];
}

/** The model that an entry names, or if we do not know it, all that it could be. */
function candidatesFor({ model: id }: JsonObject, asked: Model, { models }: Catalogue): Model[] {
  const named = id === asked.id ? asked : typeof id === 'string' && models.get(id);
  return named
    ? [named]
    : [asked, ...[...models.values()].filter(({ provider }) => provider.name === asked.provider.name)];
}

/** The most that a call can cost with all that the provider may add to it. */
function fullCost(prompt: Prompt, call: Call, catalogue: Catalogue, output: number): Nanos {
  const { model } = call;
  const tools = listHostedTools(prompt, model);
  const { mostRounds } = termsOf(model).hostedTools;
  const added = sum(tools.map(({ uses, resultTokens }) => uses * resultTokens));
  const inputTokens = Math.min(call.inputTokens + added, model.context);
  // After each round of tools the model reads everything again. A use past the limit fails, but still takes a round.
  const rounds = Math.min(sum(tools.map(({ uses }) => uses + 1)), mostRounds);
  const webSearches = sum(tools.map(({ uses, hasSearchFee }) => (hasSearchFee ? uses : 0)));
  const grown = { ...call, inputTokens, rereadTokens: rounds * inputTokens, webSearches };

  const dearest = (entry: JsonObject, base: Call, usualOutput?: number) => {
    const fast = base.fast || entry.speed === 'fast';
    const costOn = (other: Model) =>
      worstCase({ ...base, fast, model: other }, positive(entry.max_tokens) ?? usualOutput ?? other.maxOutput);
    return Math.max(...candidatesFor(entry, model, catalogue).map(costOn));
  };
  const advice = tools.map(({ advisor, uses }) => {
    if (!advisor) return 0;
    const longCache = isObject(advisor.caching) && advisor.caching.ttl === '1h';
    return Math.min(uses, mostRounds) * dearest(advisor, { model, inputTokens, longCache });
  });
  const reruns = listReruns(prompt, model).map((entry) => dearest(entry, grown, output));
  return worstCase(grown, output) + sum(advice) + sum(reruns);
}

export function forecast(
  prompt: Prompt,
  model: Model,
  { catalogue, longCache }: { catalogue: Catalogue; longCache: boolean },
): Forecast {
  const { hub } = prompt;
  const terms = termsOf(model);
  const input = inputOf(prompt, terms);
  const isChat = model.provider.api !== 'anthropic';
  const serviceTier = isChat ? chatField(prompt, model, 'service_tier') : undefined;
  const call: Call = {
    model,
    inputTokens: Math.min(input.tokens, model.context),
    longCache,
    fast: runsFast(hub, model),
    serviceTier,
    ratePercent: highestRate(model, serviceTier),
  };
  const tools = listHostedTools(prompt, model);
  // Only the context limits a document that we cannot look into.
  const withDocuments = input.unseenDocuments > 0 ? { ...call, inputTokens: model.context } : call;
  const addsNothing = withDocuments === call && tools.length === 0 && listReruns(prompt, model).length === 0;
  const preamble = hub.tools?.length ? terms.mostTokens.toolPreamble : 0;
  // Some Chat hosts never report usage, and numbers or encoded data have far more tokens than their bytes suggest.
  const closely = isChat ? measureClosely(hub).tokens : 0;
  const likely = Math.max(Math.ceil(measure(hub).tokens * ESTIMATE_MARGIN), closely) + preamble;
  return {
    ...call,
    // What has no place in the hub form is not measured.
    likelyInputTokens: prompt.untranslatable ? call.inputTokens : Math.min(likely, withDocuments.inputTokens),
    toolRounds: tools.length > 0 ? terms.hostedTools.mostRounds : 0,
    searchesUnreported: isChat && tools.length > 0,
    useLimits: tools.length > 0 ? listUseLimits(hub, model) : [],
    allowance: (output, maxUses) =>
      addsNothing
        ? 0
        : fullCost(withUseLimit(prompt, maxUses), withDocuments, catalogue, output) - worstCase(call, output),
  };
}
