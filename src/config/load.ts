import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import type { Config } from '../core/config.ts';
import { UsageError } from '../core/errors.ts';
import { TIERS } from '../core/model.ts';
import { toNanos } from '../core/money.ts';
import { shippedPath } from '../core/package.ts';
import { buildCatalogue } from './catalogue.ts';
import { corporateProxy } from './corporate-proxy.ts';
import { globToRegExp } from './glob.ts';
import { findMisnamedFile } from './misnamed.ts';
import { homeOf, resolvePath, SETTINGS_FILE, storeAt } from './paths.ts';
import { precomputed } from './precomputed.ts';
import { configuredProviders, forwardingProvider } from './providers.ts';
import { type Settings, scalars, settingsSchema } from './schema.ts';
import type { Fail } from './spelling.ts';
import { machineTimeZone } from './time-zone.ts';
import { aliasedVariable, checked, type Env, type Given, given, secret, variable } from './variables.ts';
import { parseYaml, readTextFile, yamlMistake } from './yaml.ts';

interface Sources {
  env: Env;
  file?: string;
  host?: string;
  port?: number | string;
}

/** A link to a missing file, or a file that may not be read, is not absent: reading it gives the message. */
function isAbsent(path: string): boolean {
  try {
    lstatSync(path);
    return false;
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes(String((error as NodeJS.ErrnoException).code));
  }
}

/** Never looks in the working directory: a cloned repository must not be able to redirect a key or raise a cap. */
function settingsFile({ env, file }: Sources, home: string): string | undefined {
  const named = file || variable(env, 'TIERGATE_CONFIG')?.text;
  if (named) return resolvePath(named, '.', env);
  const usual = join(home, SETTINGS_FILE);
  if (!isAbsent(usual)) return usual;
  const misnamed = findMisnamedFile(usual);
  if (misnamed) throw new UsageError(`${misnamed} is not read. Rename it to ${SETTINGS_FILE}.`);
  return undefined;
}

export function defaultSettings(): Settings {
  return precomputed('default settings', () => settingsSchema.parse({}));
}

/** Takes the check's name, so that the checks need not be loaded unless a value is given. */
function scalar<Name extends keyof typeof scalars>(value: Given | undefined, name: Name) {
  return value && (checked<unknown>(value, scalars[name]) as z.infer<(typeof scalars)[Name]>);
}

function serverOf({ env, host, port }: Sources, inFile: Settings['server']): Config['server'] {
  const aliased = (suffix: string) => aliasedVariable(env, suffix);
  const server = {
    host: scalar(given('--host', host) ?? aliased('HOST'), 'host') ?? inFile.host,
    port: scalar(given('port', port) ?? variable(env, 'TIERGATE_PORT'), 'port') ?? inFile.port,
    maxBodyBytes: scalar(aliased('MAX_BODY_BYTES'), 'maxBodyBytes') ?? inFile.maxBodyBytes,
    upstreamTimeoutMs: scalar(aliased('UPSTREAM_TIMEOUT_MS'), 'upstreamTimeoutMs') ?? inFile.upstreamTimeoutMs,
    shutdownMs: scalar(variable(env, 'TIERGATE_SHUTDOWN_MS'), 'shutdownMs') ?? inFile.shutdownMs,
    corsOrigin: scalar(aliased('CORS_ORIGIN'), 'corsOrigin') ?? inFile.corsOrigin,
    authToken: secret(aliased('PROXY_AUTH_TOKEN')),
    trustProxyTlsTermination: scalar(aliased('TRUST_PROXY_TLS_TERMINATION'), 'yesOrNo') ?? false,
  };
  if (server.corsOrigin === '*' && !server.authToken) {
    throw new UsageError(
      'A CORS origin of * lets any web page spend your API keys. Name one origin, or set TIERGATE_PROXY_AUTH_TOKEN.',
    );
  }
  return server;
}

function budgetsOf(env: Env, inFile: Settings['budgets']): Config['budgets'] {
  const cap = (usd: number | null) => (usd === null ? undefined : toNanos(usd));
  const daily = variable(env, 'TIERGATE_DAILY_USD');
  let { timezone } = inFile;
  const tierCaps = TIERS.flatMap((tier) => {
    const usd = inFile.tierDailyUsd?.[tier];
    return typeof usd === 'number' ? [[tier, toNanos(usd)] as const] : [];
  });
  return {
    daily: daily?.text === 'null' ? undefined : cap(scalar(daily, 'cap') ?? inFile.dailyUsd),
    monthly: cap(inFile.monthlyUsd),
    conversation: cap(inFile.conversationUsd),
    tierDaily: Object.fromEntries(tierCaps),
    // Looked up when first asked for: that can be slow, and few commands need it.
    get timezone() {
      timezone ??= machineTimeZone();
      return timezone;
    },
    timezoneIsSet: inFile.timezone !== undefined,
    webhook: scalar(variable(env, 'TIERGATE_BUDGET_WEBHOOK'), 'webhook') ?? inFile.webhook,
  };
}

