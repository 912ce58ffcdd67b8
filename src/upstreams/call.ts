// One call to one upstream: build the request, send it, read the reply. It never throws: the outcome is a value.
import { getHeader, type HubReply, type RequestHeaders, type StopInfo } from '../core/hub.ts';
import { getFormatName } from '../core/model.ts';
import { isNativeFormat, type Prompt } from '../core/prompt.ts';
import { type Bill, NO_USAGE } from '../core/record.ts';
import { collectReply, createEmptyReply, type PartialCall, type StreamFrame, toReplyEvents } from '../core/reply.ts';
import type { OriginalReply } from '../lib/errors.ts';
import { parseJson } from '../lib/exact-json.ts';
import { digest, newId } from '../lib/hash.ts';
import type { JsonObject } from '../lib/json.ts';
import { createKeyRemover } from '../lib/secrets/scrub.ts';
import { type CallHold, createCallHold } from './call-hold.ts';
import {
  httpStatusError,
  InBandError,
  InternalError,
  isKeyRejected,
  malformedResponse,
  networkError,
  UpstreamError,
} from './errors.ts';
import { joinDeltas } from './join-deltas.ts';
import { prepareRequest, renewCredentials } from './prepare.ts';
import { getUpstream } from './registry.ts';
import type { Connections } from './transport/connections.ts';
import { type EncodedBody, joinBody } from './transport/encode-body.ts';
import { MAX_REPLY_BYTES, readBodyText, type UpstreamResponse } from './transport/response.ts';
import { TransportError } from './transport/transmission.ts';
import type { CallOptions, ReplyEnding, UpstreamRequest } from './upstream.ts';
import { createUsageEstimator } from './usage-estimate.ts';
import { createValueLimit, MAX_UNCOUNTED_EVENT_CHARS } from './value-limit.ts';

const RETRY_HEADERS = /^(retry-after|retry-after-ms|x-should-retry)$/;
export const EMPTY_BILL: Bill = { charges: [], estimated: false };

export type CallResult = { bill: Bill; partialCall?: PartialCall } & (
  | { outcome: 'ok' | 'refused'; reply: HubReply; ending: ReplyEnding }
  | { outcome: 'failed'; error: UpstreamError }
  | { outcome: 'aborted' }
);

/** A request as it went out, without its credentials, whose cache a refresh can renew. */
export interface RefreshableRequest {
  headers?: Record<string, string>;
  body: EncodedBody;
  /** Of its cache. */
  lifetimeMs: number;
}

export interface CallListener {
  signal: AbortSignal;
  /** After this long, `frames` gets a tool call as it is written. Without it, `frames` gets only whole calls. */
  callHoldMs?: number;
  /** The request is built. `notes` say what was dropped or adapted for this model. */
  built(notes: string[], streamed: boolean): void;
  /** The request is about to go out. From here on, `bill` gives what it would be charged if it were cut now. */
  connected?(bill: () => Bill, refreshable?: RefreshableRequest): void;
  /** The upstream's headers that this client should see. */
  headers(passed: Record<string, string>): void;
  /** While a returned promise is pending, the upstream is not read. */
  frames(frames: StreamFrame[]): Promise<void> | undefined;
  /** Called when the call starts to wait for the upstream or the client, and when it has work to do again. */
  waiting(isWaiting: boolean): void;
}

/** A call in progress. How far it got decides how a failure is billed and reported. */
interface CallState {
  connections: Connections;
  prompt: Pick<Prompt, 'headers' | 'native' | 'verbatim' | 'clientAuthorization'>;
  options: CallOptions;
  listener: CallListener;
  request: UpstreamRequest;
  collector: ReturnType<typeof collectReply>;
  /** Each throws once it has been given too many JSON values. */
  countEventValues(json: string): void;
  countArgumentValues(json: string): void;
  /** Removes the request's credentials from text that came back. */
  scrub(text: string): string;
  url: string;
  /** Set once the upstream has accepted the request. */
  response?: UpstreamResponse;
  /** What the reader was given last. */
  lastEvents: string[];
  /** In forwarding mode, a whole reply that the client gets as it is even if we cannot read it. */
  unreadReply?: OriginalReply;
}

