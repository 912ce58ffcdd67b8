import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { MeteredSpend } from '../src/budget/meter.ts';
import { checkExposure, toListenError } from '../src/config/listen-address.ts';
import type { Config } from '../src/core/config.ts';
import { followSettings, type LiveServices, type SettingsSource } from '../src/gateway/reload.ts';
import { openServices, type ServiceOptions } from '../src/gateway/services.ts';
import { getErrorMessage } from '../src/lib/errors.ts';
import { DAY_MS, HOUR_MS } from '../src/lib/time.ts';
import { comparePastHours } from '../src/reports/baseline/hours.ts';
import { publishServer, summariseSettings } from '../src/store/servers.ts';
import { buildApp } from './app.ts';

/** Longer than clients keep an idle connection, so that none sends on a socket that we are just closing. */
const IDLE_MS = 120_000;
const FLUSH_MS = 500;

export interface RunningServer {
  url: string;
  /** What this server has spent so far. */
  metered(): MeteredSpend;
  /** From now on, keeps the settings in force on record in the store, where `cost` and `doctor` read them. */
  publish(): Promise<void>;
  close(deadlineMs?: number): Promise<void>;
}

/** Written again this often, because the store takes a process for dead when its machine sleeps or is cut off. */
const PUBLISH_MS = 60_000;
/** The first comparison with the baseline may have many records to read, so it stays out of the way of the start. */
const FIRST_COMPARISON_MS = 60_000;

/** Returns the function that stops it. */
async function publishSettings(live: LiveServices, url: string): Promise<() => void> {
  async function publish(): Promise<void> {
    const { store, config, clock, log } = live.current();
    const settings = { hostname: hostname(), url, ...summariseSettings(config), ...live.status() };
    await publishServer(store, settings, clock.now()).catch((error: unknown) => log.debug(getErrorMessage(error)));
  }
  live.onChange(publish);
  const timer = setInterval(publish, PUBLISH_MS).unref();
  await publish();
  return () => clearInterval(timer);
}

/** Returns the function that stops it. A report makes up for any hours that this misses. */
function compareEveryHour(live: LiveServices): () => void {
  const stopped = new AbortController();
  async function compare(): Promise<void> {
    const { store, config, clock, log } = live.current();
    const sources = { store, catalogue: config.catalogue, now: clock.now(), signal: stopped.signal };
    await comparePastHours(sources, sources.now - config.store.retentionDays * DAY_MS).catch((error: unknown) =>
      log.debug(getErrorMessage(error)),
    );
    if (!stopped.signal.aborted) timer = setTimeout(compare, HOUR_MS).unref();
  }
  let timer = setTimeout(compare, FIRST_COMPARISON_MS).unref();
  return () => {
    clearTimeout(timer);
    stopped.abort();
  };
}

export interface ServerOptions extends ServiceOptions {
  /** With a source, edits of the settings apply while the server runs. */
  source?: SettingsSource;
}

export async function startServer(
  config: Config,
  log: Logger,
  { source, ...options }: ServerOptions = {},
): Promise<RunningServer> {
  checkExposure(config.server);
  const services = await openServices(config, log, options);
  const live = followSettings(services, source);
  const app = buildApp(live);
  const server = createServer({ keepAliveTimeout: IDLE_MS }, app.listener);
  const { host } = config.server;
  try {
    await once(server.listen(config.server.port, host), 'listening');
  } catch (error) {
    await app.close();
    throw toListenError(error, config.server);
  }
  const url = `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  let stopPublishing = () => {};
  const stopComparing = compareEveryHour(live);
  return {
    url,
    metered: services.budget.metered,
    async publish() {
      stopPublishing = await publishSettings(live, url);
    },
    async close(deadlineMs) {
      stopPublishing();
      stopComparing();
      // It listens until the end, so that a load balancer and new callers are told that it is stopping.
      await app.close(deadlineMs);
      const closed = once(server.close(), 'close');
      server.closeIdleConnections();
      const cut = setTimeout(() => server.closeAllConnections(), FLUSH_MS);
      await closed;
      clearTimeout(cut);
    },
  };
}
