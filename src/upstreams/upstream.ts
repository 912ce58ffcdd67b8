// An upstream is three parts that combine freely: a wire format, a transport and credentials. registry.ts pairs them.
import type { RequestHeaders, StopInfo } from '../core/hub.ts';
import type { Effort, Model, Provider, WireFormatName } from '../core/model.ts';
import type { DecodedRequest, EffortMessages, Prompt } from '../core/prompt.ts';
import type { Bill } from '../core/record.ts';
import type { StreamFrame } from '../core/reply.ts';
import type { OriginalReply } from '../lib/errors.ts';
import type { JsonObject } from '../lib/json.ts';
import type { UpstreamLimits } from '../routing/requirements.ts';
import type { UpstreamError } from './errors.ts';
import type { UpstreamResponse } from './transport/response.ts';

export interface Upstream {
  format: WireFormat;
  transport: Transport;
  credentials: Credentials;
  /** Drops the credentials that it has loaded for a provider which rejects them. Returns whether it had any. */
  forgetCredentials?(provider: Provider): boolean;
  /** Loads the vendor's libraries, which its other parts would otherwise load on first use. */
  preload?(): Promise<unknown>;
}

/** The JSON that an API takes and returns. It knows nothing of URLs, stream framing or keys. */
export interface WireFormat {
  name: WireFormatName;
  /** The headers that every request in this format carries, such as its version. */
  headers: Record<string, string>;
  /** The reply headers that a client of the same dialect should see. */
  passedHeaders: RegExp;
  /** What the format cannot express. Routing asks this before it chooses a model. */
  limits: UpstreamLimits;
  buildRequest(prompt: Prompt, options: CallOptions): UpstreamRequest;
  /** Does the memoized work of `buildRequest` on each message ahead of it, given a few messages of a long history. */
  prepareMessages?(prompt: Prompt, model: Model): void;
  /** Absent if the API cannot count a prompt's tokens. */
  buildTokenCountRequest?(prompt: Prompt, options: CallOptions): UpstreamPayload;
  /** The field of the reply that holds that count. */
  tokenCountField?: string;
  /** The most output that the request can cause, before any budget lowers it. */
  outputLimit(prompt: Prompt, model: Model): number;
  /**
   * The output limit that `buildRequest` sends. Undefined if a retry with a lower limit could not fix a context
   * overflow.
   */
  sentOutputLimit(prompt: Prompt, options: CallOptions): number | undefined;
  /** Lines for the prompt that emulate parameters which this model does not support. */
  emulationInstructions(request: DecodedRequest, model: Model): string[];
  /** Whether the model takes effort messages in this request, at this effort. Absent if the format has none. */
  acceptsEffortMessages?(prompt: Prompt, model: Model, effort: Effort | undefined): boolean;
  /** How long the prompt stays in the provider's cache. */
  cacheTtlMs(prompt: Prompt, model: Model): number;
  /** Absent if the API cannot renew a prompt's cache without answering it. */
  refresh?: {
    /** How long the cache of a body that `buildRequest` made lasts. Undefined if a refresh cannot renew it. */
    findLifetimeMs(body: JsonObject, model: Model): number | undefined;
    /** The request that renews the cache of one that was sent. */
    buildRequest(sent: UpstreamPayload, options: CallOptions): UpstreamRequest;
  };
  /** Whether an event, or a whole reply, has the shape that the reader relies on. */
  hasReadableShape(data: string): boolean;
  /** The words in an error that make this API's agents compact their history. */
  compactionTrigger: RegExp;
  /** The refusal that an error status stands for, in an API that reports some refusals in that way. */
  readRefusal?(error: UpstreamError): StopInfo | undefined;
  /** Refusal categories for which the vendor recommends no fallback, so no other model is tried. */
  finalRefusals: string[];
}

export type ModelOperation =
  { kind: 'generate'; model: Model; stream: boolean } | { kind: 'countTokens'; model: Model };
/** A provider on a cloud is never asked for its list, since it has none. */
export type UpstreamOperation = ModelOperation | { kind: 'listModels' };

