// An upstream's reply, read straight from the dispatcher: a stream object in between would cost more than the reading.
import { buffer } from 'node:stream/consumers';
import type { Dispatcher } from 'undici';
import type { RequestHeaders } from '../../core/hub.ts';
import { CodingError, decodeContent, parseContentEncoding } from '../../lib/codings.ts';
import { isTimeout, malformedResponse } from '../errors.ts';
import { TransportError, watchTransmission } from './transmission.ts';

/** No model's longest answer comes near this, even with a frame for every token. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
/** With this much unread, the upstream has to wait. */
const HIGH_WATER_BYTES = 64 * 1024;
const LINGER_MS = 1000;

export interface UpstreamResponse {
  status: number;
  headers: RequestHeaders;
  /** Each step gives all that has arrived since the last. */
  body: AsyncIterable<Buffer>;
  /** Discards the rest, which keeps the connection for the next call unless the upstream lingers. */
  release(): void;
  hangUp(): void;
}

/** We ask for plain replies, but some gateways compress all the same. */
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
    let call: Dispatcher.DispatchController | undefined;
    let unread: Buffer[] = [];
    let unreadBytes = 0;
    let ending: { error?: Error } | undefined;
    let lingering: NodeJS.Timeout | undefined;
    let wake = () => {};

    function end(error?: Error): void {
      ending ??= { error };
      signal.removeEventListener('abort', hangUp);
      clearTimeout(lingering);
      if (error) reject(error);
      wake();
    }

    function hangUp(): void {
      if (ending) return;
      const error = new TransportError(new Error('the call was ended'), transmission.isComplete());
      end(error);
      call?.abort(error);
    }

    async function next(): Promise<IteratorResult<Buffer>> {
      if (unread.length === 0 && !ending) await new Promise<void>((resolve) => (wake = resolve));
      const [first] = unread;
      if (!first && ending?.error) throw ending.error;
      if (!first) return { done: true, value: undefined };
      const value = unread.length === 1 ? first : Buffer.concat(unread, unreadBytes);
      unread = [];
      unreadBytes = 0;
      call?.resume();
      return { value };
    }

    function release(): void {
      if (ending) return;
      lingering = setTimeout(hangUp, LINGER_MS).unref();
      call?.resume();
    }

    signal.addEventListener('abort', hangUp);
    dispatcher.dispatch(request, {
      onRequestStart(controller) {
        call = controller;
        onConnected?.();
        if (ending?.error) controller.abort(ending.error);
      },
      onResponseStart(_, status, headers) {
        if (status < 200) return;
        const plain = { [Symbol.asyncIterator]: () => ({ next }) };
        const coding = headers['content-encoding'];
        resolve({ status, headers, body: coding ? decompress(plain, coding) : plain, release, hangUp });
      },
      onResponseData(controller, chunk) {
        if (lingering || chunk.length === 0) return;
        unread.push(chunk);
        unreadBytes += chunk.length;
        if (unreadBytes > HIGH_WATER_BYTES) controller.pause();
        if (unread.length === 1) wake();
      },
      onResponseEnd: () => end(),
      onResponseError(_, error) {
        const stale = !isTimeout(error) && transmission.metClosedConnection(error);
        end(new TransportError(error, !stale && transmission.isComplete(), stale));
      },
    });
  });
}
