import type { HubEvent, HubReply } from '../core/hub.ts';
import type { DecodedRequest } from '../core/prompt.ts';
import type { StreamFrame } from '../core/reply.ts';
import type { RequestError } from '../lib/errors.ts';
import type { JsonObject } from '../lib/json.ts';

/** Writes one client's stream. Each function returns the text to send, which may be empty. */
export interface StreamWriter {
  event(event: HubEvent): string;
  /** Passes on a frame from an upstream of the same dialect. */
  relay?(frame: StreamFrame, data: string): string;
  /** A real but empty event: some agents do not count a comment as a sign of life. */
  keepAlive(): string;
  fail(error: RequestError): string;
  /** Whether this error must travel inside a stream, even when it could still be a status. */
  carries?(error: RequestError): boolean;
}

/** A decoded request, with the means to answer it in its own dialect. `extra` holds further top-level fields. */
export interface ClientRequest extends DecodedRequest {
  streamWriter(extra?: JsonObject): StreamWriter;
  encode(reply: HubReply, extra?: JsonObject): unknown;
  /** What the dialect needs kept for later requests, by key. */
  toStore?(reply: HubReply): [key: string, value: unknown][];
}

export interface DecodeContext {
  /** Reads what `toStore` gave. */
  recall<T>(keys: string[]): Promise<(T | undefined)[]>;
}

export interface Dialect {
  name: string;
  /** Whether its clients send signed thinking back themselves. */
  carriesThinking: boolean;
  /** Throws a RequestError that names the field for a body of the wrong shape. */
  decode(body: JsonObject, context: DecodeContext): ClientRequest | Promise<ClientRequest>;
  /** The status at which its agents stop and show the message, where that is not 402. */
  haltStatus?: number;
  errorBody(error: RequestError): unknown;
}

export function sseFrame(json: string, event?: string): string {
  // JSON that an upstream spread over several data lines has to go back on one.
  const line = json.includes('\n') ? json.replaceAll('\n', ' ') : json;
  return event ? `event: ${event}\ndata: ${line}\n\n` : `data: ${line}\n\n`;
}
