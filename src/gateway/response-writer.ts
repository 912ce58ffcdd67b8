// Writes the reply to the client. An attempt is committed once its first visible content is written. Until then the
// client has seen nothing of it, so another attempt can replace it.
import type { ServerResponse } from 'node:http';
import type { HubReply } from '../core/hub.ts';
import { isVisible, type StreamFrame } from '../core/reply.ts';
import type { ClientRequest, Dialect } from '../dialects/dialect.ts';
import type { RequestError } from '../lib/errors.ts';
import { writeJson } from '../lib/exact-json.ts';
import type { JsonObject } from '../lib/json.ts';

export interface ResponseWriter {
  /** The reply's headers. They may change until the reply starts. */
  headers: Record<string, string>;
  isCommitted(): boolean;
  /** Discards what an earlier attempt left unsent. */
  restart(): void;
  /** Returns a promise while the client is not keeping up. */
  push(frames: StreamFrame[]): Promise<void> | undefined;
  /** `body` is the upstream's own body, if it can be relayed unchanged. */
  finish(last: StreamFrame[], reply: HubReply, body?: string): void;
  fail(error: RequestError): void;
}

export interface ResponseTarget {
  response: ServerResponse;
  dialect: Dialect;
  call: ClientRequest;
  /** Further top-level fields for the reply. */
  extra?: JsonObject;
}

interface StreamTimeouts {
  keepAliveMs: number;
  /** A client that reads nothing for this long is disconnected, which ends its attempt and frees its hold. */
  stallMs: number;
}

type SendResponse = (status: number, text: string, headers: Record<string, string>) => void;

function createSender(response: ServerResponse): SendResponse {
  return (status, text, headers) => {
    const length = Buffer.byteLength(text);
    response.writeHead(status, { 'content-type': 'application/json', ...headers, 'content-length': length }).end(text);
  };
}

function sendErrorWith(
  send: SendResponse,
  dialect: Dialect,
  error: RequestError,
  headers: Record<string, string>,
): void {
  const { original } = error.detail;
  const all = { ...headers, ...error.detail.headers };
  if (original) send(original.status, original.text, { ...all, 'content-type': original.contentType });
  else send(error.status, JSON.stringify(dialect.errorBody(error)), all);
}

export function sendError(response: ServerResponse, dialect: Dialect, error: RequestError, headers = {}): void {
  sendErrorWith(createSender(response), dialect, error, headers);
}

/** A reply that is not streamed commits only at its end. */
export function createBufferedWriter(
  { dialect, call, extra }: Omit<ResponseTarget, 'response'>,
  send: SendResponse,
): ResponseWriter {
  const writer: ResponseWriter = {
    headers: {},
    isCommitted: () => false,
    restart() {},
    push: () => undefined,
    finish: (_last, reply, body) => send(200, body ?? writeJson(call.encode(reply, extra)), writer.headers),
    fail: (error) => sendErrorWith(send, dialect, error, writer.headers),
  };
  return writer;
}

function createStreamingWriter(
  { response, dialect, call, extra }: ResponseTarget,
  { keepAliveMs, stallMs }: StreamTimeouts,
): ResponseWriter {
  const encoder = call.streamWriter(extra);
  const timer = setTimeout(
    () => (response.writableNeedDrain ? timer.refresh() : write(encoder.keepAlive())),
    keepAliveMs,
  );
  response.once('close', () => clearTimeout(timer));
  let unsent: StreamFrame[] = [];
  let committed = false;

  function encode(frames: StreamFrame[]): string {
    let text = '';
    for (const frame of frames) {
      if (frame.data !== undefined && encoder.relay) text += encoder.relay(frame, frame.data);
      else for (const event of frame.events) text += encoder.event(event);
    }
    return text;
  }

  function write(text: string): boolean {
    if (response.destroyed) return true;
    if (!response.headersSent) {
      const stream = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' };
      response.writeHead(200, { ...writer.headers, ...stream });
    }
    timer.refresh();
    return response.write(text);
  }

  function end(text: string): void {
    write(text);
    clearTimeout(timer);
    response.end();
  }

  function waitForDrain(): Promise<void> {
    return new Promise((resolve) => {
      const stalled = setTimeout(() => response.destroy(), stallMs);
      const done = () => {
        clearTimeout(stalled);
        response.off('drain', done).off('close', done);
        resolve();
      };
      response.on('drain', done).on('close', done);
    });
  }

  const writer: ResponseWriter = {
    headers: {},
    isCommitted: () => committed,
    restart() {
      unsent = [];
    },
    push(frames) {
      committed ||= frames.some((frame) => frame.events.some(isVisible));
      for (const frame of frames) unsent.push(frame);
      const text = committed ? encode(unsent.splice(0)) : '';
      return text === '' || write(text) ? undefined : waitForDrain();
    },
    finish: (last) => end(encode([...unsent, ...last])),
    fail(error) {
      if (response.headersSent || encoder.mustStream?.(error)) return end(encoder.fail(error));
      clearTimeout(timer);
      sendError(response, dialect, error, writer.headers);
    },
  };
  return writer;
}

export function createResponseWriter(target: ResponseTarget, timeouts: StreamTimeouts): ResponseWriter {
  return target.call.stream
    ? createStreamingWriter(target, timeouts)
    : createBufferedWriter(target, createSender(target.response));
}
