import type { Catalogue } from '../core/config.ts';
import { getFormatName, hasServerContext, type Model, type Provider, TIERS, type Tier } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { findNearestClaude, getFamilyTier, isClaude, isOlder, isWellFormed } from './claude-ids.ts';
import { hasInputAndOutput, resolvePricing } from './prices.ts';
import type { FileSettings, ModelSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';

/** A model's settings, shipped and overridden, before its provider is looked up. */
type CatalogueEntry = ModelSettings & { pricesBorrowed?: boolean };

/** The limits of an unknown model in forwarding mode. They are generous, so that it is the upstream that rejects. */
const FORWARDED: CatalogueEntry = { context: 2_000_000, maxOutput: 128_000, documents: true };

const SHIPPED_IDS = Object.keys(shipped.models);

function withOverrides(base: CatalogueEntry, overrides: ModelSettings = {}): CatalogueEntry {
  if (base.pricesBorrowed && overrides.prices) {
    return { ...base, pricesBorrowed: false, longPrompt: null, fastPrices: null, ...overrides };
  }
  // A cache write is priced as a multiple of input, so it follows a new input price.
  const stale = overrides.prices?.input === undefined ? {} : { cacheWrite5m: undefined, cacheWrite1h: undefined };
  const provider = shipped.providers[base.provider ?? ''];
  const followsInput = provider && getFormatName(provider) === 'messages';
  return { ...base, ...overrides, prices: { ...base.prices, ...(followsInput && stale), ...overrides.prices } };
}

function borrowNearestEntry(id: string, entries: Map<string, CatalogueEntry>): CatalogueEntry | undefined {
  const nearest = entries.get(findNearestClaude(id, SHIPPED_IDS) ?? '');
  return nearest && { ...nearest, pricesBorrowed: true };
}

function mergeEntries(
  declared: FileSettings['models'],
  forwarding: boolean,
  fail: FailAtKey,
): Map<string, CatalogueEntry> {
  const findOverrides = (id: string) => declared[matchName(id, Object.keys(declared)) ?? ''];
  const entries = new Map<string, CatalogueEntry>();
  for (const [id, { aliases = [], ...listed }] of Object.entries(shipped.models)) {
    const defaults = shipped.defaults[shipped.providers[listed.provider]?.api ?? 'openai-chat'];
    const entry = withOverrides(
      { ...defaults, ...shipped.hosts[listed.provider]?.models, ...listed },
      findOverrides(id),
    );
    entries.set(id, entry);
    for (const alias of aliases) entries.set(alias, withOverrides(entry, findOverrides(alias)));
  }
  const listedIds = [...entries.keys()];
  for (const [id, settings] of Object.entries(declared)) {
    if (matchName(id, listedIds)) continue;
    if (!settings.provider && !forwarding) {
      fail(['models', id], `not a shipped model, so it needs a provider. ${suggest(id, listedIds)}`);
    }
    if (settings.prices && !hasInputAndOutput(settings.prices)) {
      fail(['models', id, 'prices'], 'a new model needs both input and output, in US dollars per million tokens.');
    }
    entries.set(id, withOverrides(borrowNearestEntry(id, entries) ?? (forwarding ? FORWARDED : {}), settings));
  }
  return entries;
}

function toModel(id: string, { pricesBorrowed, ...entry }: CatalogueEntry, provider: Provider): Model {
  const { prices, longPrompt, fastPrices, ...capabilities } = entry;
  const priced = resolvePricing({ prices, longPrompt, fastPrices }, provider.api);
  return {
    ...shipped.defaults[provider.api],
    ...shipped.hosts[provider.like ?? '']?.models,
    ...capabilities,
    ...priced,
    id,
    provider,
    tier: getFamilyTier(id),
    priceKnown: priced.priceKnown && !pricesBorrowed,
  };
}

/** `upstream` is given in forwarding mode, and then serves every model. */
export function buildCatalogue(
  settings: FileSettings,
  { providers, upstream }: { providers: Provider[]; upstream?: Provider },
  fail: FailAtKey,
): Catalogue {
  const entries = mergeEntries(settings.models, upstream !== undefined, fail);
  const providerNames = providers.map(({ name }) => name);
  const findProvider = (id: string, { provider: written = '' }: CatalogueEntry) =>
    upstream ??
    providers.find(({ name }) => name === matchName(written, providerNames)) ??
    fail(['models', id, 'provider'], `no such provider. Add it under providers. ${suggest(written, providerNames)}`);

  const models = new Map([...entries].map(([id, entry]) => [id, toModel(id, entry, findProvider(id, entry))]));

  for (const [id, { provider }] of models) {
    const declared = settings.models[matchName(id, Object.keys(settings.models)) ?? ''];
    if (!upstream && declared && !declared.context && hasServerContext(provider)) {
      fail(['models', id], `needs context: the number of tokens that the ${provider.name} server was started with.`);
    }
  }

  function tierModel(tier: Tier, written: string): Model {
    const listed = models.get(matchName(written, models.keys()) ?? '');
    if (listed) return listed;
    const entry = borrowNearestEntry(written, entries);
    if (upstream) return toModel(written, entry ?? FORWARDED, upstream);
    if (entry && isWellFormed(written)) return toModel(written, entry, findProvider(written, entry));
    const hint = suggest(written, [...models.keys()]);
    return fail(['tiers', tier], `not a model in the catalogue. Add it under models, with its provider. ${hint}`);
  }

  const tierIds = upstream ? settings.tiers : { ...shipped.tiers, ...settings.tiers };
  const tiers: Catalogue['tiers'] = {};
  for (const tier of TIERS) {
    const id = tierIds[tier];
    if (id) tiers[tier] = { ...tierModel(tier, id), tier };
  }
  // A model may serve several tiers. Requested by its id, it counts as its family's tier, or else as the lowest.
  for (const model of Object.values(tiers)) {
    const ofFamily = tiers[getFamilyTier(model.id) ?? 'cheap'];
    models.set(model.id, ofFamily?.id === model.id ? ofFamily : model);
  }

  const claudeProvider = [...models.values()].find(
    ({ id, provider }) => isClaude(id) && getFormatName(provider) === 'messages' && provider.usable,
  )?.provider;

  function unlisted(id: string): Model | undefined {
    const entry = borrowNearestEntry(id, entries);
    if (upstream) return toModel(id, entry ?? FORWARDED, upstream);
    if (!entry || isOlder(id, findNearestClaude(id, SHIPPED_IDS) ?? id)) return undefined;
    return claudeProvider && toModel(id, entry, claudeProvider);
  }

  return { models, tiers, unlisted };
}
