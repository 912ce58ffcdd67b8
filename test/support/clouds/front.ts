// A cloud is a front for Claude: it checks a request by its own rules, and passes it on to the Anthropic simulator.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { blocksOf, messageBlocks } from '../anthropic/fields.ts';
import { type AnthropicOptions, startAnthropic } from '../anthropic/index.ts';
import { ensure, Rejection } from '../checks.ts';
import type { Json, Simulator } from '../simulator-types.ts';

/** A request as the cloud got it. */
export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  status?: number;
}

/** The same request in the form of Anthropic's own API. */
export interface Passed {
  body: Json;
  betas: string[];
  version: string;
  counting: boolean;
  /** Whether it costs a tenth more, for being kept in one part of the world. */
  regional: boolean;
}

export interface Front {
  /** Throws a Rejection, or answers at once (`reply`). */
  accept(received: Received): Passed | { reply: Json };
  /** The cloud's own form of an error. */
  error(status: number, message: string): { status: number; body: Json; headers?: Record<string, string> };
  /** Set if the cloud puts Claude's errors into its own form too. */
  wrapsErrors?: boolean;
  count?(tokens: number): Json;
  stream?: { contentType: string; frame(event: Json): Buffer };
}

/** Its `calls` are in the form of Anthropic's API, and `received` has them as they came. */
export type CloudSimulator = Simulator & { received: Received[] };

export async function startFront(front: Front, { port, ...options }: AnthropicOptions): Promise<CloudSimulator> {
  const claude = await startAnthropic({ ...options, apiKey: null });
  const { url: claudeUrl, close: closeClaude } = claude;
  const received: Received[] = [];

  function send(res: ServerResponse, { status, body, headers }: ReturnType<Front['error']>): void {
    res.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }

  async function relayEvents(reply: IncomingMessage, res: ServerResponse, split = Infinity): Promise<void> {
    const { contentType, frame } = front.stream;
    res.writeHead(200, { 'content-type': contentType }).flushHeaders();
    let rest = '';
    for await (const chunk of reply.setEncoding('utf8')) {
      const events = (rest + chunk).split('\n\n');
      rest = events.pop();
      const bytes = Buffer.concat(events.map((event) => frame(JSON.parse(/^data: (.*)/m.exec(event)[1]))));
      for (let start = 0; start < bytes.length; start += split) {
        res.write(bytes.subarray(start, start + split));
        await setImmediate();
      }
    }
    res.end();
  }

  async function pass({ body, betas, version, counting, regional }: Passed, res: ServerResponse): Promise<void> {
    const id = String(received.length);
    const headers = { 'anthropic-version': version, 'anthropic-beta': betas.join(), 'x-received': id };
    const sent = request(`${claudeUrl}/v1/messages${counting ? '/count_tokens' : ''}`, { method: 'POST', headers });
    res.once('close', () => res.writableEnded || sent.destroy());
    const [reply] = await once(sent.end(JSON.stringify(body)), 'response');
    const call = claude.calls.findLast((each) => each.headers['x-received'] === id);
    if (regional) call.costUsd *= 1.1;

    const status = reply.statusCode;
    if (front.stream && reply.headers['content-type'].startsWith('text/event-stream')) {
      return relayEvents(reply, res, call.reply?.split);
    }
    if (status >= 400 && front.wrapsErrors && call.reply?.body === undefined) {
      const error = front.error(status, JSON.parse(await text(reply)).error.message);
      return send(res, { ...error, headers: { ...error.headers, ...call.reply?.headers } });
    }
    if (status === 200 && counting && front.count) {
      return send(res, { status, body: front.count(JSON.parse(await text(reply)).input_tokens) });
    }
    res.writeHead(status, reply.headers).flushHeaders();
    for await (const chunk of reply) res.write(chunk);
    res.end();
  }

  async function serve(req: IncomingMessage, res: ServerResponse): Promise<void> {
    try {
      const { method, url: path, headers } = req;
      const entry: Received = { method, path, headers, bytes: Buffer.concat(await req.toArray()) };
      received.push(entry);
      res.once('finish', () => {
        entry.status = res.statusCode;
      });
      const accepted = front.accept(entry);
      await ('reply' in accepted ? send(res, { status: 200, body: accepted.reply }) : pass(accepted, res));
    } catch (error) {
      if (res.headersSent || res.destroyed) return void res.destroy();
      const status = error instanceof Rejection ? error.status : 500;
      if (status === 400 || status === 500) claude.rejections.push(error.message);
      send(res, front.error(status, error.message));
    }
  }

  const server = createServer({ noDelay: true, keepAliveTimeout: 60_000 }, serve);
  await once(server.listen(port ?? 0, '127.0.0.1'), 'listening');
  return Object.assign(claude, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    received,
    async close() {
      server.close().closeAllConnections();
      await closeClaude();
    },
  });
}

export function readBody({ bytes }: Received, maxMegabytes: number): Json {
  ensure(bytes.length <= maxMegabytes * 1024 * 1024, 'Request exceeds the maximum size', 413);
  return JSON.parse(bytes.toString());
}

export function readBetas({ headers }: Received): string[] {
  return headers['anthropic-beta']?.toString().split(/\s*,\s*/) ?? [];
}

/** Rejects the fields, the betas and the hosted tools that a cloud lacks. */
export function checkMissing(body: Json, betas: string[], missing: { fields: string[]; betas: RegExp; tools: RegExp }) {
  for (const field of missing.fields) ensure(body[field] === undefined, `${field}: Extra inputs are not permitted`);
  for (const beta of betas) ensure(!missing.betas.test(beta), `invalid beta flag: ${beta}`);
  for (const { type = '' } of body.tools ?? []) {
    ensure(!missing.tools.test(type), `tools: Input tag '${type}' does not match any expected tag`);
  }
}

/** Bedrock and Vertex take only attachments that are in the request, and images of up to 5 MB. */
export function checkAttachments(body: Json): void {
  for (const { type, source } of [...blocksOf(body.system), ...messageBlocks(body)]) {
    if (type !== 'image' && type !== 'document') continue;
    ensure(!['url', 'file'].includes(source?.type), `${source?.type} sources are not supported`);
    ensure(type !== 'image' || source.data.length <= 5 * 1024 * 1024, 'image exceeds 5 MB maximum');
  }
}
