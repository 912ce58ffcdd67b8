// One refresh that is due: decide whether it is still wanted, send it, and act on how it was billed.
import { isDeepStrictEqual } from 'node:util';
import { getPromptUsage } from '../../budget/price.ts';
import type { Model } from '../../core/model.ts';
import { DAY_MS } from '../../lib/time.ts';
import { readKeptCaches, saveRefreshedUntil } from '../../memory/kept-caches.ts';
import { isModelAllowed } from '../../routing/allowed-tiers.ts';
import { listRefreshStops, saveRefreshStop } from '../../store/refresh-stops.ts';
import type { Services } from '../services.ts';
import type { KeptRequest } from './kept-request.ts';
import { chooseRole, isWorthRefreshing, type ModelRole, wasBilledAsRead } from './saving.ts';
import { type RefreshControl, sendRefresh } from './send.ts';

/** How long a model is not refreshed after a refresh was billed as more than a read. */
const STOP_MS = DAY_MS;

/** The model under the newest settings. Undefined if they no longer send it to the same place with the same key. */
function findModel({ config }: Services, { options: { model: sentTo } }: KeptRequest): Model | undefined {
  const { models, tierLists } = config.catalogue;
  const model = (sentTo.tier && tierLists[sentTo.tier]?.find(({ id }) => id === sentTo.id)) || models.get(sentTo.id);
  return config.mode !== 'preview' && isDeepStrictEqual(model?.provider, sentTo.provider) ? model : undefined;
}

/** The services of the request's caller. Undefined if its client key may no longer use the model. */
async function findCaller(services: Services, name: string | undefined, model: Model): Promise<Services | undefined> {
  if (name === undefined) return services;
  const key = (await services.store.keys()).find((each) => each.name === name);
  const mayUse = key && key.revokedAt === undefined && isModelAllowed(services.config, key.tiers, model.id);
  return mayUse ? services.scopedTo(key) : undefined;
}

/**
 * Undefined if the conversation will not read this cache again. The store decides, because the conversation's later
 * requests may have gone to another process.
 */
async function findRole({ memory }: Services, kept: KeptRequest): Promise<ModelRole | undefined> {
  // Its answer is still coming, and most answers call tools.
  if (kept.answeredAt === undefined) return 'awaiting-tools';
  const caches = await readKeptCaches(memory, kept.thread, kept.origin.conversation);
  if (!caches?.requests.includes(kept.id)) return undefined;
  return chooseRole(caches, kept.options.model, kept.laterRole);
}

async function isStopped({ store, clock }: Services, model: Model): Promise<boolean> {
  return (await listRefreshStops(store, clock.now())).some((stop) => stop.model === model.id);
}

async function stopRefreshing({ store, clock, log }: Services, model: Model): Promise<void> {
  const at = clock.now();
  log.warn(`A refresh of a cache on ${model.id} was billed as more than a read, so none is sent to it for a day.`);
  await saveRefreshStop(store, { model: model.id, until: at + STOP_MS }, at);
}

/** Returns whether the cache was renewed. If it was, `kept.expiresAt` has moved. */
export async function refreshCache(services: Services, kept: KeptRequest, control: RefreshControl): Promise<boolean> {
  const { config, clock, breaker } = services;
  const idleMs = clock.now() - (kept.answeredAt ?? clock.now());
  const model = findModel(services, kept);
  const bill = kept.getBill();
  if (!model || !bill || breaker.isFailing(model) || !control.maySend()) return false;

  const caller = await findCaller(services, kept.origin.key, model);
  const role = caller && (await findRole(caller, kept));
  if (!caller || !role) return false;
  const cache = { model, fast: bill.fast, usage: getPromptUsage(bill), idleMs, role };
  if (!isWorthRefreshing(config, cache) || (await isStopped(services, model))) return false;

  const until = clock.now() + kept.sent.lifetimeMs;
  const result = await sendRefresh(caller, kept, cache, control);
  if (result?.outcome !== 'ok') return false;
  if (result.bill.estimated || !wasBilledAsRead(getPromptUsage(result.bill))) {
    // A refresh that was slow may have arrived after the cache expired, which says nothing about the model.
    if (clock.now() < kept.expiresAt) await stopRefreshing(services, model);
    return false;
  }
  kept.expiresAt = until;
  await saveRefreshedUntil(caller.memory, kept.id, until);
  return true;
}
