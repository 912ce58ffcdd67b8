import { getFormatName, type Provider, UPSTREAM_APIS } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { isLoopback } from './listen-address.ts';
import { findShippedProvider, splitModelName } from './model-name.ts';
import type { FileSettings, ProviderSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';
import { type Env, parseSecret, readAliasedVariable, readVariable, type TextSetting } from './variables.ts';

const CHAT_QUIRKS = Object.keys(shipped.quirks).filter((key) => key !== 'headers' && key !== 'apiKeyHeader');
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

function toProvider(
  name: string,
  settings: ProviderSettings & Pick<Provider, 'api'>,
  address: TextSetting,
  key?: TextSetting,
): Provider {
  const { api, like: namedProfile, apiKeyEnv, ...overrides } = settings;
  const apiKey = parseSecret(key);
  const url = parseBaseUrl(address, apiKey !== undefined);
  const common = {
    name,
    baseUrl: url.origin + url.pathname.replace(/\/$/, '') + url.search,
    apiKeyEnv: apiKeyEnv ?? undefined,
    apiKey,
    usable: !apiKeyEnv || apiKey !== undefined,
  };
  if (getFormatName({ api }) !== 'chat') {
    const { headers = {}, apiKeyHeader = 'x-api-key' } = overrides;
    return { ...common, api, headers, apiKeyHeader };
  }

  // A known address implies its profile, whatever the provider is called.
  const like = namedProfile === undefined ? findProfileByAddress(url) : (namedProfile ?? undefined);
  const { headers, apiKeyHeader, ...quirks } = {
    ...shipped.quirks,
    ...shipped.hosts[like ?? '']?.quirks,
    ...overrides,
  };
  return { ...common, api, like, headers, apiKeyHeader, quirks };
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
    const declared = settings.models[matchName(id, Object.keys(settings.models)) ?? ''];
    return provider ?? declared?.provider ?? findShippedProvider(id, settings.use);
  };
  return [
    settings.use,
    ...Object.keys(settings.providers),
    ...[...Object.keys(settings.models), ...Object.values(settings.tiers)].map(findProvider),
  ].filter((name) => name !== undefined);
}

/** Fills in the settings that `like` implies. They never include an address or a key. */
function withProfile(name: string, settings: ProviderSettings, fail: FailAtKey): ProviderSettings {
  const profiles = Object.keys(shipped.hosts);
  if (settings.api && getFormatName({ api: settings.api }) !== 'chat') {
    const quirk = Object.keys(settings).find((key) => key === 'like' || CHAT_QUIRKS.includes(key));
    return quirk ? fail(['providers', name, quirk], 'applies only to api: openai-chat. Remove it.') : settings;
  }
  const written = settings.like === undefined ? matchName(name, profiles) : settings.like;
  if (!written) return settings;
  const like =
    matchName(written, profiles) ??
    fail(['providers', name, 'like'], `not a known provider profile. ${suggest(written, profiles)}`);
  return { api: 'openai-chat', ...settings, like };
}

export function buildProviders(settings: FileSettings, env: Env, fail: FailAtKey): Provider[] {
  const shippedNames = Object.keys(shipped.providers);
  const merged = new Map<string, ProviderSettings>(Object.entries(shipped.providers));
  for (const [written, overrides] of Object.entries(settings.providers)) {
    const name = matchName(written, shippedNames) ?? written;
    merged.set(name, { ...merged.get(name), ...overrides });
  }
  const named = listNamedProviders(settings);
  return [...merged].map(([name, entry]) => {
    const { api, baseUrl, ...rest } = withProfile(name, entry, fail);
    if (!api || !baseUrl) {
      const hint = `To change a shipped provider, use its name. ${suggest(name, shippedNames)}`;
      fail(
        ['providers', name],
        `a new provider needs baseUrl, and api (${UPSTREAM_APIS.join(' or ')}) or like. ${hint}`,
      );
    }
    const inFile: TextSetting = { text: baseUrl, reject: (problem) => fail(['providers', name, 'baseUrl'], problem) };
    const variable = getAddressVariable(name);
    const address = (variable && readVariable(env, variable)) || inFile;
    const wanted = matchName(name, named) !== undefined;
    const key = rest.apiKeyEnv && wanted ? readVariable(env, rest.apiKeyEnv) : undefined;
    const provider = toProvider(name, { api, ...rest }, address, key);
    return { ...provider, usable: provider.usable && wanted };
  });
}
