import { isCloudApi } from '../core/cloud.ts';
import { getFormatName, type KeySource, type Provider, UPSTREAM_APIS, type WireFormatName } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { CLOUD_FIELDS, resolveCloud } from './clouds.ts';
import { isLoopback } from './listen-address.ts';
import { findOverrides } from './model-entries.ts';
import { findShippedProvider, splitModelName } from './model-name.ts';
import { CHAT_SETTINGS, isWrittenForChat } from './openai-api.ts';
import { resolvePath } from './paths.ts';
import type { FileSettings, ProviderSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';
import { type Env, parseSecret, readAliasedVariable, readVariable, type TextSetting } from './variables.ts';

const SHIPPED_NAMES = Object.keys(shipped.providers);
const KEY_SETTINGS = ['apiKeyEnv', 'apiKeyFile', 'apiKeyCommand'] as const;
const KEY_HEADERS: Record<WireFormatName, string> = {
  messages: 'x-api-key',
  chat: 'authorization',
  responses: 'authorization',
  gemini: 'x-goog-api-key',
};
/** Read if a shipped provider's usual variable is not set. The vendor's own tools take both. */
const OTHER_KEY_VARIABLES: Record<string, string> = { google: 'GOOGLE_API_KEY' };
const CREDENTIAL_PARAMETER = /key|token|secret|password|sig|auth/i;

/** The variable that overrides a provider's `baseUrl`, if it has one. */
export function getAddressVariable(providerName: string) {
  return providerName === 'anthropic' ? 'TIERGATE_ANTHROPIC_BASE_URL' : undefined;
}

function parseBaseUrl(address: TextSetting, hasKey: boolean): URL {
  const url = URL.canParse(address.text) ? new URL(address.text) : undefined;
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    return address.reject('must be a URL that starts with https:// or http://.');
  }
  if (url.username || url.password || [...url.searchParams.keys()].some((name) => CREDENTIAL_PARAMETER.test(name))) {
    address.reject('must not hold a user name, password or key. Put the key in a variable.');
  }
  if (hasKey && url.protocol === 'http:' && !isLoopback(url.hostname)) {
    address.reject(`a key would travel unencrypted to ${url.hostname}. Use https://, or a loopback address.`);
  }
  return url;
}

function findProfileByAddress({ hostname, port }: URL): string | undefined {
  const matchesUrl = (address: string) => address === hostname || address === `:${port}`;
  return Object.entries(shipped.hosts).find(([, { addresses }]) => addresses.some(matchesUrl))?.[0];
}

/** The shipped provider that has this name, or else this address. A local server's address says nothing. */
function findVendor(name: string, { hostname }: URL): string | undefined {
  if (SHIPPED_NAMES.includes(name)) return name;
  const isThere = ({ baseUrl }: ProviderSettings) =>
    baseUrl && `.${hostname}`.endsWith(`.${new URL(baseUrl).hostname}`);
  return isLoopback(hostname) ? undefined : Object.entries(shipped.providers).find(([, entry]) => isThere(entry))?.[0];
}

function toProvider(
  name: string,
  settings: ProviderSettings & Pick<Provider, 'api'>,
  address: TextSetting,
  key?: TextSetting,
  keySource?: KeySource,
): Provider {
  const {
    api,
    like: namedProfile,
    apiKeyEnv,
    apiKeyFile: _file,
    apiKeyCommand: _command,
    sessionHeader,
    ...overrides
  } = settings;
  const apiKey = parseSecret(key);
  // Without a key, these two fall back on the cloud's own credentials.
  const hasOwnCredentials = api === 'bedrock' || api === 'vertex';
  const url = parseBaseUrl(address, apiKey !== undefined || keySource !== undefined || hasOwnCredentials);
  const common = {
    name,
    vendor: findVendor(name, url),
    baseUrl: url.origin + url.pathname.replace(/\/$/, '') + url.search,
    apiKeyEnv: apiKeyEnv ?? undefined,
    apiKey,
    keySource,
    sessionHeader,
    usable: !apiKeyEnv || apiKey !== undefined || hasOwnCredentials,
  };
  if (getFormatName({ api }) !== 'chat') {
    const usualHeader = hasOwnCredentials ? 'authorization' : KEY_HEADERS[getFormatName({ api })];
    const { headers = {}, apiKeyHeader = usualHeader } = overrides;
    return { ...common, api, headers, apiKeyHeader };
  }

  // A known address implies its profile, whatever the provider is called.
  const like = namedProfile === undefined ? findProfileByAddress(url) : (namedProfile ?? undefined);
  const {
    headers,
    apiKeyHeader,
    sessionHeader: profileHeader,
    ...quirks
  } = {
    ...shipped.quirks,
    ...shipped.hosts[like ?? '']?.quirks,
    ...overrides,
  };
  return { ...common, api, like, headers, apiKeyHeader, sessionHeader: sessionHeader ?? profileHeader, quirks };
}

/** The one provider of forwarding mode, if that mode is on. */
export function readForwardingProvider(env: Env): Provider | undefined {
  const address = readVariable(env, 'UPSTREAM_OPENAI_URL');
  return (
    address && toProvider('upstream', { api: 'openai-chat' }, address, readAliasedVariable(env, 'UPSTREAM_AUTH_TOKEN'))
  );
}

