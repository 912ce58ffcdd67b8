import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import type { Config } from '../core/config.ts';
import { TIERS } from '../core/model.ts';
import { toNanos } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import { globToRegExp } from '../lib/glob.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
import { precomputed } from '../lib/precomputed.ts';
import { readTextFile } from '../lib/text-file.ts';
import { getMachineTimeZone } from '../lib/time-zone.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { parseYaml, toYamlError } from '../lib/yaml/parse.ts';
import { buildCatalogue } from './catalogue.ts';
import { readCorporateProxy } from './corporate-proxy.ts';
import { listOtherUses } from './other-uses.ts';
import { getAddedSkillsFolder, parseStoreUrl, resolveHome, resolvePath, SETTINGS_FILE } from './paths.ts';
import { getProfileFile } from './profile.ts';
import { buildProviders, readForwardingProvider } from './providers.ts';
import { type FileSettings, scalars, settingsSchema } from './schema.ts';
import {
  type Env,
  parseSecret,
  parseSetting,
  readAliasedVariable,
  readVariable,
  type TextSetting,
  toTextSetting,
} from './variables.ts';

export interface ConfigSources {
  env: Env;
  file?: string;
  host?: string;
  port?: number | string;
  profile?: string;
  use?: string;
  /** Changes what the file says, before anything is built from it. */
  editSettings?(settings: FileSettings): FileSettings;
}

/** A broken link or an unreadable file does not count as absent, so that reading it reports the error. */
function isAbsent(path: string): boolean {
  try {
    lstatSync(path);
    return false;
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes(String((error as NodeJS.ErrnoException).code));
  }
}

/** Never looks in the working directory: a cloned repository must not be able to redirect a key or raise a cap. */
function findSettingsFile({ env, file }: ConfigSources, home: string): string | undefined {
  const named = file || readVariable(env, 'TIERGATE_CONFIG')?.text;
  if (named) return resolvePath(named, '.', env);
  const usual = join(home, SETTINGS_FILE);
  if (!isAbsent(usual)) return usual;
  const misnamed = findMisnamedFile(usual);
  if (misnamed) throw new UsageError(`${misnamed} is not read. Rename it to ${SETTINGS_FILE}.`);
  return undefined;
}

export function defaultSettings(): FileSettings {
  return precomputed('default settings', () => settingsSchema.parse({}));
}

/** Takes the check's name, so that the checks need not be loaded unless a value is given. */
function parseScalar<Name extends keyof typeof scalars>(value: TextSetting | undefined, name: Name) {
  return value && (parseSetting<unknown>(value, scalars[name]) as z.infer<(typeof scalars)[Name]>);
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

function resolveBudgets(env: Env, inFile: FileSettings['budgets']): Config['budgets'] {
  const cap = (usd: number | null) => (usd === null ? undefined : toNanos(usd));
  const daily = readVariable(env, 'TIERGATE_DAILY_USD');
  let { timezone } = inFile;
  const tierCaps = TIERS.flatMap((tier) => {
    const usd = inFile.tierDailyUsd?.[tier];
    return typeof usd === 'number' ? [[tier, toNanos(usd)] as const] : [];
  });
  return {
    daily: daily?.text === 'null' ? undefined : cap(parseScalar(daily, 'cap') ?? inFile.dailyUsd),
    monthly: cap(inFile.monthlyUsd),
    conversation: cap(inFile.conversationUsd),
    tierDaily: Object.fromEntries(tierCaps),
    // Looked up when first asked for: that can be slow, and few commands need it.
    get timezone() {
      timezone ??= getMachineTimeZone();
      return timezone;
    },
    timezoneIsSet: inFile.timezone !== undefined,
    webhook: parseScalar(readVariable(env, 'TIERGATE_BUDGET_WEBHOOK'), 'webhook') ?? inFile.webhook,
  };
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
  return buildConfig({ env }, resolveHome(env));
}

/**
 * Flags override variables, which override the file, which overrides the defaults. Throws a UsageError for any mistake.
 */
export function loadConfig(sources: ConfigSources): Config {
  const home = resolveHome(sources.env);
  return buildConfig(sources, home, findSettingsFile(sources, home));
}

function buildConfig(sources: ConfigSources, home: string, file?: string): Config {
  const { env } = sources;
  const text = file ? readTextFile(file) : '';
  const inFile = file ? parseYaml(text, settingsSchema, { file }) : defaultSettings();
  const use =
    parseScalar(toTextSetting('--use', sources.use) ?? readVariable(env, 'TIERGATE_USE'), 'use') ?? inFile.use;
  const chosen = { ...inFile, use };
  const settings = sources.editSettings?.(chosen) ?? chosen;
  const fail: FailAtKey = (path, problem) => {
    throw toYamlError(text, { file: file ?? SETTINGS_FILE }, path, problem);
  };
  const folder = file ? dirname(file) : home;
  const besideFile = (path: string) => resolvePath(path, folder, env);

  function store(): { path: string } | { url: string } {
    const inVariable = readVariable(env, 'TIERGATE_STORE_URL');
    if (inVariable) return parseStoreUrl(inVariable, '.', env);
    if (!settings.store.url) return { path: join(home, 'tiergate.db') };
    return parseStoreUrl(
      { text: settings.store.url, reject: (problem) => fail(['store', 'url'], problem) },
      folder,
      env,
    );
  }

  const addedSkills = [getAddedSkillsFolder(home)].filter((path) => !isAbsent(path));
  const upstream = readForwardingProvider(env);
  const providers = upstream ? [upstream] : buildProviders(settings, folder, env, fail);
  const catalogue = buildCatalogue(settings, { providers, upstream }, fail);
  const canServe = Object.values(catalogue.tiers).some(({ provider }) => provider.usable);
  return {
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
    budgets: resolveBudgets(env, settings.budgets),
    limits: settings.limits,
    routing: resolveRouting(sources, settings.routing, besideFile, fail),
    cache: settings.cache,
    contracts: {
      enabled: settings.contracts.enabled,
      dirs: [...addedSkills, ...settings.contracts.dirs.map(besideFile)],
    },
    evidence: { enabled: settings.evidence.enabled, runners: settings.evidence.runners.map(besideFile) },
    loop: { ...settings.loop, read: settings.loop.read.map(besideFile) },
    subscription: settings.subscription,
    adviser: settings.adviser,
    guards: settings.guards,
    tracing: resolveTracing(env, settings.tracing),
    store: { ...store(), home, retentionDays: settings.store.retentionDays },
  };
}
