import { EFFORTS, type Effort, type Model, type Provider } from '../core/model.ts';
import type { DecodedRequest, Prompt } from '../core/prompt.ts';
import type { Bill } from '../core/record.ts';
import type { StreamFrame } from '../core/reply.ts';
import type { JsonObject } from '../lib/json.ts';
import type { UpstreamError } from './errors.ts';
import { forcesCall } from './shared/tools.ts';

/** What differs from one attempt to the next. */
export interface CallOptions {
  model: Model;
  effort?: Effort;
  /** The output limit to send. */
  maxOutput: number;
  /** Whether the budget lowered that limit. */
  lowered: boolean;
  /** The index of the last message that this model has in its cache. */
  cachedUpTo?: number;
  /** Our estimate of the prompt, for an upstream that does not say. */
  promptTokens: number;
  /** How many of those the model should have in its cache. */
  cachedTokens?: number;
  /** The estimate that is charged if the upstream does not say. It covers what we added, and has a margin. */
  chargedPromptTokens?: number;
  longCache?: boolean;
  /** How many times the upstream may read the prompt again, between the tools that it runs itself. */
  toolRounds?: number;
}

/** A request that is ready to send. */
export interface UpstreamRequest {
  url: string;
  headers: Record<string, string>;
  body: JsonObject;
  /** What was dropped or adapted. */
  notes: string[];
  reader: ReplyReader;
  /** Set when the body holds an output limit that the client did not ask for. */
  ownLimit?: {
    /** Changes `body` if the upstream turned it down for that limit, and says whether to send it again. */
    amend(fault: UpstreamError): boolean;
    /** Call it when the upstream has taken the body. */
    accepted(): void;
  };
}

/**
 * Turns an upstream's reply into frames. It keeps back each tool call until it is known to be whole, and the closing
 * frames until `finish`, so that neither half a call nor a false ending can reach a client.
 */
export interface ReplyReader {
  /** Takes the data of one event, and returns the frames that may go on now. Throws the Fault that it reports. */
  read(data: string): StreamFrame[];
  /** The same for a reply that came as one JSON body. */
  readWhole(body: string): StreamFrame[];
  /** Whether the upstream has sent its terminator. */
  ended(): boolean;
  /** The remaining frames. Throws a Fault if the reply just stopped. */
  finish(): ReplyEnding;
  bill(): Bill;
}

export interface ReplyEnding {
  /** The content that was kept back. */
  content: StreamFrame[];
  closing: StreamFrame[];
  /** The index that one more block would have. */
  nextIndex: number;
  /** A whole body that a client of the same dialect can have as it is. */
  body?: string;
}

export interface Upstream {
  /** The most output that the request can cause, before any budget lowers it. */
  outputLimit(prompt: Prompt, model: Model): number;
  fit(prompt: Prompt, settings: CallOptions): UpstreamRequest;
  /** The request that asks how many tokens a prompt has, where the upstream can be asked. */
  fitTokenCount?(prompt: Prompt, settings: CallOptions): Pick<UpstreamRequest, 'url' | 'headers' | 'body'>;
  /** The request for the provider's list of models. */
  listModels(provider: Provider): Pick<UpstreamRequest, 'url' | 'headers'>;
  /** Lines for the prompt that stand in for parameters which this model cannot be given. */
  standIns(request: DecodedRequest, model: Model): string[];
  /** How long the prompt stays in the cache. */
  cacheMs(prompt: Prompt, model: Model): number;
  /** Refusal categories for which the vendor recommends no fallback. We do not shop around to get past those. */
  finalRefusals: string[];
  /** The reply headers that a client of the same dialect should see. */
  passedHeaders: RegExp;
}

/** Joins a base URL, however it is spelt, to an endpoint. `version` is added where the base has no path. */
export function joinEndpointUrl(baseUrl: string, endpoint: string, version = ''): string {
  const url = new URL(baseUrl);
  const base = url.pathname.split('/').filter(Boolean);
  const wanted = endpoint.split('/').filter(Boolean);
  if (base.length === 0 && version) base.push(version);
  let shared = Math.min(base.length, wanted.length);
  while (shared > 0 && base.slice(-shared).join('/') !== wanted.slice(0, shared).join('/')) shared--;
  url.pathname = [...base, ...wanted.slice(shared)].join('/');
  return url.href;
}

export function forcedToolInstructions({ hub }: DecodedRequest, model: Model): string[] {
  const choice = hub.tool_choice;
  if (model.forcedToolChoice || !choice || !forcesCall(hub)) return [];
  return [`Answer this message by calling ${choice.type === 'any' ? 'one of the tools' : `the tool ${choice.name}`}.`];
}

export const DEFAULT_CACHE_TTL_MS = 5 * 60_000;

/** The model's own level that is nearest to `effort`, the higher of two. */
export function nearestEffort(effort: Effort | undefined, model: Model): Effort | undefined {
  if (!effort) return undefined;
  const distance = (level: Effort) => Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(effort) - 0.1);
  return model.efforts.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** A note for each parameter that translation lost. The names are the client's, so only plain ones are recorded. */
export function droppedNotes(fields: string[]): string[] {
  return fields.slice(0, 20).map((field) => `${/^[\w.]{1,40}$/.test(field) ? field : 'a parameter'} dropped`);
}
