import type { Handler, MiddlewareHandler } from 'hono';
import { getHeader } from '../src/core/hub.ts';
import { REQUEST_ID_HEADER } from '../src/gateway/headers.ts';
import type { Services } from '../src/gateway/services.ts';
import { RequestError } from '../src/lib/errors.ts';
import { newOrderedId } from '../src/lib/hash.ts';
import type { Metrics } from '../src/monitoring/metrics.ts';
import { endTimeline, startTimeline } from '../src/monitoring/timeline.ts';
import { sumByTier } from '../src/reports/trend.ts';
import type { RouteEnv } from './context.ts';
import type { InFlight } from './in-flight.ts';

/** Gives each request its id. A model request or a rejected one is counted and traced when it ends. */
export function monitorRequests({ traces }: Services, metrics: Metrics): MiddlewareHandler<RouteEnv> {
  return async (c, next) => {
    const { incoming, outgoing } = c.env;
    const timeline = startTimeline(newOrderedId('req'));
    c.set('timeline', timeline);
    outgoing.setHeader(REQUEST_ID_HEADER, timeline.id);
    await next();
    if (!timeline.record && !timeline.turnedAway) return;
    endTimeline(timeline);
    metrics.count(timeline);
    traces?.add({
      ...timeline,
      http: {
        method: c.req.method,
        status: outgoing.headersSent ? outgoing.statusCode : timeline.turnedAway?.status,
        traceparent: getHeader(incoming.headers, 'traceparent'),
        tracestate: getHeader(incoming.headers, 'tracestate'),
      },
    });
  };
}

async function readSubscriptionUsd({ budget, store, clock }: Services): Promise<Record<string, number>> {
  const { start, end } = (await budget.calendar()).day(clock.now());
  return sumByTier(await store.spendByTier({ since: start, until: end }), 'subscriptionCost');
}

export function showMetrics(metrics: Metrics, inFlight: InFlight): Handler<RouteEnv> {
  return async (c) => {
    const { key, budget, breaker } = c.get('services');
    if (key) {
      const fix = "Use TIERGATE_PROXY_AUTH_TOKEN, or /tiergate/cost for this key's own figures.";
      throw new RequestError(403, `The metrics cover every caller, so a client key may not read them. ${fix}`);
    }
    const budgets = await budget.listStatuses().catch(() => undefined);
    const text = await metrics.exposition({
      budgets,
      subscriptionUsd: budgets && (await readSubscriptionUsd(c.get('services')).catch(() => undefined)),
      inFlight: inFlight.count(),
      openBreakers: breaker.listOpen().length,
    });
    return c.body(text, 200, { 'content-type': metrics.contentType, 'cache-control': 'no-store' });
  };
}
