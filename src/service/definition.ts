// What the service runs, and how its settings would differ from the shell's. A service sees none of the shell's
// variables, so those that hold no secret are copied into its definition.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { listCloudVariables } from '../config/clouds.ts';
import { loadConfig } from '../config/load.ts';
import { type Env, readVariable } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { buildSelfCommand } from '../install/self-command.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { readTextFile } from '../lib/text-file.ts';
import { planTracing } from '../monitoring/trace-plan.ts';
import { readKey } from '../upstreams/stored-key.ts';
import type { ServiceDefinition, ServiceFileOptions } from './manager.ts';

/** The user's own file of secret variables, in TIERGATE_HOME. Node reads it as the service starts. */
const ENV_FILE = 'service.env';
const ENV_FILE_FLAG = '--env-file=';

const withAlias = (suffix: string) => [`TIERGATE_${suffix}`, `FABLE_${suffix}`];
const PLAIN_VARIABLES = [
  ...['USE', 'PROFILE', 'DAILY_USD', 'PORT', 'LOG_LEVEL', 'SHUTDOWN_MS', 'TRACING'].map(
    (suffix) => `TIERGATE_${suffix}`,
  ),
  ...['HOST', 'CORS_ORIGIN', 'MAX_BODY_BYTES', 'UPSTREAM_TIMEOUT_MS', 'TRUST_PROXY_TLS_TERMINATION'].flatMap(withAlias),
  ...['NO_PROXY', 'no_proxy', 'TZ', 'NODE_EXTRA_CA_CERTS'],
];
const PATH_VARIABLE = /^(NODE_EXTRA_CA_CERTS|GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_CONFIG)$|_FILE$/;
/** An address is copied unless it has a user, a password or a query. */
const ADDRESS_VARIABLES = [
  ...['TIERGATE_ANTHROPIC_BASE_URL', 'UPSTREAM_OPENAI_URL', 'TIERGATE_TRACING_ENDPOINT'],
  ...['HTTP_PROXY', 'http_proxy', 'HTTPS_PROXY', 'https_proxy'],
];
const SECRET_VARIABLES = [
  ...['PROXY_AUTH_TOKEN', 'UPSTREAM_AUTH_TOKEN'].flatMap(withAlias),
  ...['TIERGATE_BUDGET_WEBHOOK', 'TIERGATE_STORE_URL'],
];
/** The manager sets these itself. A keychain's command may need them. */
const SESSION_VARIABLES = [
  'USER',
  'LOGNAME',
  'LANG',
  'TMPDIR',
  'XDG_RUNTIME_DIR',
  'DBUS_SESSION_BUS_ADDRESS',
  'DISPLAY',
  'WAYLAND_DISPLAY',
];

export function defineService(config: Config, env: Env): ServiceDefinition {
  const self = buildSelfCommand(config, env);
  const read = (names: string[]) =>
    names.flatMap((name): [string, string][] => {
      const text = readVariable(env, name)?.text;
      return text ? [[name, text]] : [];
    });
  const envFile = join(config.home, ENV_FILE);
  const nodeFlags = existsSync(envFile) ? [ENV_FILE_FLAG + envFile] : [];
  return {
    command: [...self.program.toSpliced(1, 0, ...nodeFlags), 'serve', ...self.flags],
    env: {
      HOME: config.userHome,
      // For git, and for a command that prints a key.
      PATH: [...new Set((env.PATH ?? '').split(delimiter).filter(isAbsolute))].join(delimiter),
      TIERGATE_HOME: config.home,
      ...self.env,
      ...Object.fromEntries([
        ...read([...PLAIN_VARIABLES, ...listCloudVariables(config.providers, 'plain')]).map(([name, text]) => [
          name,
          PATH_VARIABLE.test(name) ? resolve(text) : text,
        ]),
        ...read(ADDRESS_VARIABLES).filter(([, address]) => !/[@?]/.test(address)),
      ]),
    },
  };
}

export function getFileOptions({ providers, server }: Config, definition: ServiceDefinition): ServiceFileOptions {
  const env = readServiceVariables(definition);
  const keys = providers.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const ofClouds = [...listCloudVariables(providers, 'plain'), ...listCloudVariables(providers, 'secret')];
  const names = [
    'TIERGATE_CONFIG',
    ...PLAIN_VARIABLES,
    ...ADDRESS_VARIABLES,
    ...SECRET_VARIABLES,
    ...keys,
    ...ofClouds,
  ];
  return {
    unset: [...new Set(names)].filter((name) => !(name in env)),
    stopSeconds: Math.ceil(server.shutdownMs / 1000) + 10,
  };
}