export async function callUpstream(
  connections: Connections,
  prompt: Prompt,
  options: CallOptions,
  listener: CallListener,
): Promise<CallResult> {
  if (listener.signal.aborted) return { outcome: 'aborted', bill: EMPTY_BILL };
  let request: UpstreamRequest;
  try {
    request = getUpstream(options.model).format.buildRequest(prompt, options);
    const { sessionHeader } = options.model.provider;
    if (sessionHeader && prompt.conversationId) {
      request.headers = { ...request.headers, [sessionHeader]: digest('session', prompt.conversationId) };
    }
    listener.built(request.notes, request.stream);
  } catch (thrown) {
    const error = thrown instanceof UpstreamError ? thrown : new InternalError(thrown);
    return { outcome: 'failed', error, bill: EMPTY_BILL };
  }
  return runCall({ connections, prompt, options, listener, request });
}

/** Sends a request again, in the form that only renews its cache. */
export async function callToRefresh(
  connections: Connections,
  { headers, body }: RefreshableRequest,
  options: CallOptions,
  signal: AbortSignal,
): Promise<CallResult> {
  const sent = { headers, body: parseJson(joinBody(body).toString()) as JsonObject };
  const request = getUpstream(options.model).format.refresh?.buildRequest(sent, options);
  if (!request || signal.aborted) return { outcome: 'aborted', bill: EMPTY_BILL };
  const ignore = () => undefined;
  const listener = { signal, built: ignore, headers: ignore, frames: ignore, waiting: ignore };
  return runCall({ connections, prompt: { headers: {}, verbatim: false }, options, listener, request });
}

function runCall(
  built: Pick<CallState, 'connections' | 'prompt' | 'options' | 'listener' | 'request'>,
): Promise<CallResult> {
  const { options } = built;
  const call: CallState = {
    ...built,
    collector: collectReply(),
    countEventValues: createValueLimit(),
    countArgumentValues: createValueLimit(),
    scrub: (text) => text,
    url: options.model.provider.baseUrl,
    lastEvents: [],
  };
  const estimator = createUsageEstimator(options);
  return send(call)
    .then((response) => readReply(call, response))
    .catch((error) => toFailedResult(call, error))
    .catch((error): CallResult => {
      // The reader cannot even say what was used, so the call is charged as one whose usage never came.
      const charges = [{ usage: estimator.estimate({ usage: NO_USAGE, finished: false }) }];
      return { outcome: 'failed', error: new InternalError(error), bill: { charges, estimated: true } };
    });
}

/**
 * Resolves with a successful response. A request is sent again if it is rejected for our default output limit, or for
 * credentials that may have changed since they were read.
 */
async function send(call: CallState, mayRenew = true): Promise<UpstreamResponse> {
  const { connections, prompt, listener, request } = call;
  const { model } = call.options;
  const { provider } = model;
  const { signal } = listener;
  const httpRequest = await prepareRequest({ kind: 'generate', model, stream: request.stream }, request, {
    provider,
    connections,
    clientAuthorization: prompt.clientAuthorization,
    signal,
  });
  call.url = httpRequest.url;
  call.scrub = createKeyRemover([httpRequest.apiKey, ...httpRequest.secrets]);

  const body = httpRequest.encoded;
  const lifetimeMs = getUpstream(model).format.refresh?.findLifetimeMs(request.body, model);
  const refreshable = body && lifetimeMs ? { headers: request.headers, body, lifetimeMs } : undefined;
  const onConnected = () => listener.connected?.(request.reader.bill, refreshable);
  const sent = connections.send(httpRequest, prompt.headers, signal, onConnected);
  listener.waiting(true);
  const response = await sent;
  const isNative = isNativeFormat(prompt, getFormatName(provider));
  const passed = isNative ? pickHeaders(response.headers, getUpstream(model).format.passedHeaders, call.scrub) : {};
  if (response.status < 300) {
    call.response = response;
    request.defaultLimit?.onAccepted();
    listener.headers(passed);
    return response;
  }

  const text = await readBodyText(response).then(call.scrub, () => '');
  response.abort();
  const headers = { ...passed, ...pickHeaders(response.headers, RETRY_HEADERS, call.scrub) };
  const reply = toOriginalReply(response, text);
  const error = httpStatusError(getUpstream(model).transport.readError?.(reply, model) ?? reply, headers);
  if (request.defaultLimit?.adjust(error)) return send(call, mayRenew);
  const mayBeStale = response.status === 403 || isKeyRejected(error);
  if (mayBeStale && mayRenew && (await renewCredentials(provider, httpRequest))) return send(call, false);
  throw error;
}