function tracingOf(env: Env, inFile: Settings['tracing']): Config['tracing'] {
  const names = Object.keys(env).filter((name) => name.startsWith('OTEL_') && variable(env, name));
  return {
    enabled: scalar(variable(env, 'TIERGATE_TRACING'), 'yesOrNo') ?? inFile.enabled,
    endpoint: scalar(variable(env, 'TIERGATE_TRACING_ENDPOINT'), 'collector') ?? inFile.endpoint,
    variables: Object.fromEntries(names.map((name) => [name, String(env[name]).trim()])),
  };
}

function runProxyOf(env: Env): Config['runProxy'] {
  const [url, token] = [variable(env, 'TIERGATE_RUN_URL'), secret(variable(env, 'TIERGATE_RUN_TOKEN'))];
  if (!url || !token) return undefined;
  if (!/^http:\/\/127\.0\.0\.1:\d+$/.test(url.text)) url.reject('is set by `tiergate run` alone. Unset it.');
  return { url: url.text, token };
}

/** What is left to go on when the settings file does not load. Throws a UsageError for a mistake in a variable. */
export function loadConfigWithoutFile(env: Env): Config {
  return buildConfig({ env }, homeOf(env));
}

/** Flags beat variables, which beat the file, which beats the defaults. Throws a UsageError for any mistake. */
export function loadConfig(sources: Sources): Config {
  const home = homeOf(sources.env);
  return buildConfig(sources, home, settingsFile(sources, home));
}

function buildConfig(sources: Sources, home: string, file?: string): Config {
  const { env } = sources;
  const text = file ? readTextFile(file) : '';
  const settings = file ? parseYaml(text, settingsSchema, { file }) : defaultSettings();
  const fail: Fail = (path, problem) => {
    throw yamlMistake(text, { file: file ?? SETTINGS_FILE }, path, problem);
  };
  const folder = file ? dirname(file) : home;
  const besideFile = (path: string) => resolvePath(path, folder, env);

  function store(): { path: string } | { url: string } {
    const inVariable = variable(env, 'TIERGATE_STORE_URL');
    if (inVariable) return storeAt(inVariable, '.', env);
    if (!settings.store.url) return { path: join(home, 'tiergate.db') };
    return storeAt({ text: settings.store.url, reject: (problem) => fail(['store', 'url'], problem) }, folder, env);
  }

  const upstream = forwardingProvider(env);
  const providers = upstream ? [upstream] : configuredProviders(settings, env, fail);
  const catalogue = buildCatalogue(settings, { providers, upstream }, fail);
  const canServe = Object.values(catalogue.tiers).some(({ provider }) => provider.usable);
  const { routeModels, maxEffort, fableColdTokens, judge, rules } = settings.routing;
  return {
    home,
    file,
    mode: upstream ? 'forwarding' : canServe ? 'live' : 'preview',
    logLevel: scalar(variable(env, 'TIERGATE_LOG_LEVEL'), 'logLevel') ?? settings.logLevel,
    server: serverOf(sources, settings.server),
    providers,
    corporateProxy: corporateProxy(env),
    runProxy: runProxyOf(env),
    catalogue,
    fallback: settings.fallback,
    budgets: budgetsOf(env, settings.budgets),
    limits: settings.limits,
    routing: {
      routeModels: routeModels.map(globToRegExp),
      maxEffort,
      fableColdTokens,
      judge,
      rules: rules ? besideFile(rules) : shippedPath('policies', 'dispatch.yaml'),
    },
    contracts: { enabled: settings.contracts.enabled, dirs: settings.contracts.dirs.map(besideFile) },
    evidence: { enabled: settings.evidence.enabled, runners: settings.evidence.runners.map(besideFile) },
    loop: { ...settings.loop, read: settings.loop.read.map(besideFile) },
    guards: settings.guards,
    tracing: tracingOf(env, settings.tracing),
    store: { ...store(), home, retentionDays: settings.store.retentionDays },
  };
}
