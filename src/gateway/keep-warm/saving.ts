// What one refresh of a prompt cache is expected to save. It is pure, so that a replay can call it without a proxy.
import type { Config } from '../../core/config.ts';
import { getPromptPrices, type Model } from '../../core/model.ts';
import type { Nanos } from '../../core/money.ts';
import { sumPromptTokens, type Usage } from '../../core/record.ts';
import type { Intent } from '../../core/turn.ts';
import type { KeptCaches } from '../../memory/kept-caches.ts';
import type { RoutingDecision } from '../../routing/types.ts';

/**
 * What a model is to its conversation.
 * - `awaiting-tools`: it answered last, and called tools.
 * - `awaiting-person`: it answered last, and ended the turn.
 * - `working`: another model answered last, and this one does the conversation's routine work.
 * - `occasional`: another model answered last, and this one was called for a decision or another special task.
 */
export type ModelRole = 'awaiting-tools' | 'awaiting-person' | 'working' | 'occasional';

/** How long before a cache expires it is refreshed: time enough to hold the cost and upload a large body. */
export const LEAD_MS = 20_000;

/** A conversation leaves the model that it called for one of these as soon as the task is done. */
const OCCASIONAL_INTENTS: Intent[] = ['plan', 'review', 'security', 'polish', 'summarize', 'chat'];

/** The role of the model that takes this request, once another model has answered. */
export function chooseLaterRole(decision: RoutingDecision, model: Model): ModelRole {
  const isRoutine = model.baseId === decision.plan.primary.baseId && !decision.pin && model.tier !== 'fable';
  return isRoutine && !OCCASIONAL_INTENTS.includes(decision.route.intent) ? 'working' : 'occasional';
}

export function chooseRole(
  { lastModel, awaitsTools }: Pick<KeptCaches, 'lastModel' | 'awaitsTools'>,
  model: Model,
  laterRole: ModelRole,
): ModelRole {
  if (lastModel !== model.id) return laterRole;
  return awaitsTools ? 'awaiting-tools' : 'awaiting-person';
}

/** Rewriting a smaller cache costs a few cents at most, and much of it is a system prompt that others keep warm. */
export const MIN_CACHED_TOKENS = 8_000;

/** The upper end of each band of idle time in `RETURN_CHANCES`. */
const IDLE_MINUTES = [5, 10, 15, 30];

/**
 * The chance that a model which has been idle for this long is next used in the five minutes that a refresh adds.
 * docs/reference/caching.md says how these were counted. They never rise, so once a refresh does not pay, no later one
 * does.
 */
const RETURN_CHANCES: Record<ModelRole, number[]> = {
  'awaiting-tools': [0.44, 0.11, 0.06, 0.02],
  'awaiting-person': [0.21, 0.11, 0.11, 0.02],
  working: [0.3, 0.3, 0.09, 0.02],
  occasional: [0.14, 0.11, 0.04, 0.03],
};

export interface IdleCache {
  model: Pick<Model, 'prices' | 'longPrompt' | 'fastPrices'>;
  fast?: boolean;
  /** Of the model's last request. */
  usage: Usage;
  idleMs: number;
  role: ModelRole;
}

/** The write that a refresh may spare, times the chance that it does, less its own cost. Refresh if it is positive. */
export function estimateRefreshSaving({ model, fast = false, usage, idleMs, role }: IdleCache): Nanos {
  const promptTokens = sumPromptTokens(usage);
  const cachedTokens = promptTokens - usage.input;
  const { input, cacheRead, cacheWrite5m } = getPromptPrices(model, promptTokens, fast);
  const band = IDLE_MINUTES.findIndex((minutes) => idleMs <= minutes * 60_000);
  const chance = cachedTokens < MIN_CACHED_TOKENS ? 0 : (RETURN_CHANCES[role][band] ?? 0);
  const spared = cachedTokens * (cacheWrite5m - cacheRead);
  const cost = cachedTokens * cacheRead + usage.input * input;
  // Tokens times a price are thousandths of a nano.
  return Math.round((chance * spared - cost) / 1000);
}

export function isWorthRefreshing({ cache: settings }: Config, cache: IdleCache): boolean {
  return cache.idleMs < settings.keepWarmMinutes * 60_000 && estimateRefreshSaving(cache) > 0;
}

/** Whether a refresh cost what it should. A few tokens that the provider appends may be written, or counted as output. */
export function wasBilledAsRead({ cacheRead, cacheWrite5m, cacheWrite1h, output }: Usage): boolean {
  return output <= 1 && cacheWrite5m + cacheWrite1h < cacheRead / 10;
}
