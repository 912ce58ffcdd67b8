// Applies edits of the settings, rules, skills and checks to a proxy that is running.
import { statSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { getAddedSkillsFolder, SETTINGS_FILE } from '../config/paths.ts';
import type { Config } from '../core/config.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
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

/** The folder, its core contract and its skill files, at the two depths at which they are read. */
async function listSkillPaths(dir: string): Promise<string[]> {
  const list = async (folder: string) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  const children = await list(dir);
  const grandchildren = await Promise.all(children.map(list));
  return [dir, ...[...children, ...grandchildren.flat()].filter((path) => /[\\/](skill|core)\.md$/i.test(path))];
}

/** A string that changes whenever the file does. */
function readStamp(path: string): Promise<string> {
  return stat(path).then(
    (file) => (file.isDirectory() ? 'folder' : `${file.ino} ${file.size} ${file.mtimeMs} ${file.ctimeMs}`),
    () => 'missing',
  );
}

/** The stamp of each file that the settings come from or name. */
async function readStamps({ file, home, routing, evidence, contracts }: Config): Promise<Map<string, string>> {
  const skills = await Promise.all(contracts.dirs.map(listSkillPaths));
  const paths = [file ?? join(home, SETTINGS_FILE), routing.rules, ...evidence.runners, ...skills.flat()];
  // The folder of added skills is not among `contracts.dirs` until it exists.
  paths.push(getAddedSkillsFolder(home));
  // A file under a slightly wrong name is not read, but loading then says so.
  const misnamed = file ? undefined : findMisnamedFile(join(home, SETTINGS_FILE));
  if (misnamed) paths.push(misnamed);
  return new Map(await Promise.all(paths.map(async (path) => [path, await readStamp(path)] as const)));
}

function hasSettings({ file }: Config): boolean {
  return file !== undefined && Boolean(statSync(file, { throwIfNoEntry: false })?.size);
}

/** Without a source, the settings never change. */
export function followSettings(initial: Services, source?: SettingsSource): LiveServices {
  let services = initial;
  let status: SettingsStatus = { needsRestart: [] };
  let notify = () => {};
  /** The last settings that parsed. They may name a file that has yet to be written or corrected. */
  let latest = initial.config;
  /** The files as they were just before they were last read, and as the last poll found them. */
  let loaded: Map<string, string> | undefined;
  let polled: typeof loaded;
  let timer: NodeJS.Timeout | undefined;
  let polling: Promise<void> | undefined;
  let closed = false;
  let hadSettings = hasSettings(initial.config);

  async function apply({ load, createLogger }: SettingsSource): Promise<SettingsStatus> {
    try {
      const edited = load();
      if (latest.file && !edited.file) {
        throw new UsageError(`${latest.file} is gone. Put it back, or restart tiergate to use the defaults.`);
      }
      // A save that fails, as on a full disk, leaves an empty file, which would lift every cap that it had set.
      if (hadSettings && !hasSettings(edited)) {
        throw new UsageError(`${edited.file} is empty. Write the settings again, or {} to use the defaults.`);
      }
      hadSettings = hasSettings(edited);
      latest = edited;
      // The edit may name other files. Each is stamped before it is read, so that no later change to it is missed.
      const named = await readStamps(edited);
      loaded = new Map([...named].map(([path, stamp]) => [path, loaded?.get(path) ?? stamp]));
      const config = keepStartupSettings(edited, initial.config);
      services = await services.reconfigure(config, createLogger(config));
      const changed = Object.entries(NEEDS_RESTART).filter(
        ([, read]) => !isDeepStrictEqual(read(edited), read(config)),
      );
      return { needsRestart: changed.map(([name]) => name) };
    } catch (error) {
      return { ...status, error: getErrorMessage(error) };
    }
  }

  function report(wasEdited: boolean): void {
    const { log } = services;
    const { error, needsRestart } = status;
    if (error) log.warn(`The earlier settings stay in force. ${error}`);
    else if (needsRestart.length > 0)
      log.warn(`Restart tiergate to apply the change to ${needsRestart.join(' and ')}.`);
    if (wasEdited && !error) log.info('The settings, rules and skills were reloaded.');
  }

  async function poll(from: SettingsSource): Promise<void> {
    const stamps = await readStamps(latest);
    // An editor may write a file in parts, and half a file would lift a cap. So wait until two polls agree.
    const isSettled = isDeepStrictEqual(stamps, polled);
    polled = stamps;
    if (closed || !isSettled || isDeepStrictEqual(stamps, loaded)) return;
    // The first reload is only in case a file was edited while the proxy started.
    const wasEdited = loaded !== undefined;
    loaded = stamps;
    status = await apply(from);
    report(wasEdited);
    notify();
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
