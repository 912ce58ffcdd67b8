// The proxy under `use: google`, with the Gemini simulator beside the usual two.
import { onTestFinished } from 'vitest';
import { type ProxyOptions, startProxy } from '../proxy.ts';
import { type GeminiOptions, startGemini } from './index.ts';

export const CARBON = 'gemini-4-carbon';
export const NEON = 'gemini-4-neon';
export const HYDROGEN = 'gemini-4-hydrogen';
export const FLASH_LITE = 'gemini-3.5-flash-lite';

/** The simulator, with the settings and variables that put every tier on it. */
export async function startGoogle(options?: GeminiOptions) {
  const gemini = await startGemini(options);
  onTestFinished(gemini.close);
  const settings = { use: 'google', providers: { google: { baseUrl: gemini.url } } };
  return { gemini, settings, env: { GEMINI_API_KEY: 'test-gemini-key' } };
}

export async function startGoogleProxy({ gemini: options, ...given }: ProxyOptions & { gemini?: GeminiOptions } = {}) {
  const { gemini, settings, env } = await startGoogle(options);
  const providers = { ...settings.providers, ...given.settings?.providers };
  const proxy = await startProxy({
    ...given,
    settings: { ...settings, ...given.settings, providers },
    env: { ...env, ...given.env },
  });
  return Object.assign(proxy, { gemini, sent: () => gemini.calls.at(-1)?.body });
}
