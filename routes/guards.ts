// Access control: cross-origin requests, authentication, and requests that must never be served.
import type { MiddlewareHandler } from 'hono';
import { isLoopback } from '../src/config/listen-address.ts';
import type { Config } from '../src/core/config.ts';
import { getHeader, type RequestHeaders } from '../src/core/hub.ts';
import type { Services } from '../src/gateway/services.ts';
import { RequestError } from '../src/lib/errors.ts';
import { memoizeByText } from '../src/lib/memoize-text.ts';
import { explainSubscriptionLogin } from '../src/transcript/turn.ts';
import { authenticate } from './authenticate.ts';
import type { RouteEnv } from './context.ts';

const isLocalHost = memoizeByText((host) => {
  const url = `http://${host}`;
  return URL.canParse(url) && isLoopback(new URL(url).hostname);
});

/** A web page can reach a loopback port directly, which shows in Origin, or by DNS rebinding, which shows in Host. */
function checkBrowser(server: Config['server'], headers: RequestHeaders): void {
  const { authToken, corsOrigin } = server;
  const host = getHeader(headers, 'host');
  const isBehindReverseProxy = authToken && server.trustProxyTlsTermination;
  if (host && !isLocalHost(host) && isLoopback(server.host) && !isBehindReverseProxy) {
    throw new RequestError(
      403,
      'The Host header is not a loopback name. Use 127.0.0.1, localhost or [::1] in the URL. ' +
        'Behind a reverse proxy, set TIERGATE_PROXY_AUTH_TOKEN and TIERGATE_TRUST_PROXY_TLS_TERMINATION=true.',
    );
  }
  const origin = getHeader(headers, 'origin');
  if (!origin || origin === corsOrigin || corsOrigin === '*') return;
  if (URL.canParse(origin) && new URL(origin).host === host) return;
  // A reverse proxy may rewrite Host, and then only Sec-Fetch-Site shows that the page is ours. A DNS-rebinding page
  // sends the same value, so it is trusted only when a token keeps that page out.
  if (authToken && getHeader(headers, 'sec-fetch-site') === 'same-origin') return;
  const fix = authToken ? 'have it pass on the Host header' : 'set TIERGATE_PROXY_AUTH_TOKEN';
  throw new RequestError(
    403,
    `Requests from other web pages are refused. To allow one, set TIERGATE_CORS_ORIGIN. For the dashboard behind a reverse proxy, ${fix}.`,
  );
}

/** Rejects foreign origins, answers the preflight of an allowed one, and authenticates the caller. */
export function identifyCaller(currentServices: () => Services): MiddlewareHandler<RouteEnv> {
  return async (c, next) => {
    const services = currentServices();
    const { server } = services.config;
    const { incoming, outgoing } = c.env;
    checkBrowser(server, incoming.headers);
    if (server.corsOrigin && incoming.headers.origin) {
      outgoing.setHeader('access-control-allow-origin', server.corsOrigin);
      outgoing.setHeader('access-control-expose-headers', '*');
      if (c.req.method === 'OPTIONS') {
        const allowed = c.req.header('access-control-request-headers') ?? '';
        return c.body(null, 204, {
          'access-control-allow-methods': 'GET, POST',
          'access-control-allow-headers': allowed,
        });
      }
    }
    const caller = await authenticate(services, c);
    if (caller instanceof RequestError) c.set('authError', caller);
    c.set('services', caller instanceof RequestError ? services : caller);
    return next();
  };
}

export function requireAccess({ connections }: Services): MiddlewareHandler<RouteEnv> {
  return (c, next) => {
    const { headers } = c.env.incoming;
    const noRetry = { headers: { 'x-should-retry': 'false' } };
    if (connections.isOwn(headers)) {
      throw new RequestError(
        400,
        "The request came back to tiergate. Set the provider's base URL to the provider.",
        noRetry,
      );
    }
    // A 401 would make agents retry, or ask to log in again.
    const subscription = explainSubscriptionLogin(headers);
    if (subscription) throw new RequestError(402, subscription, { ...noRetry, code: 'subscription_login' });
    const authError = c.get('authError');
    if (authError) throw authError;
    return next();
  };
}
