// Turns the models' settings into models, and gives each tier its list and its substitutes.
import type { Catalogue } from '../core/config.ts';
import { getFormatName, hasServerContext, type Model, type Provider, TIERS, type Tier } from '../core/model.ts';
import { suggest } from '../lib/suggest.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { findNearestClaude, getFamilyTier, isClaude, isOlder, isWellFormed } from './claude-ids.ts';
import { toCloudId } from './clouds.ts';
import {
  borrowNearestEntry,
  type CatalogueEntry,
  type CatalogueProviders,
  FORWARDED,
  findOverrides,
  mergeEntries,
  resolveName,
  SHIPPED_IDS,
} from './model-entries.ts';
import { resolvePricing } from './prices.ts';
import type { FileSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';
import { listSubstituteNames } from './substitutes.ts';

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

/** What each step of building the catalogue reads. */
interface CatalogueInput extends CatalogueProviders {
  settings: FileSettings;
  entries: Map<string, CatalogueEntry>;
  fail: FailAtKey;
}

type ModelsById = Map<string, Model>;

function buildModel({ providers, upstream, fail }: CatalogueInput, id: string, entry: CatalogueEntry): Model {
  const { provider: written = '' } = entry;
  const names = providers.map(({ name }) => name);
  const provider =
    upstream ??
    providers.find(({ name }) => name === matchName(written, names)) ??
    fail(['models', id, 'provider'], `no such provider. Add it under providers. ${suggest(written, names)}`);
  return toModel(id, entry, provider);
}

/** Adds an entry for each name that the settings use, such as MODEL@PROVIDER, and returns the id of each. */
function addNamedEntries(
  { settings, entries, providers, fail }: CatalogueInput,
  inTiers: string[],
): Map<string, string> {
  const idsByName = new Map<string, string>();
  for (const name of new Set([...Object.keys(settings.models), ...inTiers])) {
    const resolved = resolveName(name, entries, settings, providers);
    if (resolved) {
      entries.set(...resolved);
      idsByName.set(name, resolved[0]);
    } else if (name in settings.models) {
      fail(['models', name], `names no model in the catalogue before its @. ${suggest(name, [...entries.keys()])}`);
    }
  }
  return idsByName;
}

function buildModels(input: CatalogueInput): ModelsById {
  const { settings, entries, upstream, fail } = input;
  const models = new Map([...entries].map(([id, entry]) => [id, buildModel(input, id, entry)]));
  for (const [id, { provider }] of models) {
    const declared = findOverrides(settings, id);
    if (!upstream && declared && !declared.context && hasServerContext(provider)) {
      fail(['models', id], `needs context: the number of tokens that the ${provider.name} server was started with.`);
    }
  }
  return models;
}

/** The model for a name that a tier has and the catalogue lacks. */
function borrowTierModel(input: CatalogueInput, tier: Tier, written: string): Model {
  const { entries, providers, upstream, fail } = input;
  const entry = borrowNearestEntry(written, entries);
  if (upstream) return toModel(written, entry ?? FORWARDED, upstream);
  if (entry && isWellFormed(written)) return buildModel(input, written, entry);
  const [, id = '', provider = ''] = /^(.+)@(.+)$/.exec(written) ?? [];
  if (entries.has(id)) {
    const names = providers.map(({ name }) => name);
    fail(['tiers', tier], `${provider} is not a provider. Add it under providers. ${suggest(provider, names)}`);
  }
  const hint = suggest(written, [...entries.keys()]);
  return fail(['tiers', tier], `not a model in the catalogue. Add it under models, with its provider. ${hint}`);
}

function buildTiers(
  input: CatalogueInput,
  names: FileSettings['tiers'],
  findListed: (name: string) => Model | undefined,
): Pick<Catalogue, 'tiers' | 'tierLists'> {
  const tiers: Catalogue['tiers'] = {};
  const tierLists: Catalogue['tierLists'] = {};
  for (const tier of TIERS) {
    const written = [names[tier] ?? []].flat();
    const list = written.map((name) => ({ ...(findListed(name) ?? borrowTierModel(input, tier, name)), tier }));
    const repeated = list.find((model) => model !== list.find(({ id }) => id === model.id));
    if (repeated) {
      const fix = 'For a second key, add a provider and write MODEL@PROVIDER.';
      input.fail(['tiers', tier], `lists ${repeated.id} twice. ${fix}`);
    }
    if (list.length === 0) continue;
    tierLists[tier] = list;
    tiers[tier] = list.find(({ provider }) => provider.usable) ?? list[0];
  }
  return { tiers, tierLists };
}

/** Returns each tier's substitutes, and adds to `models` those that it lacks. */
function addSubstitutes(
  input: CatalogueInput,
  tierLists: Catalogue['tierLists'],
  models: ModelsById,
): Catalogue['substitutes'] {
  const { settings, entries, providers } = input;
  const serving = Object.values(tierLists).flat();
  const highestPrice = Math.max(...serving.map(({ provider, prices }) => (provider.usable ? prices.output : 0)));
  const substitutes: Catalogue['substitutes'] = {};
  for (const tier of TIERS) {
    substitutes[tier] = listSubstituteNames(tier, tierLists[tier] ?? [], serving).flatMap((name) => {
      const [id, entry] = resolveName(name, entries, settings, providers) ?? [];
      if (!id || !entry) return [];
      const model = models.get(id) ?? buildModel(input, id, entry);
      // Nobody chose this model, so it may not cost more than the most expensive usable one in the tiers.
      if (model.prices.output > highestPrice) return [];
      models.set(id, model);
      return [{ ...model, tier }];
    });
  }
  return substitutes;
}

function createUnlistedLookup({ entries, upstream }: CatalogueInput, models: ModelsById): Catalogue['unlisted'] {
  const claudeProvider = [...models.values()].find(
    ({ id, provider }) => isClaude(id) && getFormatName(provider) === 'messages' && provider.usable,
  )?.provider;
  return (id) => {
    const entry = borrowNearestEntry(id, entries);
    if (upstream) return toModel(id, entry ?? FORWARDED, upstream);
    if (!entry || isOlder(id, findNearestClaude(id, SHIPPED_IDS) ?? id)) return undefined;
    return claudeProvider && toModel(id, entry, claudeProvider);
  };
}

export function buildCatalogue(settings: FileSettings, providers: CatalogueProviders, fail: FailAtKey): Catalogue {
  const { upstream } = providers;
  const input = { ...providers, settings, entries: mergeEntries(settings, providers, fail), fail };
  const tierNames = upstream ? settings.tiers : { ...shipped.uses[settings.use], ...settings.tiers };
  const idsByName = addNamedEntries(input, Object.values(tierNames).flat());
  const models = buildModels(input);
  const { tiers, tierLists } = buildTiers(input, tierNames, (name) => models.get(idsByName.get(name) ?? ''));
  // A model may serve several tiers. Requested by its id, it counts as its family's tier, or else as the lowest.
  for (const model of Object.values(tierLists).flat()) {
    const ofFamily = tierLists[getFamilyTier(model.baseId) ?? 'cheap'];
    models.set(model.id, ofFamily?.find(({ id }) => id === model.id) ?? model);
  }
  // An upstream that we merely forward to may have none of the catalogue's models.
  const substitutes = upstream ? {} : addSubstitutes(input, tierLists, models);
  return { models, tiers, tierLists, substitutes, unlisted: createUnlistedLookup(input, models) };
}
