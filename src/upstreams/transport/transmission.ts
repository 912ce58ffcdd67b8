// How far a request got before its connection failed, which decides whether the provider can bill it.
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { getErrorMessage } from '../../lib/errors.ts';

/** The reset from a connection that was already closed reaches us within one round trip. */
const ROUND_TRIP_MS = 1_000;
const NO_BYTES = Buffer.alloc(0);

export interface Transmission {
  /** Whether the whole body has left this process. No provider runs a part of a request. */
  isComplete(): boolean;
  /**
   * Whether this error means that a reused connection was closed before the request could be read. A normal close after
   * the whole body was sent does not count, since a server that read the request and then crashed closes the same way.
   */
  wasStaleConnection(error: NodeJS.ErrnoException): boolean;
}

/** The connection failed or was ended, as opposed to an exception in our own code. */
export class TransportError extends Error {
  readonly code?: string;
  readonly mayHaveArrived: boolean;
  /** The connection had been closed while it was idle, so the request can be sent again. */
  readonly stale: boolean;

  constructor(cause: NodeJS.ErrnoException, mayHaveArrived: boolean, stale = false) {
    super(getErrorMessage(cause), { cause });
    this.code = cause.code;
    this.mayHaveArrived = mayHaveArrived;
    this.stale = stale;
  }
}

const onSocketByBody = new WeakMap<object, (socket: Socket) => void>();
const usedSockets = new WeakSet<Socket>();

// undici's handlers report only that a body was queued. This channel gives the socket just before it is written to.
subscribe('undici:client:sendHeaders', (message) => {
  const { request, socket } = message as { request: { body: object }; socket: Socket };
  onSocketByBody.get(request.body)?.(socket);
  usedSockets.add(socket);
});

/** Call it just before the request with this body is dispatched. */
export function watchTransmission(body: unknown): Transmission {
  let complete = false;
  let reuse: { socket: Socket; bytesRead: number; at: number } | undefined;
  if (Buffer.isBuffer(body)) {
    onSocketByBody.set(body, (socket) => {
      if (usedSockets.has(socket)) reuse = { socket, bytesRead: socket.bytesRead, at: performance.now() };
      // Writes finish in order, so an empty one behind the body tells when the body is out.
      queueMicrotask(() => {
        if (socket.writable) socket.write(NO_BYTES, (error) => (complete = !error));
      });
    });
  }
  return {
    isComplete: () => complete,
    wasStaleConnection({ code }) {
      if (!reuse || reuse.socket.bytesRead > reuse.bytesRead) return false;
      return performance.now() - reuse.at < ROUND_TRIP_MS && (!complete || code === 'ECONNRESET' || code === 'EPIPE');
    },
  };
}
