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
  /** An empty event. An SSE comment would not do, since some agents' idle timers ignore comments. */
  keepAlive(): string;
  fail(error: RequestError): string;
  /** Whether this error must be sent as a stream event, even if an HTTP status could still be sent. */
  mustStream?(error: RequestError): boolean;
}

/** A decoded request, with the functions that encode its reply in the same dialect. `extra` adds top-level fields. */
export interface ClientRequest extends DecodedRequest {
  streamWriter(extra?: JsonObject): StreamWriter;
  encode(reply: HubReply, extra?: JsonObject): unknown;
  /** The entries to store for later requests. */
  toStore?(reply: HubReply): [key: string, value: unknown][];
}

export interface DecodeContext {
  /** Reads what `toStore` gave. */
  loadStored<T>(keys: string[]): Promise<(T | undefined)[]>;
}

export interface Dialect {
  name: string;
  /** Whether its clients send signed thinking back themselves. */
  carriesThinking: boolean;
  /** Its streams have no form for a part of a tool call. */
  needsWholeCalls?: boolean;
  /** Rejects with a RequestError that names the field for a body of the wrong shape. */
  decode(body: JsonObject, context: DecodeContext): Promise<ClientRequest>;
  /** The status to send when a cap stops a request, if its agents would not stop and show the message on a 402. */
  budgetStopStatus?: number;
  errorBody(error: RequestError): unknown;
}

export function sseFrame(json: string, event?: string): string {
  // JSON that an upstream spread over several data lines has to go back on one.
  const line = json.includes('\n') ? json.replaceAll('\n', ' ') : json;
  return event ? `event: ${event}\ndata: ${line}\n\n` : `data: ${line}\n\n`;
}
