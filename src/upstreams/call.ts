// One call to one upstream, from the first byte sent to an outcome. It never throws: the outcome is a value.
import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { getHeader, type HubReply, type RequestHeaders } from '../core/hub.ts';
import type { UpstreamApi } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { type Bill, NO_USAGE } from '../core/record.ts';
import { collectReply, type StreamFrame } from '../core/reply.ts';
import type { OriginalReply } from '../lib/errors.ts';
import { parseObject } from '../lib/json.ts';
import { createKeyRemover } from '../lib/secrets/scrub.ts';
import { anthropic } from './anthropic/format.ts';
import {
  httpStatusError,
  InBandError,
  InternalError,
  malformedResponse,
  networkError,
  UpstreamError,
} from './errors.ts';
import { openai } from './openai/format.ts';
import { triggersCompaction } from './overflow.ts';
import { hasReadableShape } from './reply-shape.ts';
import type { Connections } from './transport/connections.ts';
import { MAX_REPLY_BYTES, readBodyText, type UpstreamResponse } from './transport/response.ts';
import { TransportError } from './transport/transmission.ts';
import type { CallOptions, ReplyEnding, ReplyReader, Upstream, UpstreamRequest } from './upstream.ts';
import { createUsageEstimator } from './usage-estimate.ts';
import { createValueLimit, MAX_UNCOUNTED_EVENT_CHARS } from './value-limit.ts';

export const UPSTREAMS: Record<UpstreamApi, Upstream> = { anthropic, 'openai-chat': openai };

const RETRY_HEADERS = /^(retry-after|retry-after-ms|x-should-retry)$/;
export const EMPTY_BILL: Bill = { charges: [], estimated: false };

export type CallResult = { bill: Bill } & (
  | { outcome: 'ok' | 'refused'; reply: HubReply; ending: ReplyEnding }
  | { outcome: 'failed'; fault: UpstreamError }
  | { outcome: 'aborted' }
);

export interface CallListener {
  signal: AbortSignal;
  /** `notes` say what was dropped or adapted for this model. */
  fitted(notes: string[], streamed: boolean): void;
  /** The request is about to go out. From here on, `bill` gives what it would be charged if it were cut now. */
  connected?(bill: () => Bill): void;
  /** The upstream's headers that this client should see. */
  headers(passed: Record<string, string>): void;
  /** While a returned promise is pending, the upstream is not read. */
  frames(frames: StreamFrame[]): Promise<void> | undefined;
  /** Told when the call starts to wait for the upstream, and when it has work to do again. */
  waiting(is: boolean): void;
}

export async function callUpstream(
  connections: Connections,
  prompt: Prompt,
  settings: CallOptions,
  listener: CallListener,
): Promise<CallResult> {
  const output = createUsageEstimator(settings);
  try {
    return await buildAndSend(connections, prompt, settings, listener);
  } catch (error) {
    // The reader cannot even say what was used, so the call is charged as one whose usage never came.
    const charges = [{ usage: output.guess({ usage: NO_USAGE, finished: false }) }];
    return { outcome: 'failed', fault: new InternalError(error), bill: { charges, estimated: true } };
  }
}

async function buildAndSend(
  connections: Connections,
  prompt: Prompt,
  settings: CallOptions,
  listener: CallListener,
): Promise<CallResult> {
  const { provider } = settings.model;
  const native = prompt.native === provider.api;
  const scrub = createKeyRemover([provider.apiKey, prompt.clientAuthorization?.replace(/^bearer\s+/i, '')]);
  const collected = collectReply();
  const limitArguments = createValueLimit();
  const collect = (frames: StreamFrame[]) => {
    for (const frame of frames) {
      for (const event of frame.events) {
        if (event.type === 'content_block_delta' && event.delta.type === 'input_json_delta') {
          limitArguments(event.delta.partial_json);
        }
        collected.add(event);
      }
    }
    return frames;
  };
  const failed = (fault: UpstreamError, bill: Bill): CallResult => ({
    outcome: 'failed',
    fault: toClientError(fault, scrub, native && (prompt.verbatim || !hidesOverflow(fault, provider.api))),
    bill,
  });

  if (listener.signal.aborted) return { outcome: 'aborted', bill: EMPTY_BILL };
  let fitted: UpstreamRequest;
  try {
    fitted = UPSTREAMS[provider.api].fit(prompt, settings);
    listener.fitted(fitted.notes, fitted.body.stream === true);
  } catch (error) {
    return failed(error instanceof UpstreamError ? error : new InternalError(error), EMPTY_BILL);
  }
  const { reader } = fitted;
  /** What the reader was given last. */
  const received: string[] = [];
  /** A whole reply, in the one mode where the client gets it as it is even if we cannot read it. */
  let original: OriginalReply | undefined;
  let response: UpstreamResponse | undefined;
  try {
    let passed: Record<string, string>;
    let contentType: string;
    for (;;) {
      const sent = connections.send(fitted, prompt.headers, listener.signal, () => listener.connected?.(reader.bill));
      listener.waiting(true);
      response = await sent;
      passed = native ? pickHeaders(response.headers, UPSTREAMS[provider.api].passedHeaders, scrub) : {};
      contentType = getHeader(response.headers, 'content-type') ?? 'application/json';
      if (response.status < 300) break;
      const text = await readBodyText(response).then(scrub, () => '');
      response.hangUp();
      const headers = { ...passed, ...pickHeaders(response.headers, RETRY_HEADERS, scrub) };
      const fault = httpStatusError({ status: response.status, contentType, text }, headers);
      if (!fitted.ownLimit?.amend(fault)) return failed(fault, EMPTY_BILL);
      response = undefined;
    }
    fitted.ownLimit?.accepted();
    const { status } = response;
    listener.headers(passed);
    const deliver: CallListener['frames'] = (frames) => listener.frames(collect(frames));
    const body = await readStream(response, reader, received, deliver, listener.waiting);
    listener.waiting(false);
    if (body !== undefined) {
      received.push(body);
      if (prompt.verbatim) original = { status, contentType, text: body };
      const frames = reader.readWhole(body);
      original = undefined;
      await deliver(frames);
    }
    const ending = reader.finish();
    collect([...ending.content, ...ending.closing]);
    const { reply } = collected;
    return { outcome: reply.stop_reason === 'refusal' ? 'refused' : 'ok', reply, ending, bill: reader.bill() };
  } catch (error) {
    response?.hangUp();
    const mayHaveRun = response ? response.status < 300 : error instanceof TransportError && error.mayHaveArrived;
    // An error in place of the opening event is an error status by another name. In place of a whole reply, it may
    // have come after any amount of output.
    const turnedDown = error instanceof InBandError && fitted.body.stream === true && !collected.reply.model;
    const bill = mayHaveRun && !turnedDown ? reader.bill() : EMPTY_BILL;
    if (error instanceof TransportError) {
      if (listener.signal.aborted) return { outcome: 'aborted', bill };
      return failed(networkError(error, new URL(fitted.url).host, connections.timeoutMs), bill);
    }
    // Readers trust the shape of what they are given. If that was sound, the exception is our own.
    if (!(error instanceof UpstreamError) && received.every((data) => hasReadableShape(provider.api, data))) {
      return failed(new InternalError(error), bill);
    }
    const fault = error instanceof UpstreamError ? error : malformedResponse('had a shape that we cannot read');
    fault.detail.original = original;
    return failed(fault, bill);
  }
}

