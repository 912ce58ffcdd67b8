// The client's side of a request. Until an attempt is committed the client has seen nothing of it, so another attempt
// can take its place.
import type { ServerResponse } from 'node:http';
import type { RequestError } from '../core/errors.ts';
import { writeJson } from '../core/exact-json.ts';
import type { HubReply } from '../core/hub.ts';
import type { JsonObject } from '../core/json.ts';
import { type Frame, isVisible } from '../core/reply.ts';
import type { Call, Dialect } from '../dialects/dialect.ts';

export interface Delivery {
  /** The reply's headers. They may change until the reply starts. */
  headers: Record<string, string>;
  committed(): boolean;
  /** Forgets what an earlier attempt left unsent. */
  restart(): void;
  /** Returns a promise while the client is not keeping up. */
  push(frames: Frame[]): Promise<void> | undefined;
  /** `body` is the upstream's own, if the client can have it as it is. */
  finish(last: Frame[], reply: HubReply, body?: string): void;
  fail(error: RequestError): void;
}

export interface Recipient {
  response: ServerResponse;
  dialect: Dialect;
  call: Call;
  /** Further top-level fields for the reply. */
  extra?: JsonObject;
}

interface StreamTimes {
  keepAliveMs: number;
  /** A client that reads nothing for this long is disconnected, which ends its attempt and frees its hold. */
  stallMs: number;
}

type Send = (status: number, text: string, headers: Record<string, string>) => void;

function senderTo(response: ServerResponse): Send {
  return (status, text, headers) => {
    const length = Buffer.byteLength(text);
    response.writeHead(status, { 'content-type': 'application/json', ...headers, 'content-length': length }).end(text);
  };
}

function sendErrorBy(send: Send, dialect: Dialect, error: RequestError, headers: Record<string, string>): void {
  const { original } = error.detail;
  const all = { ...headers, ...error.detail.headers };
  if (original) send(original.status, original.text, { ...all, 'content-type': original.contentType });
  else send(error.status, JSON.stringify(dialect.errorBody(error)), all);
}

export function sendError(response: ServerResponse, dialect: Dialect, error: RequestError, headers = {}): void {
  sendErrorBy(senderTo(response), dialect, error, headers);
}

/** A reply that is not streamed commits only at its end. */
export function wholeDelivery({ dialect, call, extra }: Omit<Recipient, 'response'>, send: Send): Delivery {
  const delivery: Delivery = {
    headers: {},
    committed: () => false,
    restart() {},
    push: () => undefined,
    finish: (_last, reply, body) => send(200, body ?? writeJson(call.encode(reply, extra)), delivery.headers),
    fail: (error) => sendErrorBy(send, dialect, error, delivery.headers),
  };
  return delivery;
}

function streamDelivery(
  { response, dialect, call, extra }: Recipient,
  { keepAliveMs, stallMs }: StreamTimes,
): Delivery {
  const writer = call.streamWriter(extra);
  const timer = setTimeout(
    () => (response.writableNeedDrain ? timer.refresh() : write(writer.keepAlive())),
    keepAliveMs,
  );
  response.once('close', () => clearTimeout(timer));
  let unsent: Frame[] = [];
  let committed = false;

  function encode(frames: Frame[]): string {
    let text = '';
    for (const frame of frames) {
      if (frame.data !== undefined && writer.relay) text += writer.relay(frame, frame.data);
      else for (const event of frame.events) text += writer.event(event);
    }
    return text;
  }

  function write(text: string): boolean {
    if (response.destroyed) return true;
    if (!response.headersSent) {
      const stream = { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' };
      response.writeHead(200, { ...delivery.headers, ...stream });
    }
    timer.refresh();
    return response.write(text);
  }

  function end(text: string): void {
    write(text);
    clearTimeout(timer);
    response.end();
  }

  function drained(): Promise<void> {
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

  const delivery: Delivery = {
    headers: {},
    committed: () => committed,
    restart() {
      unsent = [];
    },
    push(frames) {
      committed ||= frames.some((frame) => frame.events.some(isVisible));
      for (const frame of frames) unsent.push(frame);
      const text = committed ? encode(unsent.splice(0)) : '';
      return text === '' || write(text) ? undefined : drained();
    },
    finish: (last) => end(encode([...unsent, ...last])),
    fail(error) {
      if (response.headersSent || writer.carries?.(error)) return end(writer.fail(error));
      clearTimeout(timer);
      sendError(response, dialect, error, delivery.headers);
    },
  };
  return delivery;
}

export function deliveryTo(recipient: Recipient, times: StreamTimes): Delivery {
  return recipient.call.stream
    ? streamDelivery(recipient, times)
    : wholeDelivery(recipient, senderTo(recipient.response));
}
