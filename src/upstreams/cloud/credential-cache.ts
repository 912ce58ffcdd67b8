// Keeps what a cloud's library has opened for a provider. The library renews the credentials before they expire.
import type { Provider } from '../../core/model.ts';
import { isObject } from '../../lib/json.ts';
import { UpstreamError } from '../errors.ts';
import { TransportError } from '../transport/transmission.ts';
import type { CredentialContext } from '../upstream.ts';
import { credentialsError } from './errors.ts';

/** Long enough for a person to approve a password manager's prompt. */
const DEADLINE_MS = 60_000;
const NETWORK_CODE = /^(ECONN\w+|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E\w+UNREACH)$/;

/** The library's own message is left out, since it can quote a key file or a command's output. */
function toUpstreamError(error: unknown, explanation: string): UpstreamError {
  const { code, status } = isObject(error) ? error : ({} as Record<string, unknown>);
  const isDown = typeof status === 'number' && (status === 429 || status >= 500);
  if (!isDown && !NETWORK_CODE.test(String(code))) return credentialsError(explanation);
  const failure = `the service that issues the cloud's credentials failed (${isDown ? status : code})`;
  return new UpstreamError(
    502,
    `Upstream error: ${failure}. Check the network and any HTTPS_PROXY, then try again.`,
    failure,
    {
      code: 'upstream_unreachable',
    },
  );
}

/** The libraries take no signal, and some of their sources have no time limit. */
function withDeadline<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(new TransportError(new Error('the call was ended'), false));
    const timer = setTimeout(reject, DEADLINE_MS, { code: 'ETIMEDOUT' }).unref();
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    });
  });
}

/** After a failure or `forget`, the source is opened again, so a new login needs no restart. */
export function createCredentialCache<T>(
  open: (context: CredentialContext) => () => Promise<T>,
  explainFailure: (provider: Provider) => string,
) {
  const sources = new WeakMap<Provider, () => Promise<T>>();
  return {
    async get(context: CredentialContext): Promise<T> {
      const { provider, signal } = context;
      const source = sources.get(provider) ?? open(context);
      sources.set(provider, source);
      try {
        return await withDeadline(source(), signal);
      } catch (error) {
        if (error instanceof TransportError) throw error;
        sources.delete(provider);
        throw toUpstreamError(error, explainFailure(provider));
      }
    },
    forget: (provider: Provider) => sources.delete(provider),
  };
}