async function readReply(call: CallState, response: UpstreamResponse): Promise<CallResult> {
  const { reader } = call.request;
  const hold = createCallHold(reader, call.listener.callHoldMs, (frames) => deliver(call, frames));
  await Promise.race([readBody(call, response, hold), hold.failure]).finally(hold.cancel);
  call.listener.waiting(false);
  const ending = reader.finish();
  collect(call, [...ending.content, ...ending.closing]);
  // A long call is in V8's old generation, and would keep these in memory until the next full collection.
  call.lastEvents = [];
  const { reply } = call.collector;
  const outcome = reply.stop_reason === 'refusal' ? 'refused' : 'ok';
  return { outcome, reply, ending, bill: reader.bill(), partialCall: call.collector.getPartialCall() };
}

/** Reads a stream up to its terminator, or a plain body to its end. */
async function readBody(call: CallState, response: UpstreamResponse, hold: CallHold): Promise<void> {
  const { listener } = call;
  const { reader } = call.request;
  const decoder = await getUpstream(call.options.model).transport.createDecoder();
  let bytes = 0;
  let hasEnded = false;
  const read = response.read((chunk) => {
    if (hasEnded) return undefined;
    listener.waiting(false);
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw malformedResponse('was too large');
    const drained = readEvents(call, decoder.push(chunk));
    const released = hold.onRead();
    listener.waiting(true);
    hasEnded = reader.ended();
    if (hasEnded) response.release();
    return released ?? drained;
  });
  // Nothing after the terminator counts, not even a failure.
  await read.catch((error) => {
    if (!hasEnded) throw error;
  });
  if (hasEnded) return;
  listener.waiting(false);
  const rest = decoder.end();
  const drained = 'body' in rest ? readWholeBody(call, response, rest.body) : readEvents(call, rest.events);
  listener.waiting(true);
  await drained;
}

/** Returns a promise while the client is not keeping up. */
function readEvents(call: CallState, events: string[]): Promise<void> | undefined {
  const { reader } = call.request;
  if (events.length > 0) call.lastEvents = [];
  const frames: StreamFrame[] = [];
  let drained: Promise<void> | undefined;
  try {
    for (const data of events) {
      if (reader.ended()) break;
      if (data.length > MAX_UNCOUNTED_EVENT_CHARS) call.countEventValues(data);
      call.lastEvents.push(data);
      for (const frame of reader.read(data)) frames.push(frame);
    }
  } finally {
    // What came before an error is delivered too, so that the outcome does not depend on how the bytes were split.
    if (frames.length > 0) drained = deliver(call, frames);
  }
  return drained;
}

function readWholeBody(call: CallState, response: UpstreamResponse, body: string): Promise<void> | undefined {
  call.countEventValues(body);
  call.lastEvents = [body];
  if (call.prompt.verbatim) call.unreadReply = toOriginalReply(response, body);
  const frames = call.request.reader.readWhole(body);
  call.unreadReply = undefined;
  return deliver(call, frames);
}

