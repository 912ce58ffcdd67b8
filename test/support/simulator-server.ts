import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { ensure, Rejection } from './checks.ts';
import type { Call, Json, Reply, Simulator, SimulatorOptions } from './simulator-types.ts';
import { newId, sum } from './tokens.ts';
import { reframe, type Transmission, transmit } from './wire.ts';

const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** One reply in both forms: a whole body, and stream events. */
export interface Answer {
  whole: Json;
  /** Up to the last delta. */
  events: Json[];
  ending: Json[];
}

/** What differs between the APIs. */
export interface Api {
  /** Throws a Rejection, answers at once (`body`), or says how to turn the next scripted reply into an answer. */
  accept(call: Call): { body: Json } | { answer(reply: Reply): Answer };
  /** Answers a GET, such as for the list of models. Without it, any GET is a 404. */
  get?(call: Call): Json;
  /** Whether the call asks for a stream. By default, `stream` in the body says so. */
  streams?(call: Call): boolean;
  errorBody(status: number, error: Json): Json;
  /** The status of a failure that a stream would have reported as an event. */
  failureStatus(error: Json): number;
  frame(event: Json): string;
  reset(): void;
}

export async function startSimulator(api: Api, options: SimulatorOptions): Promise<Simulator> {
  const queue: Reply[] = [];
  const sockets = new Set<Socket>();
  const firstRespond = options.respond ?? (() => ({}));

  async function decide(call: Call, method: string | undefined, bytes: Buffer): Promise<Transmission> {
    try {
      if (method === 'GET' && api.get) return plain(200, api.get(call));
      ensure(method === 'POST', `Not found: ${method} ${call.path}`, 404);
      call.text = bytes.toString();
      ensure(bytes.length <= MAX_BODY_BYTES, 'Request exceeds the maximum size', 413);
      call.body = parseBody(call.text);
      const accepted = api.accept(call);
      if ('body' in accepted) return plain(200, accepted.body);
      const reply = queue.shift() ?? (await simulator.respond(call.body, call)) ?? {};
      call.reply = reply;
      if (reply.status === undefined && reply.error === undefined && reply.body === undefined) {
        return present(api, accepted.answer(reply), reply, api.streams?.(call) ?? call.body.stream === true);
      }
      const status = reply.status ?? (reply.error ? 500 : 200);
      const error = typeof reply.error === 'string' ? { message: reply.error } : reply.error;
      return plain(status, reply.body ?? api.errorBody(status, { message: `Scripted ${status}`, ...error }));
    } catch (error) {
      const status = error instanceof Rejection ? error.status : 500;
      call.rejection = error instanceof Rejection ? error.message : `The simulator or its script threw ${error}`;
      // A broken script is listed too, or the proxy's fallback would hide it from the test.
      if (status === 400 || status === 500) simulator.rejections.push(call.rejection);
      return plain(status, api.errorBody(status, { message: call.rejection }));
    }
  }

  async function serve(req: IncomingMessage, res: ServerResponse): Promise<void> {
    const gone = new AbortController();
    const call = newCall(req);
    let over = false;
    call.done = new Promise((resolve) => {
      res.once('close', () => {
        call.closedEarly = !over;
        gone.abort();
        resolve();
      });
    });
    try {
      const bytes = Buffer.concat(await req.toArray());
      simulator.calls.push(call);
      const started = performance.now();
      const transmission = await decide(call, req.method, bytes);
      call.busyMs = performance.now() - started;
      call.status = transmission.status;
      await transmit(res, transmission, call, gone.signal);
      over = true;
      if (call.reply?.cut === 'reset') req.socket.resetAndDestroy();
      else res.end();
    } catch (error) {
      if (!req.socket.destroyed) throw error;
    }
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, serve);
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');

  const simulator: Simulator = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls: [],
    rejections: [],
    respond: firstRespond,
    next: (...replies) => void queue.push(...replies),
    billedUsd: () => Number(sum(simulator.calls.map((call) => call.costUsd)).toFixed(12)),
    openConnections: () => sockets.size,
    reset() {
      for (const list of [queue, simulator.calls, simulator.rejections]) list.length = 0;
      simulator.respond = firstRespond;
      api.reset();
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  return simulator;
}

function newCall(req: IncomingMessage): Call {
  return {
    path: req.url ?? '',
    headers: req.headers,
    body: undefined,
    text: '',
    status: 0,
    costUsd: 0,
    busyMs: 0,
    thinkingRead: 0,
    thinkingDropped: 0,
    closedEarly: false,
    bytesWritten: 0,
    done: Promise.resolve(),
  };
}

function parseBody(text: string): Json {
  try {
    // Only an escape can make half of a surrogate pair, and looking at every value is slow.
    if (!text.includes('\\ud') && !text.includes('\\uD')) return JSON.parse(text);
    return JSON.parse(text, (_key, value) => {
      if (typeof value === 'string' && !value.isWellFormed()) throw new Error('no low surrogate in string');
      return value;
    });
  } catch (error) {
    throw new Rejection(`The request body is not valid JSON: ${(error as Error).message}`);
  }
}

function headersFor(contentType: string): Record<string, string> {
  return { 'content-type': contentType, 'request-id': newId('req_') };
}

function plain(status: number, body: Json): Transmission {
  const [type, text] = typeof body === 'string' ? ['text/plain', body] : ['application/json', JSON.stringify(body)];
  return { status, headers: headersFor(type), pieces: [text], contentEnd: 0 };
}

function present(api: Api, answer: Answer, reply: Reply, stream: boolean): Transmission {
  const error = reply.errorEvent && { message: 'Scripted failure', ...reply.errorEvent };
  const failure = error && api.errorBody(500, error);
  if (!stream && !reply.frames) {
    if (failure) return plain(api.failureStatus(error), failure);
    const text = JSON.stringify(answer.whole);
    return { ...plain(200, {}), pieces: [reply.cut ? text.slice(0, text.length / 2) : text] };
  }
  const ending = failure ? [failure] : reply.cut ? [] : answer.ending;
  const frames =
    reply.frames?.map((frame) => (typeof frame === 'string' ? frame : api.frame(frame))) ??
    [...answer.events, ...ending].map(api.frame);
  return {
    status: 200,
    headers: headersFor('text/event-stream; charset=utf-8'),
    pieces: frames.map((frame) => reframe(frame, reply.framing)),
    contentEnd: (reply.frames ?? answer.events).length,
  };
}
