import type { Credentials } from './upstream.ts';

/** Sends the provider's API key. A provider without one gets the client's own credential, if that may be passed on. */
export const apiKeyCredentials: Credentials = (_request, { provider, clientAuthorization }) => {
  const { apiKey, apiKeyHeader } = provider;
  if (apiKey) return { [apiKeyHeader]: apiKeyHeader === 'authorization' ? `Bearer ${apiKey}` : apiKey };
  return clientAuthorization ? { authorization: clientAuthorization } : {};
};
