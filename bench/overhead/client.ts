// Sends one request, and says whether the answer was good.
import { type ClientRequest, request } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { type Answer, eventsOf, messagesWire, type Wire } from '../../test/support/clients.ts';
import { LAST_WORD, type Said } from './script.ts';
import type { Server } from './servers.ts';

const SILENCE_MS = 60_000;

export interface Ask {
  wire: Wire;
  stream: boolean;
  /** In pieces, so that a long history is never copied. */
  body: Buffer[];
  headers?: Record<string, string>;
  expected: Said;
}

export interface Reply {
  status?: number;
  body: Buffer;
  /** Set if the reply did not come to its end. */
  error?: string;
  firstByteMs: number;
  ms: number;
}

/** The request with its headers set, and its body still to be written. */
export function open(server: Server, { wire, stream, body, headers }: Omit<Ask, 'expected'>): ClientRequest {
  const length = body.reduce((sum, piece) => sum + piece.length, 0);
  return request({
    host: '127.0.0.1',
    port: server.port,
    agent: server.agent,
    timeout: SILENCE_MS,
    method: 'POST',
    path: wire.path('auto', stream),
    headers: { 'content-type': 'application/json', 'content-length': length, ...server.headers, ...headers },
  });
}

export function send(server: Server, ask: Omit<Ask, 'expected'>, onFirstByte?: () => void): Promise<Reply> {
  return new Promise((resolve) => {
    const started = performance.now();
    const chunks: Buffer[] = [];
    let status: number | undefined;
    let firstByteMs = Number.NaN;
    const finish = (error?: Error) =>
      resolve({
        ms: performance.now() - started,
        firstByteMs,
        status,
        body: Buffer.concat(chunks),
        error: error?.message,
      });
    const sending = open(server, ask).on('error', finish);
    sending.on('timeout', () => sending.destroy(new Error(`silent for ${SILENCE_MS} ms`)));
    sending.on('response', (response) => {
      status = response.statusCode;
      response.on('error', finish).on('end', finish);
      response.on('data', (chunk) => {
        if (chunks.push(chunk) > 1) return;
        firstByteMs = performance.now() - started;
        onFirstByte?.();
      });
    });
    for (const piece of ask.body) sending.write(piece);
    sending.end();
  });
}

export function readAnswer(wire: Wire, stream: boolean, { status, body }: Reply): Answer {
  const text = body.toString();
  return stream && status === 200 ? wire.readStream(eventsOf(text)) : wire.readBody(JSON.parse(text));
}

export function isExpected({ text, calls, stop }: Answer, { words, call }: Said): boolean {
  const made = calls.map(({ id, name, json }) => ({ id, name, input: JSON.parse(json) }));
  return stop !== undefined && text === words.join('') && isDeepStrictEqual(made, call ? [call] : []);
}

export const describe = ({ status, error, body }: Reply) => error ?? `HTTP ${status}: …${body.subarray(-240)}`;

/** What is wrong with a reply, if anything. Parsing all of it is `thorough`, and too dear for a timed phase. */
export function faultOf(server: Server, ask: Ask, reply: Reply, thorough: boolean): string | undefined {
  const wire = server.translates ? ask.wire : messagesWire;
  const streamEnd = wire === messagesWire ? 'message_stop' : '[DONE]';
  const marks = [LAST_WORD, ask.expected.call?.id, ask.stream && streamEnd];
  const good =
    reply.status === 200 &&
    !reply.error &&
    marks.every((mark) => !mark || reply.body.lastIndexOf(mark) >= 0) &&
    (!thorough || isExpected(readAnswer(wire, ask.stream, reply), ask.expected));
  return good ? undefined : describe(reply);
}
