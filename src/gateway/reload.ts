// Applies edits of the settings, rules, skills and checks to a proxy that is running.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { SETTINGS_FILE } from '../config/paths.ts';
import type { Config } from '../core/config.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { SettingsStatus } from '../store/servers.ts';
import type { Services } from './services.ts';

/** Files are polled, since change events are lost on network and container mounts, and when a link is swapped. */
const POLL_MS = 400;

/** How to make the settings again, with the same flags and variables as at the start. */
export interface SettingsSource {
  load(): Config;
  /** A logger depends on the settings for its level, and for the keys that it removes. */
  createLogger(config: Config): Logger;
}

export interface LiveServices {
  /** A request keeps the services that it began with. Only the caps change under it. */
  current(): Services;
  status(): SettingsStatus;
  /** `listener` is called whenever the settings in force or their status may have changed. */
  onChange(listener: () => void): void;
  close(): Promise<void>;
}

/** The settings that are used only when the socket, the store, the connections and the exporter are opened. */
const NEEDS_RESTART: Record<string, (config: Config) => unknown> = {
  'server.host': ({ server }) => server.host,
  'server.port': ({ server }) => server.port,
  'server.upstreamTimeoutMs': ({ server }) => server.upstreamTimeoutMs,
  store: ({ store }) => store,
  tracing: ({ tracing }) => tracing,
};

function keepStartupSettings(edited: Config, { server, store, tracing, budgets }: Config): Config {
  const { host, port, upstreamTimeoutMs, authToken } = server;
  return {
    ...edited,
    // `tiergate run` makes its token and its own cap once, and its agent goes on using them.
    server: { ...edited.server, host, port, upstreamTimeoutMs, authToken },
    budgets: { ...edited.budgets, run: budgets.run },
    store,
    tracing,
  };
}

/** Each folder, and the skill files in it. A folder's own time changes when a file is added to it or removed. */
async function listSkillPaths(dir: string): Promise<string[]> {
  const list = async (folder: string) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  const children = (await list(dir)).filter((path) => !/[\\/]\.[^\\/]*$/.test(path));
  const grandchildren = (await Promise.all(children.map(list))).flat();
  return [dir, ...children, ...grandchildren.filter((path) => /[\\/]skill\.md$/i.test(path))];
}

async function listWatchedPaths({ file, home, routing, evidence, contracts }: Config): Promise<string[]> {
  const skills = await Promise.all(contracts.dirs.map(listSkillPaths));
  return [file ?? join(home, SETTINGS_FILE), routing.rules, ...evidence.runners, ...skills.flat()];
}

/** For each path, a text that changes whenever the file does. */
async function readStamps(paths: string[]): Promise<Map<string, string>> {
  const stamp = (path: string) =>
    stat(path).then(
      ({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
      () => 'missing',
    );
  return new Map(await Promise.all(paths.map(async (path) => [path, await stamp(path)] as const)));
}

/** Without a source, the settings never change. */
export function followSettings(initial: Services, source?: SettingsSource): LiveServices {
  let services = initial;
  let status: SettingsStatus = { needsRestart: [] };
  let notify = () => {};
  /** The last settings that parsed. They may name a file that has yet to be written or corrected. */
  let latest = initial.config;
  let paths: string[] = [];
  /** The files as they were just before they were last read, and as the last poll found them. */
  let loaded = new Map<string, string>();
  let polled = loaded;
  let timer: NodeJS.Timeout | undefined;
  let polling: Promise<void> | undefined;
  let closed = false;

  async function apply({ load, createLogger }: SettingsSource): Promise<SettingsStatus> {
    try {
      const edited = load();
      if (latest.file && !edited.file) {
        throw new UsageError(`${latest.file} is gone. Put it back, or restart tiergate to use the defaults.`);
      }
      latest = edited;
      const config = keepStartupSettings(edited, initial.config);
      services = await services.reconfigure(config, createLogger(config));
      const changed = Object.entries(NEEDS_RESTART).filter(
        ([, read]) => !isDeepStrictEqual(read(edited), read(config)),
      );
      return { needsRestart: changed.map(([name]) => name) };
    } catch (error) {
      return { ...status, error: messageOf(error) };
    }
  }

  function report(before: SettingsStatus, wasEdited: boolean): void {
    const { log } = services;
    if (status.error) {
      if (wasEdited || status.error !== before.error) log.warn(`The earlier settings stay in force. ${status.error}`);
      return;
    }
    if (wasEdited) log.info('The settings, rules and skills were reloaded.');
    if (status.needsRestart.length > 0 && (wasEdited || before.needsRestart.length === 0)) {
      log.warn(`Restart tiergate to apply the change to ${status.needsRestart.join(' and ')}.`);
    }
  }

  async function poll(from: SettingsSource): Promise<void> {
    const stamps = await readStamps(paths);
    // An editor may empty a file before it writes it, and an empty file would lift a cap. So wait until two polls agree.
    const isSettled = isDeepStrictEqual(stamps, polled);
    polled = stamps;
    if (isSettled && !closed && !isDeepStrictEqual(stamps, loaded)) {
      // A path that is new to the list causes one more quiet reload, in case it was edited since it was read.
      const wasEdited = [...stamps].some(([path, stamp]) => (loaded.get(path) ?? stamp) !== stamp);
      const before = status;
      loaded = stamps;
      status = await apply(from);
      paths = await listWatchedPaths(latest);
      report(before, wasEdited);
      notify();
    }
    if (paths.length === 0) paths = await listWatchedPaths(latest);
  }

  function schedule(from: SettingsSource): void {
    polling = poll(from).then(() => {
      if (!closed) timer = setTimeout(schedule, POLL_MS, from).unref();
    });
  }

  if (source) schedule(source);
  return {
    current: () => services,
    status: () => status,
    onChange(listener) {
      notify = listener;
    },
    async close() {
      closed = true;
      clearTimeout(timer);
      await polling;
      await services.close();
    },
  };
}
