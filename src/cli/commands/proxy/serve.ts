import { loadConfig } from '../../../config/load.ts';
import { listen } from '../../listen.ts';
import { createLogger } from '../../logger.ts';
import { type GlobalOptions, print } from '../../output.ts';
import { formatBanner } from './banner.ts';

/** The handlers stay: under `npm start` one Ctrl-C arrives twice, and the second must not cut the settling short. */
function waitForStopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'] as const) process.on(signal, resolve);
  });
}

export async function serve(
  port: string | undefined,
  options: GlobalOptions & { host?: string; profile?: string; use?: string },
): Promise<void> {
  const { host, profile, use } = options;
  const load = () => loadConfig({ env: process.env, file: options.config, host, port, profile, use });
  const config = load();
  const log = createLogger(config);
  const stopping = waitForStopSignal();
  const server = await listen(config, log, { source: { load, createLogger } });
  await server.publish();
  print(formatBanner(config, server.url));
  log.info({ signal: await stopping }, 'stopping');
  await server.close();
}
