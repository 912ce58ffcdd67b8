import { isDeepStrictEqual } from 'node:util';
import { loadConfig } from '../../../config/load.ts';
import type { FileSettings } from '../../../config/schema.ts';
import type { Config } from '../../../core/config.ts';
import { type Model, TIERS, toUsdPrices } from '../../../core/model.ts';
import { getCatalogueAge } from '../../../doctor/prices.ts';
import { printReport, type ReportOptions } from '../../output.ts';
import { formatTable } from '../../table.ts';

function withoutPrices(settings: FileSettings): FileSettings {
  const entries = Object.entries(settings.models).map(([id, { prices, longPrompt, fastPrices, ...rest }]) => [
    id,
    rest,
  ]);
  return { ...settings, models: Object.fromEntries(entries) };
}

/** `unedited` is the same model without the user's prices. The catalogue's date says nothing of those. */
function findPriceSource(model: Model, unedited?: Model): 'catalogue' | 'settings' | 'assumed' {
  if (!model.priceKnown) return 'assumed';
  const listPrices = (each: Model) => [each.priceKnown, each.prices, each.longPrompt, each.fastPrices];
  return unedited && isDeepStrictEqual(listPrices(model), listPrices(unedited)) ? 'catalogue' : 'settings';
}

function describeModel(model: Model, { catalogue }: Config, unedited?: Model) {
  const { id, sentId, provider, context, maxOutput, prices, longPrompt, fastPrices } = model;
  return {
    id,
    sentId,
    provider: provider.name,
    usable: provider.usable,
    tiers: TIERS.filter((tier) => catalogue.tierLists[tier]?.some((listed) => listed.id === id)),
    context,
    maxOutput,
    prices: toUsdPrices(prices),
    longPrompt: longPrompt ? { ...longPrompt, prices: toUsdPrices(longPrompt.prices) } : null,
    fastPrices: fastPrices ? toUsdPrices(fastPrices) : null,
    priceSource: findPriceSource(model, unedited),
  };
}

function toRow(model: ReturnType<typeof describeModel>): string[] {
  const { id, provider, usable, tiers, context, prices, longPrompt, priceSource } = model;
  const notes = [
    priceSource !== 'catalogue' && (priceSource === 'assumed' ? 'assumed prices' : 'your prices'),
    longPrompt && `other prices above ${longPrompt.aboveTokens.toLocaleString('en-US')} tokens`,
  ];
  return [
    ...[id, provider, usable ? 'yes' : 'no', tiers.join(', '), context.toLocaleString('en-US')],
    ...[prices.input, prices.output, prices.cacheRead, prices.cacheWrite5m].map(String),
    notes.filter(Boolean).join('; '),
  ];
}

export function list(options: ReportOptions): void {
  const sources = { env: process.env, file: options.config };
  const config = loadConfig(sources);
  const unedited = loadConfig({ ...sources, editSettings: withoutPrices }).catalogue.models;
  const models = [...config.catalogue.models.values()]
    .map((model) => describeModel(model, config, unedited.get(model.id)))
    .sort((a, b) => Number(b.usable) - Number(a.usable));
  const { asOf, ageDays, sentence } = getCatalogueAge(Date.now());
  const heading = [
    'model',
    'provider',
    'usable',
    'tier',
    'context',
    'input',
    'output',
    'cache read',
    'cache write',
    '',
  ];
  printReport('models', { asOf, ageDays, models }, options, () => [
    ...formatTable([heading, ...models.map(toRow)], [4, 5, 6, 7, 8]),
    '',
    `Prices are US dollars per million tokens. ${sentence}`,
    "`tiergate models check` compares it with each provider's own list.",
  ]);
}
