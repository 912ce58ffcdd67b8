import type { Json } from '../simulator-types.ts';

/** USD per million tokens. */
type Prices = [input: number, output: number, write5m: number, write1h: number, read: number];

export interface Model {
  id: string;
  prices: Prices;
  /** For prompts over 100,000 tokens. */
  longPrices?: Prices;
  fast?: boolean;
  context: number;
  maxOutput: number;
  minCacheable: number;
  thinkingTypes: string[];
  defaultThinking: string;
  /** Whether thinking may be off at efforts above `high`. */
  offAtAnyEffort?: boolean;
  /** Absent where the model has no effort setting. */
  defaultEffort?: string;
  /** Takes an effort inside a system message. */
  perMessageEffort?: boolean;
  /** Takes sampling parameters and a prefill. */
  classic?: boolean;
  forcedTools?: boolean | 'skips-thinking' | 'needs-thinking-off';
  /** Checks that replayed thinking follows the prompt it was made under. Where that varies by account, it does. */
  checksPrefix?: boolean;
  systemRole: boolean;
  /** Every model can read this one's thinking. */
  openThinking?: boolean;
  standardKeywordsOnly?: boolean;
  /** The models that its advisor tool may name. Stated for the default tiers only. */
  advisors?: RegExp;
}

const model = (id: string, prices: Prices, rules: Partial<Model>): Model => ({
  id,
  prices,
  context: 1_000_000,
  maxOutput: 128_000,
  minCacheable: 512,
  thinkingTypes: ['adaptive'],
  defaultThinking: 'adaptive',
  defaultEffort: 'high',
  perMessageEffort: /fable-5-[12]|mythos-5-1|opus-5|sonnet-5-[56]|haiku-5-5/.test(id),
  systemRole: true,
  ...rules,
});

const bound = { checksPrefix: true };
const fiveSix = { ...bound, defaultEffort: 'medium', standardKeywordsOnly: true };
const switchable = { thinkingTypes: ['adaptive', 'disabled'], forcedTools: true };
const older = { ...switchable, offAtAnyEffort: true, openThinking: true, minCacheable: 1024 };
const fourSeven = { ...older, defaultThinking: 'disabled', systemRole: false };
const fourSix = { ...fourSeven, thinkingTypes: ['adaptive', 'enabled', 'disabled'], classic: true };

const MODELS = [
  model('claude-fable-5-2', [8, 40, 10, 16, 0.2], { ...bound, fast: true, advisors: /(fable|mythos)-5-2$/ }),
  model('claude-fable-5-1', [10, 50, 12.5, 20, 0.25], bound),
  model('claude-fable-5', [10, 50, 12.5, 20, 1], { forcedTools: true }),
  model('claude-opus-5-6', [4, 20, 5, 8, 0.2], { ...fiveSix, advisors: /fable|mythos|opus-5/ }),
  model('claude-opus-5-5', [4, 20, 5, 8, 0.2], { ...bound, defaultEffort: 'medium', fast: true }),
  model('claude-opus-5', [5, 25, 6.25, 10, 0.5], { ...switchable, fast: true }),
  model('claude-opus-4-8', [5, 25, 6.25, 10, 0.5], { ...older, defaultThinking: 'disabled' }),
  model('claude-opus-4-7', [5, 25, 6.25, 10, 0.5], { ...fourSeven, minCacheable: 2048 }),
  model('claude-opus-4-6', [5, 25, 6.25, 10, 0.5], { ...fourSix, minCacheable: 4096 }),
  model('claude-sonnet-4-6', [3, 15, 3.75, 6, 0.3], fourSix),
  model('claude-mythos-5-1', [10, 50, 12.5, 20, 0.25], bound),
  model('claude-sonnet-5-6', [2, 10, 2.5, 4, 0.1], { ...fiveSix, advisors: /fable|mythos|opus-5|sonnet-5-6/ }),
  model('claude-sonnet-5-5', [2, 10, 2.5, 4, 0.1], { ...bound, thinkingTypes: ['adaptive', 'between_tools'] }),
  model('claude-sonnet-5', [2, 10, 2.5, 4, 0.2], { ...older, systemRole: false }),
  model('claude-haiku-5-5', [0.1, 0.5, 0.125, 0.2, 0.01], {
    ...bound,
    ...switchable,
    longPrices: [0.5, 2.5, 0.625, 1, 0.05],
    defaultEffort: 'medium',
    forcedTools: 'skips-thinking',
    advisors: /fable|mythos|opus-(5|4-[78])|sonnet-5|haiku-5/,
  }),
  model('claude-haiku-4-5', [1, 5, 1.25, 2, 0.1], {
    context: 200_000,
    maxOutput: 64_000,
    minCacheable: 4096,
    thinkingTypes: ['enabled', 'disabled'],
    defaultThinking: 'disabled',
    defaultEffort: undefined,
    classic: true,
    forcedTools: 'needs-thinking-off',
    systemRole: false,
    openThinking: true,
  }),
];

export function findModel(id: string): Model | undefined {
  return MODELS.find((known) => known.id === (id === 'claude-haiku-4-5-20251001' ? 'claude-haiku-4-5' : id));
}

export const thinkingType = (body: Json, model: Model): string => body.thinking?.type ?? model.defaultThinking;
export const thinkingIsOn = (body: Json, model: Model): boolean =>
  ['adaptive', 'enabled'].includes(thinkingType(body, model));
export const effortOf = (body: Json, model: Model): string => body.output_config?.effort ?? model.defaultEffort;
export const forcesTool = (body: Json): boolean => ['any', 'tool'].includes(body.tool_choice?.type);

export const BILLED_EARLY_REFUSALS = ['bio', 'frontier_llm', 'reasoning_extraction'];

export function priceUsd(usage: Json, model: Model): number {
  const prompt = usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
  const [input, output, write5m, write1h, read] = (prompt > 100_000 && model.longPrices) || model.prices;
  const micro =
    usage.input_tokens * input +
    usage.output_tokens * output +
    usage.cache_creation.ephemeral_5m_input_tokens * write5m +
    usage.cache_creation.ephemeral_1h_input_tokens * write1h +
    usage.cache_read_input_tokens * read;
  const multiplier = (usage.speed === 'fast' ? 2 : 1) * (usage.inference_geo === 'us' ? 1.1 : 1);
  const searches = usage.server_tool_use?.web_search_requests ?? 0;
  return Number(((micro * multiplier) / 1e6 + searches * 0.01).toFixed(12));
}
