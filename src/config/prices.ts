import type { Model, Prices, UpstreamApi } from '../core/model.ts';
import type { ModelSettings, UsdPrices } from './schema.ts';
import { shipped } from './shipped.ts';

type CacheRatios = Omit<Prices, 'input' | 'output'>;

const CLAUDE_RATIOS = { cacheRead: 0.1, cacheWrite5m: 1.25, cacheWrite1h: 2 };
/** Cache prices that are not given, as multiples of the input price. Chat providers differ, so no discount is assumed. */
const CACHE_RATIOS: Record<UpstreamApi, CacheRatios> = {
  'openai-responses': { cacheRead: 1, cacheWrite5m: 1, cacheWrite1h: 1 },
  anthropic: CLAUDE_RATIOS,
  bedrock: CLAUDE_RATIOS,
  vertex: CLAUDE_RATIOS,
  foundry: CLAUDE_RATIOS,
  'openai-chat': { cacheRead: 1, cacheWrite5m: 1, cacheWrite1h: 1 },
  gemini: { cacheRead: 0.1, cacheWrite5m: 1, cacheWrite1h: 1 },
};

function toPrices(usd: UsdPrices, ratios: CacheRatios): Prices {
  const millionths = (amount: number) => Math.round(amount * 1e6);
  const cacheWrite5m = usd.cacheWrite5m ?? usd.input * ratios.cacheWrite5m;
  return {
    input: millionths(usd.input),
    output: millionths(usd.output),
    cacheRead: millionths(usd.cacheRead ?? usd.input * ratios.cacheRead),
    cacheWrite5m: millionths(cacheWrite5m),
    cacheWrite1h: millionths(usd.cacheWrite1h ?? Math.max(cacheWrite5m, usd.input * ratios.cacheWrite1h)),
  };
}

function toCacheRatios({ input, cacheRead, cacheWrite5m, cacheWrite1h }: Prices): CacheRatios {
  return { cacheRead: cacheRead / input, cacheWrite5m: cacheWrite5m / input, cacheWrite1h: cacheWrite1h / input };
}

export function hasInputAndOutput(prices: ModelSettings['prices']): prices is UsdPrices {
  return prices?.input !== undefined && prices.output !== undefined;
}

/** The settings with every price at `percent` of what it was. */
export function scalePrices(settings: ModelSettings, percent: number): ModelSettings {
  if (percent === 100) return settings;
  const scale = <T extends ModelSettings['prices'] & {}>(usd: T) =>
    Object.fromEntries(Object.entries(usd).map(([kind, price]) => [kind, price && (price * percent) / 100])) as T;
  const { prices, longPrompt, fastPrices } = settings;
  return {
    ...settings,
    prices: prices && scale(prices),
    longPrompt: longPrompt && { ...longPrompt, prices: scale(longPrompt.prices) },
    fastPrices: fastPrices && scale(fastPrices),
  };
}

export function resolvePricing(
  { prices: usd, longPrompt, fastPrices }: ModelSettings,
  api: UpstreamApi,
): Pick<Model, 'prices' | 'longPrompt' | 'fastPrices' | 'priceKnown'> {
  const prices = toPrices(hasInputAndOutput(usd) ? usd : shipped.assumedPrices, CACHE_RATIOS[api]);
  // In the other bands, cache prices scale with the input price.
  const ratios = prices.input > 0 ? toCacheRatios(prices) : CACHE_RATIOS[api];
  return {
    prices,
    priceKnown: hasInputAndOutput(usd),
    ...(longPrompt && { longPrompt: { ...longPrompt, prices: toPrices(longPrompt.prices, ratios) } }),
    ...(fastPrices && { fastPrices: toPrices(fastPrices, ratios) }),
  };
}
