// How the running servers' settings compare with those that a command has just read.
import { isDeepStrictEqual } from 'node:util';
import { describeLimits } from '../budget/caps.ts';
import { loadConfigWithoutFile } from '../config/load.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { hasOpenServerEntry, listRunningServers, type ServerSettings, summariseSettings } from '../store/servers.ts';
import { type DoctorResult, pass, warn } from './finding.ts';
import { listIfStored } from './store.ts';

export function findRunningServers(settings: Config['store']): Promise<ServerSettings[]> {
  return listIfStored(settings, hasOpenServerEntry, listRunningServers);
}

/**
 * A server keeps running when its settings file becomes invalid. This finds such a server if the store is where the
 * variables or the defaults put it, and returns the settings with which to open that store.
 */
export async function findServersDespiteFile(
  env: Env,
): Promise<{ config: Config; servers: ServerSettings[] } | undefined> {
  let config: Config;
  try {
    config = loadConfigWithoutFile(env);
  } catch {
    return undefined;
  }
  const servers = (await findRunningServers(config.store)).filter(({ error }) => error);
  return servers.length > 0 ? { config, servers } : undefined;
}

function describeTiers(tiers: ServerSettings['tiers']): string {
  return Object.values(tiers).join(', ') || 'none';
}

/** Without `config`, the settings do not load here. */
export function checkServer(server: ServerSettings, config?: Config): DoctorResult {
  const { url, hostname, file, caps, tiers, error, needsRestart } = server;
  const uses = `The server at ${url} on ${hostname} uses ${file ?? 'the defaults'}. Its caps: ${describeLimits(caps)}.`;
  if (error) return warn(`${uses} It keeps its earlier settings, since an edit does not load.`, error);
  if (needsRestart.length > 0) return warn(uses, `Restart it to apply the change to ${needsRestart.join(' and ')}.`);
  if (!config) return pass(uses);

  const here = summariseSettings(config);
  const fix =
    'It was started with other variables or another file. Restart it with these, if they are the ones you want.';
  if (describeLimits(here.caps) !== describeLimits(caps)) {
    return warn(`${uses} The settings here say: ${describeLimits(here.caps)}.`, fix);
  }
  if (!isDeepStrictEqual(here.tiers, tiers)) {
    return warn(
      `${uses} Its models: ${describeTiers(tiers)}. The settings here say: ${describeTiers(here.tiers)}.`,
      fix,
    );
  }
  return pass(uses);
}
