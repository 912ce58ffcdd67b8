// The Chat Completions wire format, which both a client dialect and an upstream kind speak.

import { isObject, type JsonObject } from '../lib/json.ts';
import type { CacheMarkable, HubUsage } from './hub.ts';
import { isTokenCount } from './reply.ts';

export type ChatPart =
  | ({ type: 'text'; text: string } & CacheMarkable)
  | { type: 'image_url'; image_url: { url: string } }
  | { type: 'file'; file: { filename?: string; file_data?: string } };

/** Gemini puts a call's thought signature here. */
interface SignedCall {
  extra_content?: { google?: { thought_signature?: string } } | null;
}

export interface ChatCall extends SignedCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export interface ChatReasoning {
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_details?: JsonObject[] | null;
}

export interface ChatMessage extends ChatReasoning {
  role: string;
  content?: string | ChatPart[] | null;
  tool_calls?: ChatCall[];
  tool_call_id?: string;
}

export interface ChatRequest {
  messages: ChatMessage[];
  [other: string]: unknown;
}

export interface ChatDelta extends ChatReasoning {
  role?: string;
  content?: string | null;
  refusal?: string | null;
  tool_calls?: (SignedCall & {
    index?: number;
    id?: string;
    type?: string;
    function?: { name?: string; arguments?: string };
  })[];
}

export interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  completion_tokens_details?: { reasoning_tokens?: number } | null;
  prompt_cache_hit_tokens?: number;
  cost?: number | null;
  is_byok?: boolean;
}

/** A frame of a stream, or with `message` in place of `delta`, a whole reply. */
export interface ChatChunk {
  model?: string;
  choices?: { index?: number; delta?: ChatDelta; message?: ChatDelta; finish_reason?: string | null }[];
  usage?: ChatUsage | null;
  service_tier?: unknown;
  error?: unknown;
}

/** Chat's prompt count includes the cached tokens. The hub form counts them separately. */
export function toHubUsage(usage: ChatUsage): HubUsage {
  const count = (value: unknown) => (isTokenCount(value) ? value : 0);
  const read = count(usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens);
  const written = count(usage.prompt_tokens_details?.cache_write_tokens);
  const thinking = count(usage.completion_tokens_details?.reasoning_tokens);
  return {
    input_tokens: Math.max(0, (usage.prompt_tokens ?? 0) - read - written),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: usage.completion_tokens ?? 0,
    ...(thinking ? { output_tokens_details: { thinking_tokens: thinking } } : {}),
  };
}

export function wantsUsageChunk(body: JsonObject): boolean {
  return isObject(body.stream_options) && body.stream_options.include_usage === true;
}
