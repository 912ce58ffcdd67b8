// Sends a request through undici's dispatcher API. Unlike `undici.request`, it tells when the request starts to go out,
// which billing needs, and keeps the bytes that arrived before an error.
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Dispatcher } from 'undici';
import type { RequestHeaders } from '../../core/hub.ts';
import { CodingError, decodeContent, parseContentEncoding } from '../../lib/codings.ts';
import { isTimeout, malformedResponse } from '../errors.ts';
import { type BytesListener, createBodyQueue, type ReadBody } from './body-queue.ts';
import { TransportError, watchTransmission } from './transmission.ts';

/** Far above any model's longest answer, even with one event for each token. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const LINGER_MS = 1000;

export interface UpstreamResponse {
  status: number;
  headers: RequestHeaders;
  read: ReadBody;
  /** Discards the rest of the body so that the connection can be reused, and aborts if the body does not end soon. */
  release(): void;
  abort(): void;
}

/** We ask for uncompressed replies, but some gateways compress them anyway. */
async function readCompressed(read: ReadBody, coding: string | string[], onBytes: BytesListener): Promise<void> {
  const compressed = new PassThrough();
  // The stream is ended and not destroyed, so that what came before a failure is still decoded.
  let failure: unknown;
  read((bytes) => (compressed.write(bytes) ? undefined : once(compressed, 'drain')))
    .catch((error) => (failure = error))
    .finally(() => compressed.end());
  try {
    const decoded = decodeContent(compressed, parseContentEncoding(coding), MAX_REPLY_BYTES);
    for await (const bytes of decoded) await onBytes(bytes);
  } catch (error) {
    throw error instanceof CodingError ? (failure ?? malformedResponse(error.message)) : error;
  }
  if (failure) throw failure;
}

export async function readBodyText({ read }: UpstreamResponse): Promise<string> {
  const pieces: Buffer[] = [];
  await read((bytes) => void pieces.push(bytes));
  return new TextDecoder().decode(Buffer.concat(pieces));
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
    const body = createBodyQueue(() => activeController?.resume());
    let outcome: { error?: Error } | undefined;
    let lingerTimer: NodeJS.Timeout | undefined;

    function end(error?: Error): void {
      outcome ??= { error };
      signal.removeEventListener('abort', abort);
      clearTimeout(lingerTimer);
      if (error) reject(error);
      body.end(error);
    }

    function abort(): void {
      if (outcome) return;
      const error = new TransportError(new Error('the call was ended'), transmission.isComplete());
      end(error);
      activeController?.abort(error);
    }

    function release(): void {
      body.end();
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
        const coding = headers['content-encoding'];
        const read: ReadBody = coding ? (onBytes) => readCompressed(body.read, coding, onBytes) : body.read;
        resolve({ status, headers, read, release, abort });
      },
      onResponseData(controller, chunk) {
        if (!body.push(chunk)) controller.pause();
      },
      onResponseEnd: () => end(),
      onResponseError(_, error) {
        const stale = !isTimeout(error) && transmission.wasStaleConnection(error);
        end(new TransportError(error, !stale && transmission.isComplete(), stale));
      },
    });
  });
}