/** Some hosts keep a stream alive with a word or a time in place of JSON. */
function isKeepAlive({ event = '', data }: EventSourceMessage): boolean {
  return /^(ping|keep-?alive|heartbeat)$/i.test(event) && !parseObject(data);
}

/**
 * Reads a stream of events to its terminator. A body that is not one, whatever its content type claims, is returned
 * whole instead. `received` is kept to the data of the events that came last.
 */
async function readStream(
  response: UpstreamResponse,
  reader: ReplyReader,
  received: string[],
  deliver: CallListener['frames'],
  waiting: CallListener['waiting'],
): Promise<string | undefined> {
  const decoder = new StringDecoder();
  const events: string[] = [];
  const parser = createParser({ onEvent: (event) => event.data && !isKeepAlive(event) && events.push(event.data) });
  let whole: string | undefined = '';
  let bytes = 0;
  const limitValues = createValueLimit();

  async function feed(decoded: string): Promise<void> {
    const text = whole === '' ? decoded.replace(/^\ufeff/, '') : decoded;
    parser.feed(text);
    if (whole !== undefined) whole = events.length > 0 ? undefined : whole + text;
    if (events.length > 0) received.length = 0;
    const frames: StreamFrame[] = [];
    try {
      for (const data of events.splice(0)) {
        if (reader.ended()) break;
        if (data.length > MAX_UNCOUNTED_EVENT_CHARS) limitValues(data);
        received.push(data);
        for (const frame of reader.read(data)) frames.push(frame);
      }
    } finally {
      // What came before a fault is delivered too, so that the outcome does not depend on how the bytes were split.
      if (frames.length > 0) await deliver(frames);
    }
  }

  for await (const chunk of response.body) {
    waiting(false);
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw malformedResponse('was too large');
    await feed(decoder.write(chunk));
    waiting(true);
    if (!reader.ended()) continue;
    response.release();
    return undefined;
  }
  if (whole !== undefined && !/^\s*(data:|event:|:|$)/.test(whole)) {
    limitValues(whole);
    return whole;
  }
  // A terminator may lack its blank line. Half an event is not passed off as a whole one: it does not parse.
  await feed('\n\n');
  return undefined;
}

/** Whether the upstream's own body reports an overflow in words that would not make the agent compact. */
function hidesOverflow({ detail }: UpstreamError, api: UpstreamApi): boolean {
  return detail.code === 'context_length_exceeded' && !triggersCompaction(detail.original?.text ?? '', api);
}

/** An upstream's own body suits only a client of the same dialect. */
function toClientError(fault: UpstreamError, scrub: (text: string) => string, native: boolean): UpstreamError {
  if (fault instanceof InternalError) return fault;
  const { original, code } = fault.detail;
  const relayed = native && original ? { ...original, text: scrub(original.text) } : undefined;
  return new UpstreamError(fault.status, scrub(fault.message), fault.summary, {
    ...fault.detail,
    code: code && scrub(code),
    original: relayed,
  });
}

function pickHeaders(headers: RequestHeaders, names: RegExp, scrub: (text: string) => string): Record<string, string> {
  const picked = Object.keys(headers).filter((name) => names.test(name));
  return Object.fromEntries(picked.map((name) => [name, scrub(getHeader(headers, name) ?? '')]));
}
