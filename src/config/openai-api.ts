// Which of OpenAI's two APIs the provider `openai` speaks.
import { findShippedProvider, splitModelName } from './model-name.ts';
import type { FileSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';

const NAME = 'openai';

/** The provider settings that only Chat has. */
export const CHAT_SETTINGS = ['like', ...Object.keys(shipped.quirks)].filter(
  (key) => key !== 'headers' && key !== 'apiKeyHeader',
);

function isOpenAiAddress(baseUrl: string): boolean {
  return (
    URL.canParse(baseUrl) && /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname) && !/\/chat\b/.test(baseUrl)
  );
}

function hasExtraBody(settings: FileSettings): boolean {
  return Object.entries(settings.models).some(([name, { provider, extraBody }]) => {
    const served = splitModelName(name, settings).provider ?? provider ?? findShippedProvider(name, settings.use);
    return extraBody && matchName(served ?? '', [NAME]);
  });
}

/**
 * It speaks Responses, unless the settings give it quirks, body fields or another server, and name no API. Those were
 * written for Chat, which any server that stands in for OpenAI speaks. `use: openai` always means Responses.
 */
export function isWrittenForChat(name: string, settings: FileSettings): boolean {
  const written = settings.providers[matchName(NAME, Object.keys(settings.providers)) ?? ''] ?? {};
  if (name !== NAME || written.api || settings.use === NAME) return false;
  const hasOtherServer = written.baseUrl !== undefined && !isOpenAiAddress(written.baseUrl);
  return hasOtherServer || CHAT_SETTINGS.some((key) => key in written) || hasExtraBody(settings);
}
