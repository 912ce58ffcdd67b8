// OpenAI's models, after its model guide and Codex's list. Prices are in USD per million tokens.
import type { Json } from '../simulator-types.ts';

export interface SimulatedModel {
  prices: [input: number, output: number, cacheRead: number];
  efforts: string[];
  /** What applies when the request names no effort. */
  defaultEffort: string;
  context: number;
  /** From GPT-5.6 on: cache writes and options, `reasoning.context`, namespaces and `additional_tools`. */
  isCurrent: boolean;
  takesUpdates: boolean;
}

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const ALWAYS_REASONS = {
  efforts: EFFORTS,
  defaultEffort: 'medium',
  context: 1_050_000,
  isCurrent: true,
  takesUpdates: true,
};
const MAY_REASON = { ...ALWAYS_REASONS, efforts: ['none', ...EFFORTS], defaultEffort: 'none' };

export const MODELS: Record<string, SimulatedModel> = {
  'gpt-6.3-astra': { ...ALWAYS_REASONS, prices: [8, 40, 0.4] },
  'gpt-6.2-astra': { ...ALWAYS_REASONS, prices: [8, 40, 0.4] },
  'gpt-6-astra': { ...ALWAYS_REASONS, prices: [10, 50, 1] },
  'gpt-6.2-sol': { ...ALWAYS_REASONS, prices: [2, 10, 0.1] },
  'gpt-6.1-sol': { ...ALWAYS_REASONS, prices: [2, 10, 0.1] },
  'gpt-6.1-terra': { ...MAY_REASON, prices: [1, 5, 0.05] },
  'gpt-6-sol': { ...MAY_REASON, prices: [2, 10, 0.2], takesUpdates: false },
  'gpt-6-luna': { ...MAY_REASON, prices: [0.1, 0.5, 0.01], takesUpdates: false },
  'gpt-5.3-codex': {
    prices: [1.75, 14, 0.175],
    efforts: EFFORTS.slice(0, 4),
    defaultEffort: 'medium',
    context: 400_000,
    isCurrent: false,
    takesUpdates: false,
  },
};

const LONG_PROMPT_TOKENS = 272_000;
const TIER_FACTORS: Record<string, number> = { flex: 0.5, priority: 2, ultrafast: 6 };
export const SEARCH_USD = 0.01;

export function priceUsd(
  usage: Json,
  { prices: [input, output, cacheRead], isCurrent }: SimulatedModel,
  tier: string,
): number {
  const { cached_tokens: read, cache_write_tokens: written } = usage.input_tokens_details;
  const prompt = (usage.input_tokens - read - written) * input + read * cacheRead + written * input * 1.25;
  const isLong = isCurrent && usage.input_tokens > LONG_PROMPT_TOKENS;
  const micro = prompt * (isLong ? 2 : 1) + usage.output_tokens * output * (isLong ? 1.5 : 1);
  return Number(((micro * (TIER_FACTORS[tier] ?? 1)) / 1e6).toFixed(12));
}
