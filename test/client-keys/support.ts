// Client keys on a running proxy. They are written to its store directly, which spares each test a process.
import supertest from 'supertest';
import { loadConfig } from '../../src/config/load.ts';
import type { ClientKey } from '../../src/core/client-key.ts';
import { createKeySecret, hashKeySecret } from '../../src/core/secret.ts';
import { openStore } from '../../src/store/open.ts';
import type { Proxy as Tiergate } from '../support/proxy.ts';
import type { Json } from '../support/simulator-types.ts';

export const TOKEN = 'the-operators-token';
export const WITH_TOKEN = { TIERGATE_PROXY_AUTH_TOKEN: TOKEN };

export function caller(proxy: Tiergate, secret?: string) {
  const headers: Record<string, string> = secret ? { authorization: `Bearer ${secret}` } : {};
  const request = (path: string) => supertest(proxy.url).get(path).set(headers);
  return { secret, headers, request, get: async (path: string): Promise<Json> => (await request(path)).body };
}

export async function addKey(proxy: Tiergate, name: string, terms: Partial<ClientKey> = {}, env = {}) {
  const secret = createKeySecret();
  const store = await openStore(loadConfig({ env: { TIERGATE_HOME: proxy.home, ...env } }).store);
  await store.changeKey(name, () => ({ name, hash: hashKeySecret(secret), createdAt: Date.now(), ...terms }));
  await store.close();
  return { ...caller(proxy, secret), secret };
}
