// Sends a request through undici's dispatcher API. Unlike `undici.request`, it tells when the request starts to go out,
// which billing needs, and keeps the bytes that arrived before an error.
import { buffer } from 'node:stream/consumers';
import type { Dispatcher } from 'undici';
import type { RequestHeaders } from '../../core/hub.ts';
import { CodingError, decodeContent, parseContentEncoding } from '../../lib/codings.ts';
import { isTimeout, malformedResponse } from '../errors.ts';
import { TransportError, watchTransmission } from './transmission.ts';

/** Far above any model's longest answer, even with one event for each token. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
/** Reading from the socket pauses while this much is unread. */
const HIGH_WATER_BYTES = 64 * 1024;
const LINGER_MS = 1000;

export interface UpstreamResponse {
  status: number;
  headers: RequestHeaders;
  /** Each chunk is everything that has arrived since the previous one. */
  body: AsyncIterable<Buffer>;
  /** Discards the rest of the body so that the connection can be reused, and aborts if the body does not end soon. */
  release(): void;
  abort(): void;
}

/** We ask for uncompressed replies, but some gateways compress them anyway. */
async function* decompress(body: AsyncIterable<Buffer>, coding: string | string[]): AsyncIterable<Buffer> {
  try {
    yield* decodeContent(body, parseContentEncoding(coding), MAX_REPLY_BYTES);
  } catch (error) {
    throw error instanceof CodingError ? malformedResponse(error.message) : error;
  }
}

export async function readBodyText({ body }: UpstreamResponse): Promise<string> {
  return new TextDecoder().decode(await buffer(body));
}

/** The promise, and later the body, reject with a TransportError when the connection fails or the signal fires. */
export function dispatchRequest(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  signal: AbortSignal,
  onConnected?: () => void,
): Promise<UpstreamResponse> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) throw new TransportError(new Error('the call was ended'), false);
    const transmission = watchTransmission(request.body);
    let activeController: Dispatcher.DispatchController | undefined;
    let unread: Buffer[] = [];
    let unreadBytes = 0;
    let outcome: { error?: Error } | undefined;
    let lingerTimer: NodeJS.Timeout | undefined;
    let wake = () => {};

    function end(error?: Error): void {
      outcome ??= { error };
      signal.removeEventListener('abort', abort);
      clearTimeout(lingerTimer);
      if (error) reject(error);
      wake();
    }

    function abort(): void {
      if (outcome) return;
      const error = new TransportError(new Error('the call was ended'), transmission.isComplete());
      end(error);
      activeController?.abort(error);
    }

    async function next(): Promise<IteratorResult<Buffer>> {
      if (unread.length === 0 && !outcome) await new Promise<void>((resolve) => (wake = resolve));
      const [first] = unread;
      if (!first && outcome?.error) throw outcome.error;
      if (!first) return { done: true, value: undefined };
      const value = unread.length === 1 ? first : Buffer.concat(unread, unreadBytes);
      unread = [];
      unreadBytes = 0;
      activeController?.resume();
      return { value };
    }

    function release(): void {
      if (outcome) return;
      lingerTimer = setTimeout(abort, LINGER_MS).unref();
      activeController?.resume();
    }

    signal.addEventListener('abort', abort);
    dispatcher.dispatch(request, {
      onRequestStart(controller) {
        activeController = controller;
        onConnected?.();
        if (outcome?.error) controller.abort(outcome.error);
      },
      onResponseStart(_, status, headers) {
        if (status < 200) return;
        const plain = { [Symbol.asyncIterator]: () => ({ next }) };
        const coding = headers['content-encoding'];
        resolve({ status, headers, body: coding ? decompress(plain, coding) : plain, release, abort });
      },
      onResponseData(controller, chunk) {
        if (lingerTimer || chunk.length === 0) return;
        unread.push(chunk);
        unreadBytes += chunk.length;
        if (unreadBytes > HIGH_WATER_BYTES) controller.pause();
        if (unread.length === 1) wake();
      },
      onResponseEnd: () => end(),
      onResponseError(_, error) {
        const stale = !isTimeout(error) && transmission.wasStaleConnection(error);
        end(new TransportError(error, !stale && transmission.isComplete(), stale));
      },
    });
  });
}
