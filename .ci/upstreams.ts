// The upstreams that the checks put behind the proxy. Prices and sums here owe nothing to the proxy's own.
import { findModel, priceUsd } from '../test/support/anthropic/models.ts';
import type { Json, Respond, Simulator } from '../test/support/simulator-types.ts';
import { type OpenAIOptions, startAnthropic, startOpenAI } from '../test/support/simulators.ts';

export type Tier = 'fable' | 'opus' | 'sonnet' | 'cheap';

export interface Metered {
  prompt: number;
  cacheRead: number;
  output: number;
  usd: number;
}

export interface Upstream {
  models: Record<Tier, string>;
  simulate(respond: Respond): Promise<Simulator>;
  /** The settings file and variables that put every tier on the server at `url`. */
  configure(url: string): { settings: Json; env: Record<string, string> };
  /** Reads and prices the usage of one reply. */
  meter(model: string, usage: Json): Metered;
  /** The cache is read in whole steps of this many tokens. */
  cacheStep: number;
  thinks: boolean;
}

/** A script would take the judge's calls for the agent's. A check of the judge replaces this section. */
const routing = { judge: false };

const anthropic: Upstream = {
  models: {
    fable: 'claude-fable-5-2',
    opus: 'claude-opus-5-6',
    sonnet: 'claude-sonnet-5-6',
    cheap: 'claude-haiku-5-5',
  },
  simulate: (respond) => startAnthropic({ respond }),
  configure: (url) => ({
    settings: { routing },
    env: { TIERGATE_ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-test-anthropic' },
  }),
  meter(model, reported) {
    const usage = {
      cache_read_input_tokens: 0,
      cache_creation_input_tokens: 0,
      cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
      ...reported,
    };
    return {
      prompt: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
      cacheRead: usage.cache_read_input_tokens,
      output: usage.output_tokens,
      usd: priceUsd(usage, findModel(model)),
    };
  },
  cacheStep: 1,
  thinks: true,
};

/** USD per million tokens. They all differ, so that a call priced by the wrong model shows. */
const HOST_PRICES = {
  'host-large': { input: 7, output: 29, cacheRead: 0.7 },
  'host-medium': { input: 3, output: 13, cacheRead: 0.3 },
  'host-small': { input: 1.1, output: 5, cacheRead: 0.11 },
  'host-tiny': { input: 0.2, output: 0.9, cacheRead: 0.02 },
};

function compatibleHost(host: OpenAIOptions, provider: Json = {}): Upstream {
  const tiers = { fable: 'host-large', opus: 'host-medium', sonnet: 'host-small', cheap: 'host-tiny' };
  const limits = { context: 400_000, maxOutput: 32_000 };
  const models = Object.entries(HOST_PRICES).map(([id, prices]) => [id, { provider: 'host', prices, ...limits }]);
  return {
    models: tiers,
    simulate: (respond) => startOpenAI({ ...limits, ...host, respond }),
    configure: (url) => ({
      settings: {
        providers: { host: { api: 'openai-chat', baseUrl: `${url}/v1`, apiKeyEnv: 'HOST_KEY', ...provider } },
        models: Object.fromEntries(models),
        tiers,
        routing,
      },
      env: { HOST_KEY: 'sk-test-openai' },
    }),
    meter(model, { prompt_tokens: prompt, completion_tokens: output, prompt_tokens_details: details }) {
      const prices = HOST_PRICES[model];
      const cacheRead = details?.cached_tokens ?? 0;
      const micro = (prompt - cacheRead) * prices.input + cacheRead * prices.cacheRead + output * prices.output;
      return { prompt, cacheRead, output, usd: micro / 1e6 };
    },
    cacheStep: 128,
    thinks: Boolean(host.reasoning),
  };
}

export const UPSTREAMS = {
  anthropic,
  openai: compatibleHost({}),
  'openai-reasoning': compatibleHost({ reasoning: 'reasoning_content' }, { echoReasoning: true }),
};

export type UpstreamName = keyof typeof UPSTREAMS;
