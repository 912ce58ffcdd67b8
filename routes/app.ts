import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type ErrorHandler, Hono } from 'hono';
import type { App } from '../src/core/public-api.ts';
import type { Dialect } from '../src/dialects/dialect.ts';
import type { LiveServices } from '../src/gateway/reload.ts';
import { sendError } from '../src/gateway/response-writer.ts';
import { RequestError, StoreError, toStackWithoutMessage, UsageError } from '../src/lib/errors.ts';
import { createMetrics } from '../src/monitoring/metrics.ts';
import { detectDialect, type RouteEnv } from './context.ts';
import { dashboardRoutes } from './dashboard.ts';
import { generationRoutes } from './generate.ts';
import { identifyCaller, requireAccess } from './guards.ts';
import { showHealth } from './health.ts';
import { createHistoryParser } from './history-cache/parser.ts';
import { trackInFlight } from './in-flight.ts';
import { monitorRequests, showMetrics } from './metrics.ts';
import { listModels, showModel } from './models.ts';
import { explainNotFound } from './not-found.ts';
import { limitCallers } from './rate-limit.ts';
import { createRejectionRecorder } from './rejections.ts';
import { reportRoutes } from './reports.ts';

function toRequestError(error: Error, { budgetStopStatus }: Dialect): RequestError | undefined {
  if (error instanceof RequestError) {
    return error.status === 402 && budgetStopStatus
      ? new RequestError(budgetStopStatus, error.message, error.detail)
      : error;
  }
  if (error instanceof UsageError) return new RequestError(400, error.message);
  return error instanceof StoreError ? new RequestError(503, error.message) : undefined;
}

function handleErrors(live: LiveServices): ErrorHandler<RouteEnv> {
  const recordRejection = createRejectionRecorder();
  return (thrown, c) => {
    const { log } = live.current();
    const timeline = c.get('timeline');
    const { id } = timeline;
    const known = toRequestError(thrown, detectDialect(c));
    if (known) log.warn({ id, key: c.get('services')?.key?.name, status: known.status }, known.message);
    else log.error({ id, stack: toStackWithoutMessage(thrown) }, 'an internal error in tiergate');
    const error = known ?? new RequestError(500, `tiergate failed on this request. Its log has the cause under ${id}.`);
    timeline.turnedAway = { status: error.status, code: error.detail.code };
    recordRejection(c, thrown instanceof RequestError ? thrown : error);
    const { outgoing } = c.env;
    if (outgoing.headersSent) outgoing.destroy();
    else sendError(outgoing, detectDialect(c), error);
    return RESPONSE_ALREADY_SENT;
  };
}

export function buildApp(live: LiveServices): App {
  const services = live.current();
  const inFlight = trackInFlight();
  const histories = createHistoryParser();
  const metrics = createMetrics(() => live.current().config.catalogue);
  services.cacheKeeper.onRefresh(metrics.count);
  const app = new Hono<RouteEnv>({ strict: false });

  app.use(monitorRequests(services, metrics));
  app.use(identifyCaller(live.current));
  app.on('GET', ['/health', '/v1/health'], showHealth(inFlight, live.status));
  app.route('/', dashboardRoutes());
  app.use(requireAccess(services));
  app.use(limitCallers(services));

  app.route('/', generationRoutes(inFlight, histories.parse));
  app.on('GET', ['/v1/models', '/models'], listModels);
  app.get('/v1/models/:id{.+}', showModel);
  app.route('/tiergate', reportRoutes(live.status));
  app.get('/metrics', showMetrics(metrics, inFlight));

  app.notFound((c) => {
    const error = new RequestError(404, explainNotFound(c.req.method, c.req.path));
    c.get('timeline').turnedAway = { status: 404 };
    // Agents probe many endpoints that only their vendor has, so this is logged at debug level.
    live.current().log.debug({ id: c.get('timeline').id, status: 404 }, error.message);
    return c.json(detectDialect(c).errorBody(error), 404);
  });
  app.onError(handleErrors(live));

  return {
    listener: getRequestListener(app.fetch, { overrideGlobalObjects: false }),
    async close(deadlineMs = live.current().config.server.shutdownMs) {
      await inFlight.drain(deadlineMs);
      histories.close();
      await live.close();
    },
  };
}
