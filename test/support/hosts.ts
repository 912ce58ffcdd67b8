// The proxy in front of two Claude simulators, each with its own key and its own cache.
import { onTestFinished } from 'vitest';
import { FABLE, HAIKU, OPUS, type ProxyOptions, SONNET, startProxy } from './proxy.ts';
import { startAnthropic } from './simulators.ts';

const SECOND_KEY = 'sk-test-second';

export const onSecond = (id: string) => `${id}@second`;

export async function startSecondHost(options: ProxyOptions['anthropic'] = {}) {
  const second = await startAnthropic({ ...options, apiKey: SECOND_KEY });
  onTestFinished(() => second.close());
  const tiers = Object.entries({ fable: FABLE, opus: OPUS, sonnet: SONNET, cheap: HAIKU });
  return {
    second,
    env: { SECOND_KEY },
    settings: {
      providers: { second: { api: 'anthropic', baseUrl: second.url, apiKeyEnv: 'SECOND_KEY' } },
      tiers: Object.fromEntries(tiers.map(([tier, id]) => [tier, [id, onSecond(id)]])),
    },
  };
}

export async function startTwoHosts(options: ProxyOptions = {}) {
  const { second, env, settings } = await startSecondHost(options.anthropic);
  const proxy = await startProxy({
    ...options,
    env: { ...env, ...options.env },
    settings: { ...settings, ...options.settings },
  });
  return { proxy, first: proxy.claude, second };
}
