import { isLoopback } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import { VERSION } from '../lib/package.ts';
import type { WarningListeners } from './warnings.ts';

const DEADLINE_MS = 3_000;

/** Posts to budgets.webhook, if that is set. The URL may be a secret, so no error quotes any part of it. */
export function createWebhook({ budgets: { webhook: url }, corporateProxy }: Config): WarningListeners['announce'] {
  if (!url) return undefined;
  // undici is large, so it is loaded only if a webhook is set. It is loaded now, since an upgrade may remove its files.
  const undici = import('undici');
  return async (warning) => {
    const { Agent, EnvHttpProxyAgent, request } = await undici;
    const dispatcher = isLoopback(new URL(url).hostname) ? new Agent() : new EnvHttpProxyAgent(corporateProxy);
    // An abort signal would not interrupt a connection that is still being made, so the dispatcher is destroyed.
    const late = new Error('late');
    const deadline = setTimeout(() => dispatcher.destroy(late), DEADLINE_MS);
    const problem = await request(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': `tiergate/${VERSION}` },
      body: JSON.stringify(warning),
      dispatcher,
    }).then(
      ({ statusCode, body }) => {
        body.on('error', () => {});
        return statusCode < 300 ? undefined : `it answered ${statusCode}`;
      },
      (error: NodeJS.ErrnoException) =>
        error === late ? `no answer within ${DEADLINE_MS / 1000} s` : (error.code ?? error.name),
    );
    clearTimeout(deadline);
    await dispatcher.destroy();
    if (problem) throw new Error(`The warning did not reach the webhook (${problem}). Check budgets.webhook.`);
  };
}
