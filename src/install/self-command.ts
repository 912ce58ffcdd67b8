// Works out how an agent can start this copy of tiergate, and which variables it must pass on.

import { existsSync, realpathSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import type { InstallContext, SelfCommand } from '../agents/shared/install.ts';
import { listCloudVariables } from '../config/clouds.ts';
import { resolveHome, SETTINGS_FILE } from '../config/paths.ts';
import { type Env, readVariable } from '../config/variables.ts';
import { type Config, listServingModels } from '../core/config.ts';
import { shippedPath } from '../lib/package.ts';

/** Every file of this name in the folders of PATH. */
export function findOnPath(name: string, env: Env): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter(existsSync);
}

/**
 * Prefers a link such as /opt/homebrew/bin/node, which survives an upgrade of Node. fnm's links last only as long as
 * their shell.
 */
function findStableNodePath(env: Env): string {
  const leadsHere = (path: string) => realpathSync(path) === process.execPath && !path.includes('fnm_multishells');
  return findOnPath(basename(process.execPath), env).find(leadsHere) ?? process.execPath;
}

/** An agent may be started without this shell's variables, so the command itself sets those that locate the store. */
export function buildSelfCommand({ home, file, store }: Config, env: Env): SelfCommand {
  const storeUrl = 'path' in store ? store.path : store.url;
  // An agent's settings and a command line are no place for a password.
  const hasPassword = 'url' in store && /\/\/[^/]*:[^/]*@|[?&]password=/.test(store.url);
  return {
    program: [findStableNodePath(env), shippedPath('bin', 'tiergate.js')],
    flags: file === undefined || file === join(home, SETTINGS_FILE) ? [] : ['--config', file],
    env: {
      ...(home !== resolveHome({ ...env, TIERGATE_HOME: undefined }) && { TIERGATE_HOME: home }),
      ...(readVariable(env, 'TIERGATE_STORE_URL') && !hasPassword && { TIERGATE_STORE_URL: storeUrl }),
    },
  };
}

export function isInNpxCache(program: string[]): boolean {
  return program.some((path) => /[/\\]_npx[/\\]/.test(path));
}

/** These may hold a key or a password, and are passed on by name only. */
const SECRET_SETTINGS = [
  'TIERGATE_RUN_TOKEN',
  'TIERGATE_STORE_URL',
  'TIERGATE_BUDGET_WEBHOOK',
  'HTTPS_PROXY',
  'https_proxy',
];
const PLAIN_SETTINGS = [
  'TIERGATE_HOME',
  'TIERGATE_CONFIG',
  'TIERGATE_RUN_URL',
  'TIERGATE_USE',
  'TIERGATE_DAILY_USD',
  'TIERGATE_ANTHROPIC_BASE_URL',
  'TIERGATE_UPSTREAM_TIMEOUT_MS',
  'UPSTREAM_OPENAI_URL',
  'HTTP_PROXY',
  'http_proxy',
  'NO_PROXY',
  'no_proxy',
  'NODE_EXTRA_CA_CERTS',
];

/** The variables that decide where a workflow's calls go, who pays and under which cap, less those that `self` sets. */
export function listMcpVariables(
  { mode, catalogue, providers }: Config,
  self: SelfCommand,
): InstallContext['mcpVariables'] {
  const keys =
    mode === 'forwarding'
      ? ['TIERGATE_UPSTREAM_AUTH_TOKEN', 'FABLE_UPSTREAM_AUTH_TOKEN']
      : listServingModels(catalogue).flatMap(({ provider }) => provider.apiKeyEnv ?? []);
  const unset = (names: string[]) => [...new Set(names)].filter((name) => !(name in self.env));
  return {
    secret: unset([...keys, ...listCloudVariables(providers, 'secret'), ...SECRET_SETTINGS]),
    plain: unset([...PLAIN_SETTINGS, ...listCloudVariables(providers, 'plain')]),
  };
}
