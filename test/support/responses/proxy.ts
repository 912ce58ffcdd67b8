// The proxy under `use: openai`, in front of the Responses simulator.
import { onTestFinished } from 'vitest';
import { type ProxyOptions, startProxy } from '../proxy.ts';
import { type ResponsesOptions, startResponses } from './index.ts';

export const ASTRA = 'gpt-6.3-astra';
export const SOL = 'gpt-6.2-sol';
export const TERRA = 'gpt-6.1-terra';
export const LUNA = 'gpt-6-luna';

/** The simulator, with the settings and the variables of a user who has an OpenAI key. */
export async function startOpenAIProvider(options?: ResponsesOptions) {
  const openai = await startResponses(options);
  onTestFinished(() => openai.close());
  const settings = { use: 'openai', providers: { openai: { baseUrl: `${openai.url}/v1` } } };
  return { openai, settings, env: { OPENAI_API_KEY: 'sk-test-openai' } };
}

export async function startResponsesProxy({
  settings: more = {},
  clock,
  ...options
}: ResponsesOptions & Pick<ProxyOptions, 'settings' | 'clock'> = {}) {
  const { openai, settings, env } = await startOpenAIProvider(options);
  const proxy = await startProxy({ settings: { ...settings, ...more }, env, clock });
  return { proxy, openai, sent: () => openai.calls.at(-1).body };
}