function deliver(call: CallState, frames: StreamFrame[]): Promise<void> | undefined {
  const joined = joinDeltas(frames);
  collect(call, joined);
  return call.listener.frames(joined);
}

function collect({ collector, countArgumentValues }: CallState, frames: StreamFrame[]): void {
  for (const frame of frames) {
    for (const event of frame.events) {
      if (event.type === 'content_block_delta' && event.delta.type === 'input_json_delta') {
        countArgumentValues(event.delta.partial_json);
      }
      collector.add(event);
    }
  }
}

function toFailedResult(call: CallState, thrown: unknown): CallResult {
  call.response?.abort();
  const isStatus = thrown instanceof UpstreamError && !call.response;
  const refusal = isStatus && getUpstream(call.options.model).format.readRefusal?.(toClientError(call, thrown));
  if (refusal) return toRefusedResult(call, refusal);
  const bill = mayBeBilled(call, thrown) ? call.request.reader.bill() : EMPTY_BILL;
  if (thrown instanceof TransportError && call.listener.signal.aborted) return { outcome: 'aborted', bill };
  const error = toClientError(call, classifyError(call, thrown));
  return { outcome: 'failed', error, bill, partialCall: call.collector.getPartialCall() };
}

/** The reply that stands for a refusal which came as an error status. */
function toRefusedResult({ options }: CallState, refusal: StopInfo): CallResult {
  const reply = { ...createEmptyReply(newId('msg'), options.model.id), ...refusal };
  const ending = { content: [], closing: [{ events: toReplyEvents(reply) }], nextIndex: 0 };
  return { outcome: 'refused', reply, ending, bill: EMPTY_BILL };
}

function mayBeBilled({ response, request, collector }: CallState, thrown: unknown): boolean {
  if (!response) return thrown instanceof TransportError && thrown.mayHaveArrived;
  // An error in place of a stream's first event is a rejection, like an error status. An error in place of a whole
  // reply may have come after any amount of output.
  const wasRejected = thrown instanceof InBandError && request.stream && !collector.reply.model;
  return !wasRejected;
}

function classifyError({ connections, options, url, lastEvents }: CallState, thrown: unknown): UpstreamError {
  if (thrown instanceof UpstreamError) return thrown;
  if (thrown instanceof TransportError) return networkError(thrown, new URL(url).host, connections.timeoutMs);
  // Readers trust the shape of their input. If the shape was right, the exception is a bug of ours.
  const isOurBug = lastEvents.every(getUpstream(options.model).format.hasReadableShape);
  return isOurBug ? new InternalError(thrown) : malformedResponse('had an unexpected shape');
}

/** Removes credentials from an error, and keeps the upstream's own body only if the client can use it. */
function toClientError({ prompt, options, scrub, unreadReply }: CallState, error: UpstreamError): UpstreamError {
  if (error instanceof InternalError) return error;
  const { code, original = unreadReply } = error.detail;
  // An agent compacts only if a context overflow has the wording that it knows. If that is missing, send our own error.
  const { compactionTrigger } = getUpstream(options.model).format;
  const hidesOverflow = code === 'context_length_exceeded' && !compactionTrigger.test(original?.text ?? '');
  const isNative = isNativeFormat(prompt, getFormatName(options.model.provider));
  const isRelayed = isNative && (prompt.verbatim || !hidesOverflow);
  return new UpstreamError(error.status, scrub(error.message), error.summary, {
    ...error.detail,
    code: code && scrub(code),
    original: isRelayed && original ? { ...original, text: scrub(original.text) } : undefined,
  });
}

function toOriginalReply({ status, headers }: UpstreamResponse, text: string): OriginalReply {
  return { status, contentType: getHeader(headers, 'content-type') ?? 'application/json', text };
}

function pickHeaders(headers: RequestHeaders, names: RegExp, scrub: (text: string) => string): Record<string, string> {
  const picked = Object.keys(headers).filter((name) => names.test(name));
  return Object.fromEntries(picked.map((name) => [name, scrub(getHeader(headers, name) ?? '')]));
}