/** Node, tiergate and the other files that the command names. */
export function listServiceFiles({ command }: ServiceDefinition): string[] {
  return command.map((word) => word.replace(ENV_FILE_FLAG, '')).filter(isAbsolute);
}

/** Node decodes the file itself, and would take a byte order mark for a part of the first name. */
function readEnvFile(path: string): Env {
  const text = readTextFile(path);
  if (text === readFileSync(path, 'utf8')) return parseEnv(text);
  throw new UsageError(`Node would misread ${path}. Save it as UTF-8, with no byte order mark.`);
}

function readServiceVariables({ command, env }: ServiceDefinition): Env {
  const envFile = command.find((word) => word.startsWith(ENV_FILE_FLAG))?.slice(ENV_FILE_FLAG.length);
  return { ...(envFile && readEnvFile(envFile)), ...env };
}

/** The settings that the service gets if it starts now. */
export function loadServiceConfig(definition: ServiceDefinition): Config {
  const { command } = definition;
  const file = command.includes('--config') ? command[command.indexOf('--config') + 1] : undefined;
  return loadConfig({ env: readServiceVariables(definition), file });
}

/** Why the service would lack a key that it needs: a sentence and its fix for each provider. */
export async function listKeyProblems(service: Config, definition: ServiceDefinition, env: Env): Promise<string[]> {
  const ofTiers = Object.values(service.catalogue.tiers).map(({ provider }) => provider.name);
  const session = Object.fromEntries(SESSION_VARIABLES.map((name) => [name, env[name]]));
  const problems: string[] = [];
  for (const provider of service.providers) {
    if (!provider.usable && ofTiers.includes(provider.name)) problems.push(describeMissingKey(provider));
    if (provider.usable && provider.cloud?.missingSetting) problems.push(provider.cloud.missingSetting);
    if (!provider.usable || !provider.keySource) continue;
    const hint =
      'command' in provider.keySource ? " It was run as in the service, without this shell's variables." : '';
    await readKey(provider.keySource, { ...session, ...readServiceVariables(definition) }).catch((error: unknown) =>
      problems.push(getErrorMessage(error) + hint),
    );
  }
  return problems;
}

function describeMissingKey({ name, apiKeyEnv }: Config['providers'][number]): string {
  return (
    `The service has no key for ${name}, since it does not see ${apiKeyEnv}. Put the key in a file that only you can ` +
    `read, and add \`providers: { ${name}: { apiKeyFile: PATH } }\` to the settings. \`apiKeyCommand\` can ask a keychain instead.`
  );
}

/** Leaves out what is about the calling process, what follows from the rest, and variables meant for other programs. */
function toComparable({
  runProxy,
  agentPid,
  otherUses,
  catalogue,
  mode,
  tracing,
  ...settings
}: Config): Map<string, string> {
  const parts = { ...settings, tracing: planTracing(tracing).state === 'on' && tracing };
  return new Map(Object.entries(parts).map(([name, value]) => [name, JSON.stringify(value)]));
}

/** How the service's settings differ from the shell's, each with its fix. No value is quoted. */
export function listDifferences(shell: Config, env: Env, service: Config, definition: ServiceDefinition): string[] {
  const lost = service.providers.filter(
    ({ name, usable }) => !usable && shell.providers.some((other) => other.name === name && other.usable),
  );
  if (lost.length > 0) return lost.map(describeMissingKey);

  const theirs = toComparable(service);
  const parts = [...toComparable(shell)].flatMap(([name, value]) => (theirs.get(name) === value ? [] : name));
  if (parts.length === 0) return [];
  const seen = readServiceVariables(definition);
  const copied = defineService(shell, env).env;
  const secrets = [
    ...ADDRESS_VARIABLES,
    ...SECRET_VARIABLES,
    ...shell.providers.flatMap(({ apiKey, apiKeyEnv }) => (apiKey && apiKeyEnv) || []),
    ...listCloudVariables(shell.providers, 'secret'),
    ...(parts.includes('tracing') ? Object.keys(shell.tracing.variables) : []),
  ].filter((name) => readVariable(env, name) && !(name in copied) && env[name] !== seen[name]);
  const envFile = join(shell.home, ENV_FILE);
  const fix =
    secrets.length > 0
      ? `${secrets.join(', ')} may hold a secret, which is never copied. Set it as NAME=VALUE in ${envFile}, readable only by you, or unset it here.`
      : `Give both the same variables. The service has only those in its own file, and in ${envFile}.`;
  return [`The service's settings differ from this shell's in: ${parts.join(', ')}. ${fix}`];
}
