// How long providers keep a prompt in their caches.

export const DEFAULT_CACHE_TTL_MS = 5 * 60_000;
/** Only a cache of this lifetime has a write price of its own. */
export const LONG_CACHE_MS = 60 * 60_000;

export function isGpt56OrLater(modelId: string): boolean {
  const [, major = 0, minor = 0] = /^(?:openai\/)?gpt-(\d)(?:\.(\d+))?\b/.exec(modelId) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 6);
}

/** For a request that asks for no particular lifetime. OpenAI keeps a prompt for 30 minutes from GPT-5.6 on. */
export function getDefaultCacheMs(modelId: string): number {
  return isGpt56OrLater(modelId) ? 30 * 60_000 : DEFAULT_CACHE_TTL_MS;
}
