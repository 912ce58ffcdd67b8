// For each provider in use: its key, whether it answers, and whether it knows our models. No call here is billed.
import { isLoopback } from '../config/listen-address.ts';
import { describeOtherUses } from '../config/other-uses.ts';
import { getAddressVariable } from '../config/providers.ts';
import { type Config, listProvidersInUse, listServingModels } from '../core/config.ts';
import type { Model, Provider } from '../core/model.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { rejectsKey } from '../upstreams/errors.ts';
import { findListed, type ListedModel, readListedModels } from '../upstreams/model-list.ts';
import { prepareModelList, readTokenCount } from '../upstreams/prepare.ts';
import { withStoredKey } from '../upstreams/stored-key.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { checkCloud } from './cloud.ts';
import { type DoctorFinding, type DoctorResult, fail, notChecked, pass, warn } from './finding.ts';
import { type ProbeResponse, prepareGreetingCount, probe } from './probe.ts';

function checkKey(config: Config, provider: Provider, routesInside: boolean): DoctorResult {
  const { apiKey, apiKeyEnv, usable } = provider;
  if (usable && !apiKey && provider.cloud) return pass("It is called with the cloud's own credentials.");
  if (usable) return pass(apiKey ? `${nameKeySetting(config, provider)} is set.` : 'It is called with no key of ours.');
  if (config.runProxy)
    return notChecked('`tiergate run` keeps the keys from its agent.', 'Run this outside the agent.');
  const others = describeOtherUses(config).join(' ') || undefined;
  if (routesInside && config.mode === 'preview') {
    return notChecked(`${apiKeyEnv} is not set. Only the proxy needs it.`, others);
  }
  const result = config.mode === 'preview' ? 'no model is called (preview mode)' : 'its models cannot be used';
  const subscription =
    config.mode === 'preview' && provider.name === 'anthropic'
      ? ' With a Claude subscription you need none: run `tiergate install claude --route`.'
      : '';
  return fail(
    `${apiKeyEnv} is not set, so ${result}.`,
    others ?? `Set ${apiKeyEnv} to an API key where tiergate starts.${subscription}`,
  );
}

function nameAddressSetting({ mode }: Config, { name }: Provider): string {
  if (mode === 'forwarding') return 'UPSTREAM_OPENAI_URL';
  const variable = getAddressVariable(name);
  return `providers.${name}.baseUrl${variable ? ` (${variable})` : ''}`;
}

function nameKeySetting({ mode }: Config, { name, apiKeyEnv, keySource }: Provider): string {
  if (mode === 'forwarding') return 'TIERGATE_UPSTREAM_AUTH_TOKEN';
  return keySource?.setting ?? apiKeyEnv ?? `providers.${name}.apiKeyEnv`;
}

/** The problem that a reply shows, if any. The provider's message is left out, since it may quote part of the key. */
function findProblem(
  config: Config,
  provider: Provider,
  { status, body, isTiergate }: ProbeResponse,
): DoctorResult | undefined {
  const { host, hostname, port } = new URL(provider.baseUrl);
  const setting = nameAddressSetting(config, provider);
  if (isTiergate && isLoopback(hostname) && Number(port) === config.server.port) {
    return fail(`${host} is tiergate itself.`, `Set ${setting} to the provider's address.`);
  }
  if (status === 401 && config.mode === 'forwarding' && !provider.apiKey) {
    return warn(`${host} asks for a key.`, 'Set TIERGATE_UPSTREAM_AUTH_TOKEN, unless each client brings its own.');
  }
  const keyFix = `Check ${nameKeySetting(config, provider)}`;
  if (rejectsKey(status, body?.error)) return fail(`${host} rejects the key (${status}).`, `${keyFix}.`);
  if (status === 402) return fail(`${host} asks for payment (402).`, "Add credit to the key's account.");
  // A key may be allowed to call models and not to list them.
  if (status === 403) return warn(`${host} denies access (403).`, `${keyFix}, its permissions, and any firewall.`);
  if (status >= 300 && status < 400) {
    return fail(
      `${host} redirects (${status}), and redirects are not followed.`,
      `Set ${setting} to the final address.`,
    );
  }
  if (status !== 429 && status < 500) return undefined;
  return warn(`${host} answers ${status}.`, "Try again later, and look at the provider's status page.");
}

