// Limits on each caller, so that a runaway client cannot crowd out the others. Each instance counts for itself.
import type { MiddlewareHandler } from 'hono';
import type { Services } from '../src/gateway/services.ts';
import { RequestError } from '../src/lib/errors.ts';
import type { RouteEnv } from './context.ts';

/** The operator's default limits are higher, since that token may be shared by a whole team or drive a load test. */
const KEY_DEFAULTS = { concurrency: 256, requestsPerMinute: 3_000 };
const OPERATOR_DEFAULTS = { concurrency: 10_000, requestsPerMinute: null };
/** Reports are counted separately, so that an open dashboard does not use up its owner's limits. */
const MIN_REPORT_LIMITS = { concurrency: 32, requestsPerMinute: 300 };
const MINUTE_MS = 60_000;

interface CallerLoad {
  open: number;
  /** A leaky bucket: each request adds its share of a minute, and this is the time at which the bucket is empty. */
  emptyAt: number;
}

function rateLimitError(what: string, setting: string, waitMs: number): RequestError {
  const seconds = Math.ceil(waitMs / 1000);
  return new RequestError(429, `tiergate allows a caller ${what}. Try again in ${seconds} s, or raise ${setting}.`, {
    code: 'rate_limit_exceeded',
    headers: { 'retry-after': String(seconds) },
  });
}

function atLeast(least: number, limit: number | null): number | null {
  return limit === null ? null : Math.max(least, limit);
}

export function limitCallers({ clock }: Services): MiddlewareHandler<RouteEnv> {
  const modelLoads = new Map<string | undefined, CallerLoad>();
  const reportLoads = new Map<string | undefined, CallerLoad>();

  return async (c, next) => {
    const { config, key } = c.get('services');
    const name = key?.name;
    const defaults = name === undefined ? OPERATOR_DEFAULTS : KEY_DEFAULTS;
    let { concurrency = defaults.concurrency, requestsPerMinute = defaults.requestsPerMinute } = config.limits;
    const isReport = c.req.path.startsWith('/tiergate/');
    if (isReport) {
      concurrency = atLeast(MIN_REPORT_LIMITS.concurrency, concurrency);
      requestsPerMinute = atLeast(MIN_REPORT_LIMITS.requestsPerMinute, requestsPerMinute);
    }
    const loads = isReport ? reportLoads : modelLoads;
    const load = loads.get(name) ?? { open: 0, emptyAt: 0 };
    loads.set(name, load);

    if (concurrency !== null && load.open >= concurrency) {
      throw rateLimitError(`${concurrency} requests at once`, 'limits.concurrency', 1000);
    }
    if (requestsPerMinute !== null) {
      const now = clock.monotonic();
      const emptyAt = Math.max(load.emptyAt, now) + MINUTE_MS / requestsPerMinute;
      const waitMs = Math.round(emptyAt - now - MINUTE_MS);
      if (waitMs > 0)
        throw rateLimitError(`${requestsPerMinute} requests a minute`, 'limits.requestsPerMinute', waitMs);
      load.emptyAt = emptyAt;
    }
    load.open += 1;
    try {
      await next();
    } finally {
      load.open -= 1;
    }
  };
}
