import type { Dispatcher } from 'undici';
import Agent from 'undici/lib/dispatcher/agent.js';
import { isLoopback } from '../../config/listen-address.ts';
import type { Config } from '../../core/config.ts';
import { getHeader, type RequestHeaders } from '../../core/hub.ts';
import { newId } from '../../lib/hash.ts';
import { VERSION } from '../../lib/package.ts';
import { UPSTREAMS } from '../registry.ts';
import type { HttpRequest } from '../upstream.ts';
import { dispatchRequest, type UpstreamResponse } from './response.ts';
import { TransportError } from './transmission.ts';

/** Lists the tiergate servers that a request has passed through. */
const VIA = 'x-tiergate-via';
const OWN_HEADERS = {
  // Compression tends to buffer a stream's events, which delays them.
  'accept-encoding': 'identity',
  'user-agent': `tiergate/${VERSION}`,
};
/** Longer than most pauses between an agent's requests. A shorter keep-alive hint from the server wins. */
const KEEP_ALIVE_MS = 5 * 60_000;

export interface Connections {
  timeoutMs: number;
  /** `onConnected` is called just before the first byte goes out. */
  send(
    request: HttpRequest,
    clientHeaders: RequestHeaders,
    signal: AbortSignal,
    onConnected?: () => void,
  ): Promise<UpstreamResponse>;
  /** Whether an incoming request is one that we sent ourselves. */
  isOwn(headers: RequestHeaders): boolean;
  close(): Promise<void>;
}

/** Names the corporate proxy in a connection error, which would otherwise read as the provider's failure. */
function attributeToProxy(error: unknown): unknown {
  if (!(error instanceof TransportError)) return error;
  const { code, syscall } = error.cause as NodeJS.ErrnoException;
  if (code !== 'UND_ERR_ABORTED' && syscall !== 'connect' && syscall !== 'getaddrinfo') return error;
  return new TransportError(new Error(`${error.message}, with HTTPS_PROXY or HTTP_PROXY set`), error.mayHaveArrived);
}

/** Connections that go direct, or through the corporate proxy where one is set. */
function openPool(corporateProxy: Config['corporateProxy'], options: Agent.Options) {
  const direct = new Agent(options);
  const hasProxy = Boolean(corporateProxy.httpProxy || corporateProxy.httpsProxy);
  // Imported now and not on first use, because an upgrade may delete the files while the server runs.
  const throughProxy = hasProxy
    ? import('undici').then(({ EnvHttpProxyAgent }) => new EnvHttpProxyAgent({ ...options, ...corporateProxy }))
    : undefined;
  return {
    async send(hostname: string, request: Dispatcher.DispatchOptions, signal: AbortSignal, onConnected?: () => void) {
      // A corporate proxy cannot reach our loopback, and would see a key sent there in the clear.
      if (!throughProxy || isLoopback(hostname)) return dispatchRequest(direct, request, signal, onConnected);
      return dispatchRequest(await throughProxy, request, signal, onConnected).catch((error) =>
        Promise.reject(attributeToProxy(error)),
      );
    },
    close: () => Promise.all([direct.destroy(), throughProxy?.then((agent) => agent.destroy())]),
  };
}

/** Opens the connection pools. The timeout applies to silence, not to the whole call. */
export function openConnections({ server, corporateProxy, providers }: Config): Connections {
  // Now and not on first use, for the same reason as in `openPool`. A failure shows again on first use.
  for (const { api, usable } of providers) if (usable) UPSTREAMS[api].preload?.().catch(() => {});
  const timeoutMs = server.upstreamTimeoutMs;
  const self = newId('tiergate');
  const keptAlive = openPool(corporateProxy, { keepAliveTimeout: KEEP_ALIVE_MS });
  // When one idle connection turns out to be closed, the others may be too, so the second try takes a new one.
  const singleUse = openPool(corporateProxy, { pipelining: 0 });
  return {
    timeoutMs,
    async send({ method, url, headers, body }, clientHeaders, signal, onConnected) {
      const via = [getHeader(clientHeaders, VIA), self].filter(Boolean).join(', ');
      const { origin, hostname, pathname, search } = new URL(url);
      const request: Dispatcher.DispatchOptions = {
        origin,
        path: pathname + search,
        method,
        headers: Object.assign({}, headers, OWN_HEADERS, { [VIA]: via }),
        body,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      };
      try {
        return await keptAlive.send(hostname, request, signal, onConnected);
      } catch (error) {
        if (error instanceof TransportError && error.stale) return singleUse.send(hostname, request, signal);
        throw error;
      }
    },
    isOwn: (headers) => getHeader(headers, VIA)?.includes(self) ?? false,
    async close() {
      await Promise.all([keptAlive.close(), singleUse.close()]);
    },
  };
}