/** Counting tokens is free, and works for an alias that no list shows. Undefined where it cannot be asked. */
async function probeTokenCount(connections: Connections, model: Model): Promise<ProbeResponse | undefined> {
  const call = await prepareGreetingCount(connections, model);
  const reply = call && (await probe(connections, call));
  return reply && 'status' in reply ? reply : undefined;
}

function checkModels(
  models: Model[],
  listed: ListedModel[] | undefined,
  counts: Map<Model, ProbeResponse | undefined>,
): DoctorResult {
  const names = (some: Model[]) => some.map(({ id }) => id).join(', ');
  const isCounted = (model: Model) => readTokenCount(model, counts.get(model)?.body) !== undefined;
  // A provider with no such route answers 404 too, but does not name the model.
  const isDenied = (model: Model) =>
    counts.get(model)?.status === 404 && JSON.stringify(counts.get(model)?.body ?? '').includes(model.sentId);
  const unconfirmed = [...counts.keys()].filter((model) => !isCounted(model));
  const unknown = unconfirmed.filter((model) => listed || isDenied(model));
  if (unknown.length > 0) {
    return fail(
      `It does not know ${names(unknown)}.`,
      'Under `tiers` in the settings, name a model that this key may use.',
    );
  }
  if (models.length === 0) return notChecked('It serves no tier.');
  if (unconfirmed.length === 0) return pass(`It knows ${names(models)}.`);
  return notChecked(`It offers no free way to ask about ${names(unconfirmed)}.`, 'A real request will tell.');
}

async function checkUpstream(
  config: Config,
  connections: Connections,
  provider: Provider,
): Promise<[DoctorResult, DoctorResult]> {
  const only = (upstream: DoctorResult): [DoctorResult, DoctorResult] => [
    upstream,
    notChecked('The provider gave no list of models.'),
  ];
  if (!provider.usable) return only(notChecked('There is no key to call it with.'));
  const models = listServingModels(config.catalogue).filter((model) => model.provider.name === provider.name);
  if (provider.cloud) return checkCloud(connections, models);
  const setting = nameAddressSetting(config, provider);
  const list = await probe(connections, await prepareModelList(connections, provider));
  if ('failure' in list) {
    return only(fail(`No answer: ${list.failure}.`, `Check ${setting}, the network and any HTTPS_PROXY.`));
  }
  const problem = findProblem(config, provider, list);
  if (problem) return only(problem);

  const listed = list.status === 200 ? readListedModels(list.body) : undefined;
  const unlisted = models.filter((model) => !findListed(model, listed ?? []));
  const counts = new Map(
    await Promise.all(unlisted.map(async (model) => [model, await probeTokenCount(connections, model)] as const)),
  );
  const replies = [...counts.values()].filter((reply) => reply !== undefined);
  const [laterProblem] = replies.flatMap((reply) => findProblem(config, provider, reply) ?? []);
  if (laterProblem) return only(laterProblem);

  const known = checkModels(models, listed, counts);
  const { host } = new URL(provider.baseUrl);
  if (listed || known.status !== 'not-checked') return [pass(`${host} answers.`), known];
  return [
    warn(`${host} answers (${list.status}), but with no list of models.`, `Check the path in ${setting}.`),
    known,
  ];
}

/** `routesInside` is set if an agent has the routing plugin, which works with no key. */
export async function checkProviders(
  config: Config,
  connections: Connections,
  routesInside: boolean,
): Promise<DoctorFinding[]> {
  const findings = listProvidersInUse(config).map(async (listed) => {
    let provider: Provider;
    try {
      provider = await withStoredKey(listed);
    } catch (error) {
      return [{ check: `key:${listed.name}`, ...fail(getErrorMessage(error), 'Correct that setting.') }];
    }
    const [upstream, models] = await checkUpstream(config, connections, provider);
    return [
      { check: `key:${provider.name}`, ...checkKey(config, provider, routesInside) },
      { check: `upstream:${provider.name}`, ...upstream },
      { check: `models:${provider.name}`, ...models },
    ];
  });
  return (await Promise.all(findings)).flat();
}
