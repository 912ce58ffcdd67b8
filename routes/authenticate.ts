// Identifies the caller: the operator, the holder of a client key, or unknown.

import { hash, timingSafeEqual } from 'node:crypto';
import type { Context } from 'hono';
import { getHeader } from '../src/core/hub.ts';
import { hashKeySecret, looksLikeKey } from '../src/core/secret.ts';
import type { Services } from '../src/gateway/services.ts';
import { getErrorMessage, RequestError } from '../src/lib/errors.ts';
import type { RouteEnv } from './context.ts';

/** Each dialect has its own place for an API key. */
function readCredentials({ env, req }: Context<RouteEnv>): string[] {
  const { headers } = env.incoming;
  const bearer = headers.authorization?.replace(/^bearer +/i, '');
  const offered = [bearer, getHeader(headers, 'x-api-key'), getHeader(headers, 'x-goog-api-key'), req.query('key')];
  return [...new Set(offered)].filter((text) => text !== undefined);
}

function isSameSecret(one: string, other: string): boolean {
  return timingSafeEqual(hash('sha256', one, 'buffer'), hash('sha256', other, 'buffer'));
}

function unauthorisedError(message: string): RequestError {
  return new RequestError(401, message, { headers: { 'x-should-retry': 'false' } });
}

/** Reads the store on every request, so that a revocation applies at once on every instance. */
async function authenticateClientKey(
  services: Services,
  secrets: string[],
  id: string,
): Promise<Services | RequestError> {
  try {
    for (const secret of secrets) {
      // Only hashes are compared, so the time that it takes says nothing about any secret.
      const key = await services.store.keyWithHash(hashKeySecret(secret));
      if (key && key.revokedAt === undefined) return services.scopedTo(key);
    }
    return unauthorisedError(
      'This client key is unknown or revoked. Check that it is whole, or ask the operator for one.',
    );
  } catch (error) {
    // The cause names the store's address, and this caller may be anyone.
    services.log.warn({ id }, `A client key could not be checked. ${getErrorMessage(error)}`);
    const message = "The key cannot be checked, because tiergate's store is unavailable. Try again shortly.";
    return new RequestError(503, message, { code: 'store_unavailable' });
  }
}

/** Returns the services scoped to this caller, or the error that refuses it. */
export async function authenticate(services: Services, c: Context<RouteEnv>): Promise<Services | RequestError> {
  const { authToken } = services.config.server;
  const offered = readCredentials(c);
  if (authToken && offered.some((text) => isSameSecret(text, authToken))) return services;
  const secrets = offered.filter(looksLikeKey);
  if (secrets.length > 0) return authenticateClientKey(services, secrets, c.get('timeline').id);
  if (!authToken) return services;
  return unauthorisedError(
    "The token is missing or wrong. Use a client key, or the proxy's TIERGATE_PROXY_AUTH_TOKEN, as the API key.",
  );
}
