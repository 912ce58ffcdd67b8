import type { Config } from '../core/config.ts';
import { UsageError } from '../lib/errors.ts';
import { globToRegExp } from '../lib/glob.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { buildCatalogue } from './catalogue.ts';
import { readCorporateProxy } from './corporate-proxy.ts';
import { listOtherUses } from './other-uses.ts';
import { getAddedSkillsFolder, resolveHome, resolvePath } from './paths.ts';
import { getProfileFile } from './profile.ts';
import { buildProviders, readForwardingProvider } from './providers.ts';
import type { FileSettings } from './schema.ts';
import {
  isAbsent,
  parseScalar,
  readSettingsFile,
  type SettingsFile,
  type SettingsLookup,
  withoutSettingsFile,
} from './settings-file.ts';
import { type Env, parseSecret, readAliasedVariable, readVariable, toTextSetting } from './variables.ts';
import { buildWorkConfig } from './work-config.ts';

export interface ConfigSources extends SettingsLookup {
  host?: string;
  port?: number | string;
  profile?: string;
  use?: string;
  /** Changes what the file says, before anything is built from it. */
  editSettings?(settings: FileSettings): FileSettings;
}

function resolveServer({ env, host, port }: ConfigSources, inFile: FileSettings['server']): Config['server'] {
  const aliased = (suffix: string) => readAliasedVariable(env, suffix);
  const server = {
    host: parseScalar(toTextSetting('--host', host) ?? aliased('HOST'), 'host') ?? inFile.host,
    port: parseScalar(toTextSetting('port', port) ?? readVariable(env, 'TIERGATE_PORT'), 'port') ?? inFile.port,
    maxBodyBytes: parseScalar(aliased('MAX_BODY_BYTES'), 'maxBodyBytes') ?? inFile.maxBodyBytes,
    upstreamTimeoutMs: parseScalar(aliased('UPSTREAM_TIMEOUT_MS'), 'upstreamTimeoutMs') ?? inFile.upstreamTimeoutMs,
    shutdownMs: parseScalar(readVariable(env, 'TIERGATE_SHUTDOWN_MS'), 'shutdownMs') ?? inFile.shutdownMs,
    corsOrigin: parseScalar(aliased('CORS_ORIGIN'), 'corsOrigin') ?? inFile.corsOrigin,
    authToken: parseSecret(aliased('PROXY_AUTH_TOKEN')),
    trustProxyTlsTermination: parseScalar(aliased('TRUST_PROXY_TLS_TERMINATION'), 'yesOrNo') ?? false,
  };
  if (server.corsOrigin === '*' && !server.authToken) {
    throw new UsageError(
      'A CORS origin of * lets any web page spend your API keys. Name one origin, or set TIERGATE_PROXY_AUTH_TOKEN.',
    );
  }
  return server;
}

/** A profile from the flag or the variable replaces the file's choice of rules, as it would any other setting. */
function resolveRouting(
  sources: ConfigSources,
  inFile: FileSettings['routing'],
  besideFile: (path: string) => string,
  fail: FailAtKey,
): Config['routing'] {
  if (inFile.profile && inFile.rules) {
    fail(
      ['routing', 'profile'],
      'cannot be set together with routing.rules, which replaces the profile. Remove one. To add rules to a profile, use routing.extraRules.',
    );
  }
  const given = toTextSetting('--profile', sources.profile) ?? readVariable(sources.env, 'TIERGATE_PROFILE');
  const profile = parseScalar(given, 'profile') ?? inFile.profile ?? 'balanced';
  const ownFile = given ? undefined : inFile.rules;
  return {
    ...inFile,
    maxEffort: inFile.maxEffort ?? 'high',
    maxChosenEffort: inFile.maxEffort ?? 'max',
    routeModels: inFile.routeModels.map(globToRegExp),
    profile: ownFile ? undefined : profile,
    rules: ownFile ? besideFile(ownFile) : getProfileFile(profile),
    extraRules: inFile.extraRules.map((rule, index) => ({ ...rule, name: rule.name ?? `extra-${index + 1}` })),
  };
}

function resolveTracing(env: Env, inFile: FileSettings['tracing']): Config['tracing'] {
  const names = Object.keys(env).filter((name) => name.startsWith('OTEL_') && readVariable(env, name));
  return {
    enabled: parseScalar(readVariable(env, 'TIERGATE_TRACING'), 'yesOrNo') ?? inFile.enabled,
    endpoint: parseScalar(readVariable(env, 'TIERGATE_TRACING_ENDPOINT'), 'collector') ?? inFile.endpoint,
    variables: Object.fromEntries(names.map((name) => [name, String(env[name]).trim()])),
  };
}

function readRunProxy(env: Env): Config['runProxy'] {
  const [url, token] = [readVariable(env, 'TIERGATE_RUN_URL'), parseSecret(readVariable(env, 'TIERGATE_RUN_TOKEN'))];
  if (!url || !token) return undefined;
  if (!/^http:\/\/127\.0\.0\.1:\d+$/.test(url.text)) url.reject('is set by `tiergate run` alone. Unset it.');
  return { url: url.text, token };
}

/** The configuration from variables and defaults alone, for when the settings file does not load. */
export function loadConfigWithoutFile(env: Env): Config {
  return buildConfig({ env }, withoutSettingsFile(resolveHome(env)));
}

/**
 * Flags override variables, which override the file, which overrides the defaults. Throws a UsageError for any mistake.
 */
export function loadConfig(sources: ConfigSources): Config {
  return buildConfig(sources, readSettingsFile(sources));
}

function buildConfig(sources: ConfigSources, found: SettingsFile): Config {
  const { env } = sources;
  const { home, file, folder, fail, settings: inFile } = found;
  const use =
    parseScalar(toTextSetting('--use', sources.use) ?? readVariable(env, 'TIERGATE_USE'), 'use') ?? inFile.use;
  const chosen = { ...inFile, use };
  const settings = sources.editSettings?.(chosen) ?? chosen;
  const besideFile = (path: string) => resolvePath(path, folder, env);

  const addedSkills = [getAddedSkillsFolder(home)].filter((path) => !isAbsent(path));
  const upstream = readForwardingProvider(env);
  const providers = upstream ? [upstream] : buildProviders(settings, folder, env, fail);
  const catalogue = buildCatalogue(settings, { providers, upstream }, fail);
  const canServe = Object.values(catalogue.tiers).some(({ provider }) => provider.usable);
  return {
    ...buildWorkConfig(env, { ...found, settings }),
    home,
    userHome: besideFile('~'),
    file,
    mode: upstream ? 'forwarding' : canServe ? 'live' : 'preview',
    logLevel: parseScalar(readVariable(env, 'TIERGATE_LOG_LEVEL'), 'logLevel') ?? settings.logLevel,
    server: resolveServer(sources, settings.server),
    providers,
    otherUses: upstream || canServe ? [] : listOtherUses(settings.use, providers, env),
    corporateProxy: readCorporateProxy(env),
    runProxy: readRunProxy(env),
    agentPid: Number(env.CLAUDE_PID) || undefined,
    catalogue,
    fallback: settings.fallback,
    limits: settings.limits,
    routing: resolveRouting(sources, settings.routing, besideFile, fail),
    cache: settings.cache,
    contracts: {
      enabled: settings.contracts.enabled,
      dirs: [...addedSkills, ...settings.contracts.dirs.map(besideFile)],
    },
    loop: { ...settings.loop, read: settings.loop.read.map(besideFile) },
    subscription: settings.subscription,
    adviser: settings.adviser,
    tracing: resolveTracing(env, settings.tracing),
  };
}
