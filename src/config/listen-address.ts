import { isIPv4, isIPv6 } from 'node:net';
import type { Config } from '../core/config.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';

/** Whether a host name or address (no port; IPv6 with or without brackets) can only mean this machine. */
export function isLoopback(host: string): boolean {
  const name = host.toLowerCase().replace(/^\[(.*)\]$/, '$1');
  if (!/^127\.|:/.test(name)) return name === 'localhost' || name === 'localhost.';
  if (isIPv4(name)) return true;
  if (!isIPv6(name) || name.includes('%')) return false;
  // A URL gives the one short spelling of an address. 7f is 127, in an IPv4 address mapped into IPv6.
  return /^\[::(1|ffff:7f[\da-f]{2}:[\da-f]{1,4})\]$/.test(new URL(`http://[${name}]`).hostname);
}

/** Refuses to serve other machines without a token and the assertion that TLS ends in front of the proxy. */
export function checkExposure(server: Config['server']): void {
  if (isLoopback(server.host)) return;
  const missing = [
    !server.authToken && 'TIERGATE_PROXY_AUTH_TOKEN to a long random secret that clients send as their API key',
    !server.trustProxyTlsTermination && 'TIERGATE_TRUST_PROXY_TLS_TERMINATION=true once TLS ends in front of tiergate',
  ].filter(Boolean);
  if (missing.length === 0) return;
  throw new UsageError(
    `Listening on ${server.host} lets other machines spend your API keys. ` +
      `Set ${missing.join(', and ')}. Or listen on 127.0.0.1.`,
  );
}

export function toListenError(error: unknown, { host, port }: Pick<Config['server'], 'host' | 'port'>): UsageError {
  const causes: Record<string, string> = {
    EADDRINUSE: 'the port is in use. Stop what uses it, or choose another: tiergate serve PORT, or TIERGATE_PORT.',
    EACCES: 'this user may not open the port. Choose one above 1023: tiergate serve PORT, or TIERGATE_PORT.',
  };
  const cause = causes[(error as NodeJS.ErrnoException).code ?? ''];
  const otherwise = `${getErrorMessage(error)}. Set --host or TIERGATE_HOST to an address of this machine.`;
  return new UsageError(`Cannot listen on ${host}:${port}: ${cause ?? otherwise}`);
}

const LOOPBACK_BY_WILDCARD: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** Where this machine reaches the proxy. */
export function toLocalUrl({ host, port }: Config['server']): string {
  const address = LOOPBACK_BY_WILDCARD[host] ?? host;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
