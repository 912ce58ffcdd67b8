// The routes that call a model or count a prompt's tokens.

import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import { getHeader } from '../src/core/hub.ts';
import { chat } from '../src/dialects/chat/dialect.ts';
import type { Dialect } from '../src/dialects/dialect.ts';
import { gemini } from '../src/dialects/gemini/dialect.ts';
import { messages } from '../src/dialects/messages/dialect.ts';
import { responses } from '../src/dialects/responses/dialect.ts';
import { countTokens } from '../src/gateway/count-tokens.ts';
import { serveExchange } from '../src/gateway/pipeline.ts';
import { createResponseWriter } from '../src/gateway/response-writer.ts';
import { RequestError } from '../src/lib/errors.ts';
import type { JsonObject } from '../src/lib/json.ts';
import { startWaiting, stopWaiting } from '../src/monitoring/timeline.ts';
import { readJson } from './body.ts';
import type { RouteEnv } from './context.ts';
import type { HistoryParser } from './history-cache/parser.ts';
import type { InFlight } from './in-flight.ts';

const RESPONSES = ['/v1/responses', '/responses'];
/**
 * The model's name may contain slashes and colons of its own, and some clients escape the last colon. With a pattern for
 * the version too, Hono would use its slower router for every route.
 */
const GEMINI = ['v1beta', 'v1alpha', 'v1'].map(
  (version) => `/${version}/models/:target{.+(?::|%3[Aa])(?:generateContent|streamGenerateContent|countTokens)}`,
);
const GEMINI_ROUTE = '/{version}/models/{model}:{method}';

export function generationRoutes(inFlight: InFlight, parseHistory: HistoryParser): Hono<RouteEnv> {
  function readBody(c: Context<RouteEnv>): Promise<JsonObject> {
    const { config, key } = c.get('services');
    const timeline = c.get('timeline');
    startWaiting(timeline);
    c.env.incoming.once('end', () => stopWaiting(timeline));
    return readJson(c.env.incoming, config.server.maxBodyBytes, (body) => parseHistory(body, key?.name));
  }

  /** The gateway writes to Node's own response, which gives it back-pressure and costs less than a web stream. */
  async function generate(c: Context<RouteEnv>, dialect: Dialect, route = c.req.path): Promise<Response> {
    const { incoming, outgoing: response } = c.env;
    const timeline = c.get('timeline');
    timeline.route = route;
    const body = await readBody(c);
    const { clock, config } = c.get('services');
    const timeouts = { keepAliveMs: clock.keepAliveMs, stallMs: config.server.upstreamTimeoutMs };
    await inFlight.run(response, (signal) =>
      serveExchange(c.get('services'), {
        timeline,
        dialect,
        stage: /^[a-z-]{1,32}$/.exec(getHeader(incoming.headers, 'x-tiergate-stage') ?? '')?.[0],
        headers: incoming.headers,
        body,
        createWriter: (call, extra) => createResponseWriter({ response, dialect, call, extra }, timeouts),
        signal,
      }),
    );
    return RESPONSE_ALREADY_SENT;
  }

  async function count(c: Context<RouteEnv>, dialect: Dialect, field: string): Promise<Response> {
    const services = c.get('services');
    const decoded = await dialect.decode(await readBody(c), { loadStored: services.memory.values });
    const { tokens, estimated } = await countTokens(services, decoded, c.env.incoming.headers, c.get('timeline'));
    return c.json({ [field]: tokens }, 200, { 'x-tiergate-estimated': String(estimated) });
  }

  return new Hono<RouteEnv>()
    .on('POST', ['/v1/chat/completions', '/chat/completions'], (c) => generate(c, chat))
    .post('/v1/messages', (c) => generate(c, messages))
    .post('/v1/messages/count_tokens', (c) => count(c, messages, 'input_tokens'))
    .on('POST', RESPONSES, (c) => generate(c, responses))
    .on('GET', RESPONSES, () => {
      // Only this status makes a client that tried a WebSocket fall back to HTTP at once.
      throw new RequestError(426, 'WebSockets are not supported. Send the request with POST.');
    })
    .on('POST', GEMINI, (c) => {
      const target = c.req.param('target') ?? '';
      const model = target.slice(0, target.lastIndexOf(':'));
      if (target.endsWith(':countTokens')) return count(c, gemini(model), 'totalTokens');
      if (target.endsWith(':generateContent')) return generate(c, gemini(model), GEMINI_ROUTE);
      return generate(c, gemini(model, c.req.query('alt') === 'sse' ? 'events' : 'list'), GEMINI_ROUTE);
    });
}
