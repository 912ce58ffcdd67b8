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
      // Nobody chose this model, so it may not cost more than the most expensive usable one in the tiers.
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
