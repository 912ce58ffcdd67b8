// The commands by which a host calls tiergate back.
import { existsSync, realpathSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { resolveHome, SETTINGS_FILE } from '../../config/paths.ts';
import { type Env, readVariable } from '../../config/variables.ts';
import type { Config } from '../../core/config.ts';
import { shippedPath } from '../../lib/package.ts';
import type { InstallContext, SelfCommand } from './install.ts';

export type ShellName = keyof typeof SHELLS;

/** Every file of this name in the folders of PATH. */
export function findOnPath(name: string, env: Env): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter(existsSync);
}

/** A link such as /opt/homebrew/bin/node outlives the version that it leads to. fnm's links end with their shell. */
function findStableNodePath(env: Env): string {
  const leadsHere = (path: string) => realpathSync(path) === process.execPath && !path.includes('fnm_multishells');
  return findOnPath(basename(process.execPath), env).find(leadsHere) ?? process.execPath;
}

/** An agent may be started without this shell's variables, so those that choose the state travel in the command. */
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
export function listMcpVariables({ mode, catalogue }: Config, self: SelfCommand): InstallContext['needed'] {
  const keys =
    mode === 'forwarding'
      ? ['TIERGATE_UPSTREAM_AUTH_TOKEN', 'FABLE_UPSTREAM_AUTH_TOKEN']
      : Object.values(catalogue.tiers).flatMap(({ provider }) => provider.apiKeyEnv ?? []);
  const unset = (names: string[]) => [...new Set(names)].filter((name) => !(name in self.env));
  return { secret: unset([...keys, ...SECRET_SETTINGS]), plain: unset(PLAIN_SETTINGS) };
}

const isPlain = (word: string) => /^[\w./:-]+$/.test(word);

/** The quotes are closed after a `$`, because some agents expand `$NAME` in their settings before any shell sees it. */
export function quoteForSh(word: string): string {
  return isPlain(word) ? word : `'${word.replace(/['$]/g, (char) => (char === '$' ? "$''" : "'\\''"))}'`;
}

const quoteForPowerShell = (word: string) => `'${word.replace(/['\u2018\u2019]/g, '$&$&')}'`;

const SHELLS = {
  sh: (variables: [string, string][], words: string[]) =>
    [...variables.map(([name, value]) => `${name}=${quoteForSh(value)}`), ...words.map(quoteForSh)].join(' '),
  powershell: (variables: [string, string][], words: string[]) =>
    [
      ...variables.map(([name, value]) => `$env:${name}=${quoteForPowerShell(value)};`),
      '&',
      ...words.map(quoteForPowerShell),
    ].join(' '),
  cmd: (variables: [string, string][], words: string[]) =>
    [
      ...variables.map((pair) => `set "${pair.join('=')}" &&`),
      ...words.map((word) => (isPlain(word) ? word : `"${word}"`)),
    ].join(' '),
};

export function formatSelfCommand(
  { program, flags, env }: SelfCommand,
  words: string[],
  onWindows: ShellName = 'sh',
): string {
  return SHELLS[process.platform === 'win32' ? onWindows : 'sh'](Object.entries(env), [...program, ...words, ...flags]);
}
