import { loadConfig } from '../config/load.ts';
import { banner } from './banner.ts';
import { listen } from './listen.ts';
import { createLogger } from './logger.ts';
import { type GlobalOptions, print } from './output.ts';

/** The handlers stay: under `npm start` one Ctrl-C arrives twice, and the second must not cut the settling short. */
function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'] as const) process.on(signal, resolve);
  });
}

export async function serve(port: string | undefined, options: GlobalOptions & { host?: string }): Promise<void> {
  const load = () => loadConfig({ env: process.env, file: options.config, host: options.host, port });
  const config = load();
  const log = createLogger(config);
  const stopping = stopSignal();
  const server = await listen(config, log, { load, createLogger });
  await server.publish();
  print(banner(config, server.url));
  log.info({ signal: await stopping }, 'stopping');
  await server.close();
}
