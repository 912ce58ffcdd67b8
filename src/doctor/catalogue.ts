// Compares the catalogue with each provider's own list of its models. No call here is billed.
import { type Config, listProvidersInUse, listServingModels } from '../core/config.ts';
import { type Model, type Provider, toUsdPrices } from '../core/model.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { findListed, type ListedModel, readListedModels } from '../upstreams/model-list.ts';
import { prepareModelList } from '../upstreams/prepare.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { type DoctorResult, fail, notChecked, pass, warn } from './finding.ts';
import { probe } from './probe.ts';

export interface ModelDifference {
  model: string;
  field: string;
  catalogue: number | boolean | null;
  provider: number | boolean | string;
  /** A failure makes costs wrong or requests fail. */
  status: 'warn' | 'fail';
}

export interface ProviderComparison extends DoctorResult {
  provider: string;
  /** The fields that its list gives for at least one of our models. */
  compared: string[];
  differences: ModelDifference[];
}

const SEE_DOCTOR = '`tiergate doctor` says what to fix.';
const NO_LIST = notChecked('It gives no list of its models.', '`tiergate doctor` has other ways to ask about them.');
const LIMITS = ['context', 'maxOutput'] as const;
const PRICES = ['input', 'output', 'cacheRead', 'cacheWrite5m', 'cacheWrite1h'] as const;

/** Each figure that the list gives, beside ours. A limit below the provider's only leaves some of it unused. */
function pairFigures(model: Model, listed: ListedModel) {
  const prices = toUsdPrices(model.prices);
  return [
    ...LIMITS.map((field) => ({ field, ours: model[field], theirs: listed[field], mayBeLower: true })),
    ...PRICES.map((kind) => ({
      field: `prices.${kind}`,
      ours: prices[kind],
      theirs: listed.prices[kind],
      mayBeLower: false,
    })),
  ].flatMap(({ theirs, ...pair }) => (theirs === undefined ? [] : { ...pair, theirs }));
}

function compareModel(model: Model, listed: ListedModel | undefined, servesTier: boolean): ModelDifference[] {
  const differs = (
    field: string,
    catalogue: ModelDifference['catalogue'],
    provider: ModelDifference['provider'],
    fails: boolean,
  ) => ({ model: model.id, field, catalogue, provider, status: fails ? 'fail' : 'warn' }) as const;
  // A key need not have access to every model of its provider.
  if (!listed) return [differs('listed', true, false, servesTier)];
  const figures = pairFigures(model, listed).flatMap(({ field, ours, theirs, mayBeLower }) =>
    ours === theirs ? [] : differs(field, ours, theirs, !(mayBeLower && ours < theirs)),
  );
  if (!listed.retires) return figures;
  return [...figures, differs('retires', null, listed.retires, servesTier && Date.parse(listed.retires) <= Date.now())];
}

function summarise(differences: ModelDifference[], found: string): DoctorResult {
  if (differences.length === 0) return pass(found);
  const result = differences.some(({ status }) => status === 'fail') ? fail : warn;
  return result(found, "Put the provider's figures under `models` in the settings, or give the tier another model.");
}

/** The list, or why there is none. The provider's message is left out, since it may quote part of the key. */
async function fetchModelList(connections: Connections, provider: Provider): Promise<ListedModel[] | DoctorResult> {
  if (provider.cloud) return NO_LIST;
  const call = await prepareModelList(connections, provider).catch(getErrorMessage);
  if (typeof call === 'string') return fail(call, SEE_DOCTOR);
  const reply = await probe(connections, call);
  if ('failure' in reply) return fail(`No answer: ${reply.failure}.`, SEE_DOCTOR);
  const { status, body } = reply;
  if (![200, 404, 405].includes(status)) return fail(`It answers ${status}.`, SEE_DOCTOR);
  const listed = status === 200 ? readListedModels(body) : undefined;
  return listed?.length ? listed : NO_LIST;
}

async function compareProvider(
  config: Config,
  connections: Connections,
  provider: Provider,
): Promise<ProviderComparison> {
  const uncompared = (result: DoctorResult) => ({ provider: provider.name, ...result, compared: [], differences: [] });
  const models = [...config.catalogue.models.values()].filter((model) => model.provider.name === provider.name);
  if (!provider.usable) return uncompared(notChecked('There is no key to call it with.', SEE_DOCTOR));
  if (models.length === 0) return uncompared(notChecked('The catalogue has none of its models.'));
  const listed = await fetchModelList(connections, provider);
  if (!Array.isArray(listed)) return uncompared(listed);

  const ofTiers = listServingModels(config.catalogue).map(({ id }) => id);
  const pairs = models.map((model) => ({ model, entry: findListed(model, listed) }));
  const differences = pairs.flatMap(({ model, entry }) => compareModel(model, entry, ofTiers.includes(model.id)));
  const fields = pairs.flatMap(({ model, entry }) => (entry ? pairFigures(model, entry) : []));
  const compared = ['listed', ...new Set(fields.map(({ field }) => field))];
  const lacking = ['context', 'maxOutput', 'prices'].filter(
    (name) => !compared.some((field) => field.startsWith(name)),
  );
  const found = `It lists ${pairs.filter(({ entry }) => entry).length} of the catalogue's ${models.length} models for it.`;
  const unknown = lacking.length > 0 ? ` Not in its list, and so not compared: ${lacking.join(', ')}.` : '';
  return { provider: provider.name, ...summarise(differences, found + unknown), compared, differences };
}

export function compareCatalogue(config: Config, connections: Connections): Promise<ProviderComparison[]> {
  return Promise.all(listProvidersInUse(config).map((provider) => compareProvider(config, connections, provider)));
}
