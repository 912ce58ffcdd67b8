import type { IncomingHttpHeaders } from 'node:http';

// biome-ignore lint/suspicious/noExplicitAny: wire data, whose shape the simulators check at run time
export type Json = any;

/** What a simulator is to answer. The fields combine; a reply that gives no content and no failure says "ok". */
export interface Reply {
  /** An array is sent as one delta per item. */
  text?: string | string[];
  calls?: { name: string; input?: Json; id?: string; rawArguments?: string }[];
  /** A half-written last call. */
  partialCall?: { name: string; json: string; id?: string };
  /** Only sent where the request and the model allow thinking. There it is the default, and `false` leaves it out. */
  thinking?: boolean | string;
  /** Anthropic's whole blocks or Responses' items, such as a hosted search, sent before the text. */
  blocks?: Json[];
  stop?: string;
  /** Replaces the usage on the wire. Giving one input figure sets the other input figures to zero. */
  usage?: Json;
  /** Anthropic only: the size of each document by URL or file id, and the uses that the model wants of a server tool. */
  additions?: { documentTokens?: number; uses?: number; resultTokens?: number };
  model?: string;
  refuse?: boolean | { category?: string | null; explanation?: string | null };

  /** An HTTP error: `body` as it is, or else `error` in the API's envelope. */
  status?: number;
  error?: string | Json;
  body?: Json;
  headers?: Record<string, string>;
  /** These two replace the ending, after whatever content is given. */
  errorEvent?: { type?: string; message?: string; code?: string | number };
  cut?: boolean | 'reset';

  /** Waits before the headers. */
  delayMs?: Wait;
  /** Waits `stallMs` (by default for ever) after that many frames, or after the last delta. */
  stallAfter?: number | 'content';
  stallMs?: Wait;
  /** Bytes per write. */
  split?: number;
  framing?: 'crlf' | 'no-space' | 'comments' | 'one-write';
  /** Sent instead of the stream: a string byte for byte, an object as one frame. */
  frames?: (string | Json)[];
  /** OpenAI only: alternate the fragments of parallel calls. */
  interleave?: boolean;
}

export type Wait = number | Promise<unknown>;
export type Respond = (body: Json, call: Call) => Reply | undefined | Promise<Reply | undefined>;

export interface Call {
  /** As requested, with any prefix and query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Json;
  /** The body as it was sent, whose long numbers are not rounded. */
  text: string;
  status: number;
  /** Why the simulator itself turned the request down. */
  rejection?: string;
  reply?: Reply;
  /** What a client would send back: Anthropic's content blocks, or the Chat assistant message. */
  content?: Json;
  usage?: Json;
  /** The price of the scripted reply, even if the client left before its end. */
  costUsd: number;
  /** How long the simulator took to check the request and to write the reply. */
  busyMs: number;
  /** Anthropic and Responses: the effort that governed the reply, whether the request, a message or the default set it. */
  effort?: string;
  thinkingRead: number;
  thinkingDropped: number;
  /** The client hung up before the reply was over. */
  closedEarly: boolean;
  bytesWritten: number;
  done: Promise<void>;
}

export interface SimulatorOptions {
  port?: number;
  /** `null` serves without a key. */
  apiKey?: string | null;
  respond?: Respond;
  /** The cache's clock, in milliseconds. */
  now?: () => number;
  /** Unknown fields to let through. */
  extraFields?: string[];
}

export interface Simulator {
  url: string;
  calls: Call[];
  /** The message of every 400 that was not scripted. */
  rejections: string[];
  /** Answers when the queue is empty. */
  respond: Respond;
  /** Queues replies for the coming valid calls. Token counting takes none. */
  next(...replies: Reply[]): void;
  billedUsd(): number;
  /** Open sockets, idle kept-alive ones included. */
  openConnections(): number;
  /** Forgets calls, queued replies and the cache, and restores the first `respond`. */
  reset(): void;
  close(): Promise<void>;
}
