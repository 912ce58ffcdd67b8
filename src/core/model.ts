import type { JsonObject } from '../lib/json.ts';
import type { Cloud } from './cloud.ts';

/** From the most capable to the cheapest. */
export const TIERS = ['fable', 'opus', 'sonnet', 'cheap'] as const;
export type Tier = (typeof TIERS)[number];

/** From the lowest to the highest. */
export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export function isTier(name: unknown): name is Tier {
  return TIERS.includes(name as Tier);
}

export function isEffort(name: unknown): name is Effort {
  return EFFORTS.includes(name as Effort);
}

export function minEffort(a: Effort, b: Effort): Effort {
  return EFFORTS.indexOf(a) <= EFFORTS.indexOf(b) ? a : b;
}

export type WireFormatName = 'messages' | 'chat' | 'responses' | 'gemini';

/**
 * Each value of a provider's `api` setting, with the wire format that it speaks. APIs may share a format, so code that
 * depends on a request's or a reply's JSON must ask for the format, and not for the API.
 */
export const API_FORMATS = {
  anthropic: 'messages',
  bedrock: 'messages',
  vertex: 'messages',
  foundry: 'messages',
  'openai-chat': 'chat',
  'openai-responses': 'responses',
  gemini: 'gemini',
} as const satisfies Record<string, WireFormatName>;
export type UpstreamApi = keyof typeof API_FORMATS;
export const UPSTREAM_APIS = Object.keys(API_FORMATS) as UpstreamApi[];

export function getFormatName({ api }: { api: UpstreamApi }): WireFormatName {
  return API_FORMATS[api];
}

/** The ways in which one Chat provider differs from another. */
export interface ChatQuirks {
  maxTokensField: 'max_tokens' | 'max_completion_tokens';
  effortField: 'reasoning_effort' | 'reasoning.effort';
  /** With tools on offer, every assistant message must carry `reasoning_content`. */
  echoReasoning: boolean;
  /** The placeholder for missing reasoning, and for an empty assistant message. */
  blankText: string;
  /** The fields that switch a model's thinking off. */
  thinkingOff: JsonObject;
  /** What the provider rejects unless thinking is off. */
  thinkingForbids: ('tools' | 'forcedToolChoice')[];
  /** The strictest `response_format` that it supports. */
  jsonMode: 'schema' | 'object' | 'none';
  strictTools: boolean;
  /** Whether it takes `cache_control`. */
  cacheMarkers: boolean;
  /** How the ids begin of the models that it caches only when the prompt is marked. */
  markedModels: string[];
  /** Whether it fetches an image by its URL. */
  imageUrls: boolean;
  maxTemperature: number;
  maxStops: number;
  maxTools: number;
  maxToolName: number;
  maxCallId: number;
  /** The context is a setting of the server, which the prompt and the output share. Each model must state it. */
  contextRequired: boolean;
  /** It cuts a prompt that is too long, and does not say so. */
  truncates: boolean;
  /** Fields of the body that it rejects or ignores. */
  dropFields: string[];
  extraBody: JsonObject;
}

/** A file or a shell command that gives a provider's key. `setting` is its path in the settings, for messages. */
export type KeySource = { setting: string } & ({ file: string } | { command: string; cwd: string });

export interface Provider {
  name: string;
  /** The shipped provider that it is, by its name or its address. So a second key is treated as the first is. */
  vendor?: string;
  api: UpstreamApi;
  baseUrl: string;
  /** Sent with every request. */
  headers: Record<string, string>;
  apiKeyHeader: string;
  /** The header by which it keeps a conversation on the host that has its cache. */
  sessionHeader?: string;
  apiKeyEnv?: string;
  /** With a `keySource`, it is filled in only for each request. */
  apiKey?: string;
  keySource?: KeySource;
  /** The shipped provider profile that it follows, if any. */
  like?: string;
  /** False if its key variable is not set, or if it is a shipped provider that the settings do not use. */
  usable: boolean;
  /** Present if its wire format is Chat. */
  quirks?: ChatQuirks;
  /** Present if it is Claude on a cloud. */
  cloud?: Cloud;
}

