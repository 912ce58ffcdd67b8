import { readFileSync } from 'node:fs';
import { CLOUD_APIS, type CloudApi, type CloudFeatures } from '../core/cloud.ts';
import type { ChatQuirks, Model, Provider, Tier, UpstreamApi } from '../core/model.ts';
import { shippedPath } from '../lib/package.ts';
import type { ModelSettings, ProviderSettings, UsdPrices } from './schema.ts';

export type ModelCapabilities = Omit<
  Model,
  'id' | 'baseId' | 'sentId' | 'provider' | 'tier' | 'prices' | 'longPrompt' | 'fastPrices' | 'priceKnown'
>;

interface ProviderProfile {
  /** The host names, or `:port`, by which a base URL is known to be this provider's. */
  addresses: string[];
  quirks: Partial<ChatQuirks> & Pick<Provider, 'sessionHeader'>;
  /** How its models differ from the defaults. */
  models: Partial<ModelCapabilities>;
}

interface ShippedCatalogue {
  /** The date of the prices. */
  asOf: string;
  /** Only a provider on a cloud has no `baseUrl`. */
  providers: Record<string, ProviderSettings & { api: UpstreamApi }>;
  clouds: Record<CloudApi, CloudFeatures>;
  /** The quirks of a provider that has no profile. */
  quirks: ChatQuirks & Pick<Provider, 'headers' | 'apiKeyHeader'>;
  hosts: Record<string, ProviderProfile>;
  /** The tiers that `use` sets, by the name of their provider. */
  uses: Record<string, Record<Tier, string>> & { anthropic: Record<Tier, string> };
  /**
   * The models that a provider serves besides its own, with how each differs there. A provider is looked up by its
   * profile, or else by its API.
   */
  serves: Record<string, Record<string, ModelSettings>>;
  /** Claude's advisor tool may name only a model whose rank is at least that of the model which calls it. */
  advisorRanks: Record<string, number>;
  /** For a model of which no price is known. */
  assumedPrices: UsdPrices;
  /** What a model can do unless its entry says otherwise, by its provider's API. */
  defaults: Record<UpstreamApi, ModelCapabilities>;
  /** Entries as in the user's file, newest first within a family. */
  models: Record<string, ModelSettings & { provider: string; aliases?: string[] }>;
}

// JSON, and checked by a test instead of here, because every command pays for reading it.
export const shipped = JSON.parse(readFileSync(shippedPath('policies', 'models.json'), 'utf8')) as ShippedCatalogue;
for (const api of CLOUD_APIS) shipped.defaults[api] = shipped.defaults.anthropic;

/** The name among `known` that `written` means in any letter case. */
export function matchName(written: string, known: Iterable<string>): string | undefined {
  const names = [...known];
  return names.includes(written) ? written : names.find((name) => name.toLowerCase() === written.toLowerCase());
}
