import { getFormatName, type Provider } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { findNearestClaude } from './claude-ids.ts';
import { getRegionalPercent } from './clouds.ts';
import { findShippedProvider, splitModelName } from './model-name.ts';
import { hasInputAndOutput, scalePrices } from './prices.ts';
import type { FileSettings, ModelSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';

/** A model's settings, shipped and overridden, before its provider is looked up. */
export type CatalogueEntry = ModelSettings & { baseId?: string; pricesBorrowed?: boolean };

/** `upstream` is given in forwarding mode, and then serves every model. */
export interface CatalogueProviders {
  providers: Provider[];
  upstream?: Provider;
}

/** The limits of an unknown model in forwarding mode. They are generous, so that it is the upstream that rejects. */
export const FORWARDED: CatalogueEntry = { context: 2_000_000, maxOutput: 128_000, documents: true };

export const SHIPPED_IDS = Object.keys(shipped.models);

function withOverrides(base: CatalogueEntry, overrides: ModelSettings = {}): CatalogueEntry {
  if (base.pricesBorrowed && overrides.prices) {
    return { ...base, pricesBorrowed: false, longPrompt: null, fastPrices: null, ...overrides };
  }
  // A cache write is priced as a multiple of input, so it follows a new input price.
  const stale = overrides.prices?.input === undefined ? {} : { cacheWrite5m: undefined, cacheWrite1h: undefined };
  const maker = shipped.models[base.baseId ?? '']?.provider;
  const provider = shipped.providers[base.provider ?? ''] ?? shipped.providers[maker ?? ''];
  const followsInput = provider && getFormatName(provider) === 'messages';
  return { ...base, ...overrides, prices: { ...base.prices, ...(followsInput && stale), ...overrides.prices } };
}

function getShippedEntry(baseId: string): CatalogueEntry | undefined {
  const listed = shipped.models[baseId];
  if (!listed) return undefined;
  const { aliases: _, ...settings } = listed;
  const defaults = shipped.defaults[shipped.providers[listed.provider]?.api ?? 'openai-chat'];
  return { ...defaults, ...shipped.hosts[listed.provider]?.models, ...settings, baseId };
}

export function borrowNearestEntry(id: string, entries: Map<string, CatalogueEntry>): CatalogueEntry | undefined {
  const nearest = entries.get(findNearestClaude(id, SHIPPED_IDS) ?? '');
  return nearest && { ...nearest, baseId: undefined, sentId: undefined, pricesBorrowed: true };
}

export function findOverrides({ models }: FileSettings, id: string): ModelSettings | undefined {
  return models[matchName(id, Object.keys(models)) ?? ''];
}

/** Applies how the model differs on this provider, and then what the settings say. */
function onProvider(
  entry: CatalogueEntry,
  name: string,
  providers: Provider[],
  overrides?: ModelSettings,
): CatalogueEntry {
  const provider = providers.find((other) => matchName(name, [other.name]));
  const listed = provider && shipped.serves[provider.like ?? provider.api]?.[entry.baseId ?? ''];
  // Only Chat takes an `extraBody`, which may say where prompts are allowed to go.
  const hasExtraBody = Object.keys({ ...provider?.quirks?.extraBody, ...overrides?.extraBody }).length > 0;
  const served = hasExtraBody ? { ...listed, api: undefined } : listed;
  const percent = provider ? getRegionalPercent(provider, overrides?.sentId) : 100;
  return withOverrides({ ...scalePrices(withOverrides(entry, served), percent), provider: name }, overrides);
}

export function mergeEntries(
  settings: FileSettings,
  { providers, upstream }: CatalogueProviders,
  fail: FailAtKey,
): Map<string, CatalogueEntry> {
  const entries = new Map<string, CatalogueEntry>();
  for (const [id, { provider, aliases = [] }] of Object.entries(shipped.models)) {
    const overrides = findOverrides(settings, id);
    const providerName = overrides?.provider ?? findShippedProvider(id, settings.use) ?? provider;
    const entry = onProvider(getShippedEntry(id) ?? {}, providerName, providers, overrides);
    entries.set(id, entry);
    for (const alias of aliases) entries.set(alias, withOverrides(entry, findOverrides(settings, alias)));
  }
  const listedIds = [...entries.keys()];
  for (const [id, declared] of Object.entries(settings.models)) {
    if (matchName(id, listedIds) || splitModelName(id, settings).provider) continue;
    if (!declared.provider && !upstream) {
      fail(['models', id], `not a shipped model, so it needs a provider. ${suggest(id, listedIds)}`);
    }
    if (declared.prices && !hasInputAndOutput(declared.prices)) {
      fail(['models', id, 'prices'], 'a new model needs both input and output, in US dollars per million tokens.');
    }
    entries.set(id, withOverrides(borrowNearestEntry(id, entries) ?? (upstream ? FORWARDED : {}), declared));
  }
  return entries;
}

/** The id and the entry that a name such as `MODEL@PROVIDER` means. Undefined if MODEL is not in the catalogue. */
export function resolveName(
  name: string,
  entries: Map<string, CatalogueEntry>,
  settings: FileSettings,
  providers: Provider[],
): [string, CatalogueEntry] | undefined {
  const { id: written, provider } = splitModelName(name, settings);
  const id = matchName(written, entries.keys()) ?? '';
  const usual = entries.get(id);
  if (!usual || !provider) return usual && [id, usual];
  const overrides = findOverrides(settings, name);
  if (matchName(provider, [usual.provider ?? ''])) return [id, withOverrides(usual, overrides)];
  // What the settings say of a shipped model, such as its price, holds for its usual provider alone.
  const base = getShippedEntry(usual.baseId ?? '') ?? { ...usual, baseId: id };
  return [`${id}@${provider}`, onProvider({ ...base, sentId: id }, provider, providers, overrides)];
}
