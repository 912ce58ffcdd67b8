export interface GeminiModel {
  /** USD per million tokens. */
  input: number;
  output: number;
  cached: number;
  maxOutput: number;
  levels: string[];
  defaultLevel: string;
}

const LEVELS = ['LOW', 'MEDIUM', 'HIGH'];
const usual = { maxOutput: 65_536, levels: LEVELS, defaultLevel: 'MEDIUM' };
const deeper = { ...usual, levels: [...LEVELS, 'XHIGH'], defaultLevel: 'HIGH' };

export const CONTEXT = 1_048_576;

export const MODELS: Record<string, GeminiModel> = {
  'gemini-4-carbon': { ...usual, input: 4, output: 20, cached: 0.2, maxOutput: 32_768 },
  'gemini-4-neon': { ...deeper, input: 3, output: 15, cached: 0.15 },
  'gemini-4-hydrogen': { ...deeper, input: 1.5, output: 7.5, cached: 0.075 },
  'gemini-3.8-flash': { ...usual, input: 1.5, output: 7.5, cached: 0.15 },
  'gemini-3.5-flash-lite': {
    ...usual,
    input: 0.3,
    output: 2.5,
    cached: 0.03,
    levels: ['MINIMAL', ...LEVELS],
    defaultLevel: 'MINIMAL',
  },
};

/** Of a reply's `usageMetadata`. Thoughts cost as much as the answer. */
export function priceUsd(usage: Record<string, number>, model: GeminiModel): number {
  const { promptTokenCount = 0, cachedContentTokenCount = 0, candidatesTokenCount = 0, thoughtsTokenCount = 0 } = usage;
  const micro =
    (promptTokenCount - cachedContentTokenCount) * model.input +
    cachedContentTokenCount * model.cached +
    (candidatesTokenCount + thoughtsTokenCount) * model.output;
  return Number((micro / 1e6).toFixed(12));
}
