// Standard output carries the protocol, so nothing here prints.
import { loadAgentConfig } from '../../../config/agent-config.ts';
import { type HelperOptions, serveRouting } from '../../../routing-helper/serve.ts';
import { createLogger } from '../../logger.ts';
import type { GlobalOptions } from '../../output.ts';

export async function runRoutingHelper(options: GlobalOptions & HelperOptions & { models?: string }): Promise<void> {
  const config = loadAgentConfig({ env: process.env, file: options.config }, options.models?.split(','));
  // On any of these, the steps that are under way are still recorded.
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => stop.abort());
  // The terminal sends this to the agent's children too, and the session may well go on.
  process.on('SIGINT', () => {});
  await serveRouting(config, createLogger({ ...config, logLevel: 'error' }), stop.signal, options);
}