/**
 * The providers that the settings name. No other provider's key is read, so that a key which happens to be in the
 * environment is never billed.
 */
function listNamedProviders(settings: FileSettings): string[] {
  const findProvider = (name: string) => {
    const { id, provider } = splitModelName(name, settings);
    return provider ?? findOverrides(settings, id)?.provider ?? findShippedProvider(id, settings.use);
  };
  return [
    settings.use,
    ...Object.keys(settings.providers),
    ...[...Object.keys(settings.models), ...Object.values(settings.tiers).flat()].map(findProvider),
  ].filter((name) => name !== undefined);
}

/** Fills in the settings that `like` implies. They never include an address or a key. */
function withProfile(name: string, settings: ProviderSettings, fail: FailAtKey): ProviderSettings {
  const profiles = Object.keys(shipped.hosts);
  if (settings.api && getFormatName({ api: settings.api }) !== 'chat') {
    const quirk = Object.keys(settings).find((key) => CHAT_SETTINGS.includes(key));
    return quirk ? fail(['providers', name, quirk], 'applies only to api: openai-chat. Remove it.') : settings;
  }
  const written = settings.like === undefined ? matchName(name, profiles) : settings.like;
  if (!written) return settings;
  const like =
    matchName(written, profiles) ??
    fail(['providers', name, 'like'], `not a known provider profile. ${suggest(written, profiles)}`);
  return { api: 'openai-chat', ...settings, like };
}

function toKeySource(name: string, settings: ProviderSettings, folder: string, env: Env): KeySource | undefined {
  const { apiKeyFile: file, apiKeyCommand: command } = settings;
  if (file) return { setting: `providers.${name}.apiKeyFile`, file: resolvePath(file, folder, env) };
  return command ? { setting: `providers.${name}.apiKeyCommand`, command, cwd: folder } : undefined;
}

/**
 * An entry that gives Google or a cloud another API stands for some other server, such as a gateway. It inherits nothing,
 * so that the server is not sent a key which was never meant for it.
 */
function replacesShipped(name: string, { like, api = like ? 'openai-chat' : undefined }: ProviderSettings): boolean {
  const usual = shipped.providers[name]?.api;
  return (usual === 'gemini' || isCloudApi(usual)) && api !== undefined && api !== usual;
}

/** Each provider's shipped settings, with the file's over them. */
function mergeProviderSettings(settings: FileSettings, env: Env, fail: FailAtKey): Map<string, ProviderSettings> {
  const merged = new Map<string, ProviderSettings>();
  for (const [name, entry] of Object.entries(shipped.providers)) {
    const other = OTHER_KEY_VARIABLES[name];
    const usesOther = other && readVariable(env, other) && !readVariable(env, entry.apiKeyEnv ?? '');
    merged.set(name, usesOther ? { ...entry, apiKeyEnv: other } : entry);
  }
  for (const [written, overrides] of Object.entries(settings.providers)) {
    const name = matchName(written, SHIPPED_NAMES) ?? written;
    const [first, second] = KEY_SETTINGS.filter((setting) => overrides[setting]);
    if (second) fail(['providers', written, second], `cannot be set together with ${first}. Remove one.`);
    const inherited = replacesShipped(name, overrides) ? {} : merged.get(name);
    merged.set(name, { ...inherited, ...(first && { apiKeyEnv: null }), ...overrides });
  }
  return merged;
}

/** `folder` is that of the settings file. */
export function buildProviders(settings: FileSettings, folder: string, env: Env, fail: FailAtKey): Provider[] {
  const named = listNamedProviders(settings);
  return [...mergeProviderSettings(settings, env, fail)].map(([name, entry]) => {
    const isChat = isWrittenForChat(name, settings);
    const {
      api,
      baseUrl: written,
      ...rest
    } = withProfile(name, isChat ? { ...entry, api: 'openai-chat' } : entry, fail);
    const wanted = matchName(name, named) !== undefined;
    const onCloud = isCloudApi(api) ? resolveCloud(name, api, entry, wanted ? env : {}) : undefined;
    const baseUrl = onCloud?.baseUrl ?? written;
    if (!api || !baseUrl) {
      const hint = `To change a shipped provider, use its name. ${suggest(name, SHIPPED_NAMES)}`;
      fail(
        ['providers', name],
        `a new provider needs baseUrl, and api (${UPSTREAM_APIS.join(' or ')}) or like. ${hint}`,
      );
    }
    for (const [field, apis] of Object.entries(CLOUD_FIELDS)) {
      if (field in rest && !apis.some((other) => other === api)) {
        fail(['providers', name, field], `applies only to api: ${apis.join(' or ')}. Remove it.`);
      }
    }
    const inFile: TextSetting = { text: baseUrl, reject: (problem) => fail(['providers', name, 'baseUrl'], problem) };
    const variable = getAddressVariable(name);
    const address = (variable && readVariable(env, variable)) || onCloud?.address || inFile;
    const key = rest.apiKeyEnv && wanted ? readVariable(env, rest.apiKeyEnv) : undefined;
    const provider = toProvider(name, { api, ...rest }, address, key, toKeySource(name, rest, folder, env));
    return { ...provider, cloud: onCloud?.cloud, usable: provider.usable && wanted };
  });
}