/** Where requests go, and how the bytes of a reply divide into events. */
export interface Transport {
  buildUrl(provider: Provider, operation: UpstreamOperation): string;
  /** Moves fields between the headers, the body and the URL. It may be given a body that it has adapted before. */
  adaptPayload?(payload: UpstreamPayload, operation: ModelOperation): UpstreamPayload;
  createDecoder(): EventDecoder | Promise<EventDecoder>;
  /** Puts a reply with an error status into the form that the wire format gives errors. */
  readError?(reply: OriginalReply, model: Model): OriginalReply;
  /** The field that holds a count of tokens, where it is not the wire format's. */
  tokenCountField?: string;
}

/** Splits one reply into the data of its events. */
export interface EventDecoder {
  /** Returns the events that this chunk completes. */
  push(chunk: Buffer): string[];
  /** Returns the last events, or the whole body if it was not a stream. */
  end(): { events: string[] } | { body: string };
}

/** A request as it goes on the wire. */
export interface HttpRequest {
  method: 'GET' | 'POST';
  url: string;
  headers: Record<string, string>;
  body?: Buffer;
}

export interface CredentialContext {
  provider: Provider;
  /** For any request that fetches a credential. */
  connections: {
    send(request: HttpRequest, clientHeaders: RequestHeaders, signal: AbortSignal): Promise<UpstreamResponse>;
  };
  /** The client's own Authorization header, where it may be passed on. */
  clientAuthorization?: string;
  signal?: AbortSignal;
}

/**
 * Returns the headers that authorise a request. It runs for every request, after the body is encoded, so it can sign
 * those bytes or refresh a token. Throw an UpstreamError to tell the client why no credential could be had.
 */
export type Credentials = (
  request: HttpRequest,
  context: CredentialContext,
) => Record<string, string> | Promise<Record<string, string>>;

/** What differs from one attempt to the next. */
export interface CallOptions {
  model: Model;
  /** The effort that governs the reply. Without `effortMessages`, it is sent for the whole request. */
  effort?: Effort;
  effortMessages?: EffortMessages;
  /** The output limit to send. */
  maxOutput: number;
  /** Whether the budget lowered that limit. */
  lowered: boolean;
  /** The index of the last message that this model has in its cache. */
  cachedUpTo?: number;
  /** Our estimate of the prompt, for an upstream that reports no usage. */
  promptTokens: number;
  /** How many of those the model should have in its cache. */
  cachedTokens?: number;
  /** The estimate that is charged if no usage is reported. It covers the text that we added, and has a margin. */
  chargedPromptTokens?: number;
  longCache?: boolean;
  /** How many times the upstream may read the prompt again, between the tools that it runs itself. */
  toolRounds?: number;
}

export interface UpstreamPayload {
  /** Headers for this request alone, such as the client's beta flags. */
  headers?: Record<string, string>;
  body?: JsonObject;
}

/** A request for a completion in a wire format, with the reader for its reply. */
export interface UpstreamRequest extends UpstreamPayload {
  body: JsonObject;
  stream: boolean;
  /** What was dropped or adapted for this model. */
  notes: string[];
  reader: ReplyReader;
  /** Set when the body has an output limit that the client did not ask for. */
  defaultLimit?: {
    /** Changes `body` if the upstream rejected it for that limit, and returns whether to send it again. */
    adjust(error: UpstreamError): boolean;
    /** Call it when the upstream has accepted the body. */
    onAccepted(): void;
  };
}

/**
 * Turns an upstream's reply into frames. It holds each tool call until it is complete or is asked to release it, and
 * the closing frames until `finish`, so that a client never gets a false ending.
 */
export interface ReplyReader {
  /** Takes the data of one event, and returns the frames that can be sent now. Throws if the event is an error. */
  read(data: string): StreamFrame[];
  /** The same for a reply that came as one JSON body. */
  readWhole(body: string): StreamFrame[];
  isHoldingCall(): boolean;
  /**
   * Returns the held frames of a call whose arguments are still partial. Clients run a call as soon as its JSON parses
   * or its block stops, so both stay held until the call is known to be complete. If it never is, they are never sent.
   */
  releasePartialCall(): StreamFrame[];
  /** Whether the upstream has sent its terminator. */
  ended(): boolean;
  /** Returns the remaining frames. Throws an UpstreamError if the reply was cut short. */
  finish(): ReplyEnding;
  bill(): Bill;
}

export interface ReplyEnding {
  /** The content that was still buffered. */
  content: StreamFrame[];
  closing: StreamFrame[];
  /** The index that one more block would have. */
  nextIndex: number;
  /** A whole body that a client of the same dialect can have as it is. */
  body?: string;
}