/** For code that runs only for providers on a cloud. */
export function getCloud({ name, cloud }: Provider): Cloud {
  if (!cloud) throw new TypeError(`${name} is not on a cloud.`);
  return cloud;
}

/** For code that runs only for Chat providers. */
export function getChatQuirks({ provider }: Model): ChatQuirks {
  if (!provider.quirks) throw new TypeError(`${provider.name} is not a Chat provider.`);
  return provider.quirks;
}

/** Whether the context size is a setting of the server, as with a local one, and not a property of the model. */
export function hasServerContext({ quirks }: Provider): boolean {
  return quirks !== undefined && (quirks.contextRequired || quirks.truncates);
}

/** Millionths of a dollar per million tokens, so that every listed price is a whole number. */
export interface Prices {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
}

/** The same prices in US dollars per million tokens, as the settings give them. */
export function toUsdPrices(prices: Prices): Prices {
  return { ...prices, ...Object.fromEntries(Object.entries(prices).map(([kind, price]) => [kind, price / 1e6])) };
}

export interface Model {
  /** Its name in settings, records and messages: `MODEL`, or `MODEL@PROVIDER` away from its usual provider. */
  id: string;
  /** The model itself, which is the same on every provider. */
  baseId: string;
  /** What its provider calls it. */
  sentId: string;
  provider: Provider;
  /** The tier that it is configured for, else the one that its family belongs to. */
  tier?: Tier;
  prices: Prices;
  /** Prices of the whole request once its prompt is longer than `aboveTokens`. */
  longPrompt?: { aboveTokens: number; prices: Prices };
  /** Prices in fast mode; absent where the model has none. */
  fastPrices?: Prices;
  /** False when the prices are assumed, which makes every cost an estimate. */
  priceKnown: boolean;
  context: number;
  maxOutput: number;
  images: boolean;
  documents: boolean;
  tools: boolean;
  /** Empty where the model takes no effort setting. */
  efforts: Effort[];
  /** Whether it takes effort messages, which change the effort and keep the prompt cache. */
  effortMessages?: boolean;
  /** False where a request with no output is not known to renew Claude's prompt cache. */
  refreshes?: boolean;
  /** The effort that applies when none is sent. Only a model that takes effort messages needs it. */
  defaultEffort?: Effort;
  /** The values of `thinking.type` that it accepts. */
  thinking: string[];
  /** The highest effort at which its thinking may be off, where there is such a limit. */
  thinkingOffMaxEffort?: Effort;
  sampling: boolean;
  prefill: boolean;
  forcedToolChoice: boolean;
  /** Whether it takes `role: "system"` inside the messages. */
  systemMessages: boolean;
  /** Chat upstreams: it takes only Moonshot's subset of JSON Schema for a tool. */
  typedSchemas?: boolean;
  /** Chat upstreams: its server compiles each tool's schema into a grammar, as llama.cpp does. */
  grammarSchemas?: boolean;
  /** Responses upstreams: it takes OpenAI's own kinds of tool, such as namespaces and web search. */
  responsesTools?: boolean;
  /** Chat upstreams: these add to the provider's. */
  dropFields?: string[];
  extraBody?: JsonObject;
}

/** Whether a client's or a provider's name for a model means this one. */
export function namesModel(name: string, { id, baseId, sentId }: Model): boolean {
  return name === id || name === baseId || name === sentId;
}

/** Fast mode doubles the price, so it applies only to the model or the tier that the client named. */
export function runsFast(request: { model: string; speed?: unknown }, model: Model): boolean {
  if (request.speed !== 'fast') return false;
  return (
    namesModel(request.model, model) || (request.model.toLowerCase() === model.tier && model.fastPrices !== undefined)
  );
}

/** The prices of a request whose prompt has this many tokens. */
export function getPromptPrices(
  { prices, longPrompt, fastPrices }: Pick<Model, 'prices' | 'longPrompt' | 'fastPrices'>,
  promptTokens: number,
  fast = false,
): Prices {
  if (fast && fastPrices) return fastPrices;
  return longPrompt && promptTokens > longPrompt.aboveTokens ? longPrompt.prices : prices;
}
