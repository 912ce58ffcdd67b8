import type { Catalogue } from '../core/config.ts';
import { getFormatName, hasServerContext, type Model, type Provider, TIERS, type Tier } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { findNearestClaude, getFamilyTier, isClaude, isOlder, isWellFormed } from './claude-ids.ts';
import { getRegionalPercent, toCloudId } from './clouds.ts';
import { findShippedProvider, splitModelName } from './model-name.ts';
import { hasInputAndOutput, resolvePricing, scalePrices } from './prices.ts';
import type { FileSettings, ModelSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';
import { listSubstituteNames } from './substitutes.ts';

/** A model's settings, shipped and overridden, before its provider is looked up. */
type CatalogueEntry = ModelSettings & { baseId?: string; pricesBorrowed?: boolean };

/** `upstream` is given in forwarding mode, and then serves every model. */
interface CatalogueProviders {
  providers: Provider[];
  upstream?: Provider;
}

/** The limits of an unknown model in forwarding mode. They are generous, so that it is the upstream that rejects. */
const FORWARDED: CatalogueEntry = { context: 2_000_000, maxOutput: 128_000, documents: true };

const SHIPPED_IDS = Object.keys(shipped.models);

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

function borrowNearestEntry(id: string, entries: Map<string, CatalogueEntry>): CatalogueEntry | undefined {
  const nearest = entries.get(findNearestClaude(id, SHIPPED_IDS) ?? '');
  return nearest && { ...nearest, baseId: undefined, sentId: undefined, pricesBorrowed: true };
}

function findOverrides({ models }: FileSettings, id: string): ModelSettings | undefined {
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
  const served = provider && shipped.serves[provider.like ?? provider.api]?.[entry.baseId ?? ''];
  const percent = provider ? getRegionalPercent(provider, overrides?.sentId) : 100;
  return withOverrides({ ...scalePrices(withOverrides(entry, served), percent), provider: name }, overrides);
}

function mergeEntries(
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
function resolveName(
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

function toModel(id: string, { pricesBorrowed, api, ...entry }: CatalogueEntry, listed: Provider): Model {
  const provider = api && listed.quirks ? { ...listed, api, quirks: undefined } : listed;
  const { prices, longPrompt, fastPrices, ...capabilities } = entry;
  const priced = resolvePricing({ prices, longPrompt, fastPrices }, provider.api);
  return {
    ...shipped.defaults[provider.api],
    ...shipped.hosts[provider.like ?? '']?.models,
    ...capabilities,
    ...priced,
    id,
    baseId: entry.baseId ?? id,
    sentId: toCloudId(entry.sentId ?? id, provider),
    provider,
    tier: getFamilyTier(entry.baseId ?? id),
    priceKnown: priced.priceKnown && !pricesBorrowed,
  };
}

export function buildCatalogue(
  settings: FileSettings,
  { providers, upstream }: CatalogueProviders,
  fail: FailAtKey,
): Catalogue {
  const entries = mergeEntries(settings, { providers, upstream }, fail);
  const tierNames = upstream ? settings.tiers : { ...shipped.uses[settings.use], ...settings.tiers };
  const idsByName = new Map<string, string>();
  for (const name of new Set([...Object.keys(settings.models), ...Object.values(tierNames).flat()])) {
    const resolved = resolveName(name, entries, settings, providers);
    if (resolved) {
      entries.set(...resolved);
      idsByName.set(name, resolved[0]);
    } else if (name in settings.models) {
      fail(['models', name], `names no model in the catalogue before its @. ${suggest(name, [...entries.keys()])}`);
    }
  }
  const providerNames = providers.map(({ name }) => name);
  const findProvider = (id: string, { provider: written = '' }: CatalogueEntry) =>
    upstream ??
    providers.find(({ name }) => name === matchName(written, providerNames)) ??
    fail(['models', id, 'provider'], `no such provider. Add it under providers. ${suggest(written, providerNames)}`);

  const models = new Map([...entries].map(([id, entry]) => [id, toModel(id, entry, findProvider(id, entry))]));

  for (const [id, { provider }] of models) {
    const declared = findOverrides(settings, id);
    if (!upstream && declared && !declared.context && hasServerContext(provider)) {
      fail(['models', id], `needs context: the number of tokens that the ${provider.name} server was started with.`);
    }
  }

  function tierModel(tier: Tier, written: string): Model {
    const listed = models.get(idsByName.get(written) ?? '');
    if (listed) return listed;
    const entry = borrowNearestEntry(written, entries);
    if (upstream) return toModel(written, entry ?? FORWARDED, upstream);
    if (entry && isWellFormed(written)) return toModel(written, entry, findProvider(written, entry));
    const hint = suggest(written, [...models.keys()]);
    const [, id = '', provider = ''] = /^(.+)@(.+)$/.exec(written) ?? [];
    if (models.has(id)) {
      fail(
        ['tiers', tier],
        `${provider} is not a provider. Add it under providers. ${suggest(provider, providerNames)}`,
      );
    }
    return fail(['tiers', tier], `not a model in the catalogue. Add it under models, with its provider. ${hint}`);
  }

  const tiers: Catalogue['tiers'] = {};
  const tierLists: Catalogue['tierLists'] = {};
  for (const tier of TIERS) {
    const list = [tierNames[tier] ?? []].flat().map((name) => ({ ...tierModel(tier, name), tier }));
    const repeated = list.find((model) => model !== list.find(({ id }) => id === model.id));
    if (repeated) {
      fail(['tiers', tier], `lists ${repeated.id} twice. For a second key, add a provider and write MODEL@PROVIDER.`);
    }
    if (list.length === 0) continue;
    tierLists[tier] = list;
    tiers[tier] = list.find(({ provider }) => provider.usable) ?? list[0];
  }
  const serving = Object.values(tierLists).flat();
  // A model may serve several tiers. Requested by its id, it counts as its family's tier, or else as the lowest.
  for (const model of serving) {
    const ofFamily = tierLists[getFamilyTier(model.baseId) ?? 'cheap'];
    models.set(model.id, ofFamily?.find(({ id }) => id === model.id) ?? model);
  }

  const substitutes: Catalogue['substitutes'] = {};
  const highestPrice = Math.max(...serving.map(({ provider, prices }) => (provider.usable ? prices.output : 0)));
  // An upstream that we merely forward to may have none of the catalogue's models.
  for (const tier of upstream ? [] : TIERS) {
    substitutes[tier] = listSubstituteNames(tier, tierLists[tier] ?? [], serving).flatMap((name) => {
      const [id, entry] = resolveName(name, entries, settings, providers) ?? [];
      if (!id || !entry) return [];
      const model = models.get(id) ?? toModel(id, entry, findProvider(id, entry));
      // Nobody chose this model, so it may not cost more than any that the settings could call.
      if (model.prices.output > highestPrice) return [];
      models.set(id, model);
      return [{ ...model, tier }];
    });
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

  return { models, tiers, tierLists, substitutes, unlisted };
}
