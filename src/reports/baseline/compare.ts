// Compares one record with the same request sent straight to one model, and finds what its cache saved or lost.
// Where the records leave a doubt, it is decided in favour of the direct model.
import { priceUsage } from '../../budget/price.ts';
import { isClaude } from '../../config/claude-ids.ts';
import { getDefaultCacheMs } from '../../core/cache-lifetime.ts';
import type { Catalogue } from '../../core/config.ts';
import type { Model } from '../../core/model.ts';
import type { Nanos } from '../../core/money.ts';
import {
  type Attempt,
  isOverhead,
  KEEP_WARM,
  type RequestRecord,
  sumPromptTokens,
  type Usage,
} from '../../core/record.ts';
import {
  advanceCaches,
  type CachedRequest,
  cachesLikeClaude,
  type PromptShape,
  useCache,
  withMoreRead,
} from '../cache-model.ts';
import { type SharedPrompts, useSharedPrompts } from './shared-prompts.ts';
import { type ComparedThread, countAddedTokens, findThread, noteRefresh, type RecordedCache } from './threads.ts';
import type { MissCause } from './words.ts';

/** Agents replace a few closing lines in every request, and providers cache nothing much shorter. */
const MIN_MISSED_TOKENS = 1024;

export interface RecordComparison {
  /** What the request would have cost on each of the models, by id. */
  direct: Record<string, Nanos>;
  /** The writes that it was spared by refreshes. */
  refreshSaving: Nanos;
  /** `cost` is what the tokens cost beyond a read. */
  miss?: { cause: MissCause; model: string; tokens: number; cost: Nanos };
}

export interface ComparisonContext {
  catalogue: Catalogue;
  /** Those to compare with. */
  models: Model[];
  shared: SharedPrompts;
}

/** An answered request, and what is known of its thread's caches as it was sent. */
interface AnsweredRequest extends CachedRequest {
  record: RequestRecord;
  answer: Attempt;
  /** Undefined if the settings no longer have it. */
  model?: Model;
  thread: ComparedThread;
  shape: PromptShape;
  addedTokens: number;
  preambleTokens: number;
  /** The thread's cache on the model that answered, unless it had expired. */
  own?: RecordedCache;
  /** That cache would have expired without a refresh. */
  isRefreshed: boolean;
  isSameModel: boolean;
  hasNewPreamble: boolean;
}

export function isRefresh(record: RequestRecord): boolean {
  return record.rule === KEEP_WARM && isOverhead(record);
}

/** The one attempt that a direct user would have paid for. Those before it were refused, failed or were ours to add. */
function findAnswer(record: RequestRecord): Attempt | undefined {
  const last = record.attempts.at(-1);
  const isAnswer = last && (last.outcome === 'ok' || last.outcome === 'aborted') && sumPromptTokens(last.usage) > 0;
  return isAnswer ? last : undefined;
}

function findPurpose({ turn, rule, prompt }: RequestRecord, { last }: ComparedThread): CachedRequest['purpose'] {
  if (turn === 'compaction') return turn;
  // A conversation's first request can look like a one-off.
  return turn === 'side' || rule === 'side-request' || (prompt?.oneOff && last) ? 'side' : undefined;
}

function readAnswered(catalogue: Catalogue, thread: ComparedThread, record: RequestRecord, answer: Attempt) {
  const { at, prompt } = record;
  const { last } = thread;
  const model = catalogue.models.get(answer.model) ?? catalogue.unlisted(answer.model);
  const purpose = findPurpose(record, thread);
  const followsCompaction = thread.isCompacted && !purpose;
  const baseId = model?.baseId ?? answer.model;
  const cache = thread.recorded.get(answer.model);
  const own = cache && cache.refreshedUntil > at ? cache : undefined;
  // A new effort can void the cache as a new model does, and routing may have chosen it.
  const isSameModel = last?.model === answer.model && last.effort === answer.effort;
  const isWarm = isSameModel && own !== undefined && !answer.estimated && record.attempts.length === 1;
  const { shape } = thread.readShape({ sentAt: at, purpose, followsCompaction }, baseId, answer.usage, isWarm);

  const addedTokens = Math.min(countAddedTokens(thread, record), shape.tokens - shape.uncachedTokens);
  // Our estimate of the preamble is scaled by the provider's count of the whole.
  const preambleTokens = prompt
    ? Math.round(((shape.tokens - addedTokens) * prompt.preambleTokens) / Math.max(1, prompt.tokens))
    : Math.min(thread.openingTokens, shape.tokens) - addedTokens;
  const hasNewPreamble = prompt !== undefined && thread.preamble !== undefined && prompt.preamble !== thread.preamble;
  const isShown = isWarm && cachesLikeClaude(baseId, answer.usage);
  if (last && !isShown && purpose !== 'side') {
    // Nothing shows how much of the prompt is as it was, so it is taken to be as much as it can be.
    const likely = followsCompaction || hasNewPreamble ? preambleTokens : last.tokens;
    shape.keptTokens = Math.min(Math.max(likely, answer.usage.cacheRead), shape.tokens - shape.uncachedTokens);
  }
  const isRefreshed = own !== undefined && own.expiresAt <= at;
  // Written out, because spreading is many times slower, and this runs for every record.
  return {
    sentAt: at,
    purpose,
    followsCompaction,
    record,
    answer,
    model,
    thread,
    shape,
    addedTokens,
    preambleTokens,
    own,
    isRefreshed,
    isSameModel,
    hasNewPreamble,
  } satisfies AnsweredRequest;
}

function price({ sentAt }: CachedRequest, model: Model, usage: Usage): Nanos {
  return priceUsage(model, usage, sentAt);
}

/** The prompt as the client sent it. Claude caches only as far as the client's own markers ask. */
function toDirectShape(request: AnsweredRequest, model: Model): PromptShape {
  const { record, answer, shape, addedTokens, preambleTokens } = request;
  const tokens = shape.tokens - addedTokens;
  if (!isClaude(model.baseId))
    return { ...shape, tokens, uncachedTokens: 0, lifetimeMs: getDefaultCacheMs(model.baseId) };
  const { marked: asked, oneOff } = record.prompt ?? {};
  // A client of another API has no markers, and would not pay to cache a prompt that it sends only once.
  const marked = oneOff && record.dialect !== 'messages' && answer.usage.cacheRead === 0 ? 'nothing' : asked;
  const markedTokens = marked ? (marked === 'preamble' ? preambleTokens : 0) : tokens;
  return { ...shape, tokens, uncachedTokens: Math.max(shape.uncachedTokens, tokens - markedTokens) };
}

function priceDirect(context: ComparisonContext, request: AnsweredRequest, sharedTokens: number) {
  const { record, answer, model: used, thread, shape, own, isRefreshed, purpose } = request;
  // What one of our models read without a refresh, the one model would have read too.
  const seenTokens = isRefreshed ? 0 : answer.usage.cacheRead - (own?.addedTokens ?? 0);
  const leastRead = Math.max(seenTokens, sharedTokens);
  // An agent sends its housekeeping, and some subagents, to a small model of its own choice, with or without us.
  const keepsModel = purpose === 'side' || (record.subagent && record.pinnedBy === 'client');
  advanceCaches(thread.direct, request, shape);
  const direct: RecordComparison['direct'] = {};
  for (const model of context.models) {
    const prompt = { shape: toDirectShape(request, model), usage: answer.usage };
    const usage = useCache(thread.direct, request, prompt, { model, isUsualModel: false, leastRead });
    // On the same model, fees and surcharges would have been the same.
    const fees = model.id === answer.model ? answer.cost - price(request, model, answer.usage) : 0;
    const cost = Math.max(0, price(request, model, usage) + fees);
    direct[model.id] = keepsModel ? Math.min(cost, used ? price(request, used, usage) : answer.cost) : cost;
  }
  return direct;
}

function priceRefreshSaving(request: AnsweredRequest, sharedTokens: number): Nanos {
  const { answer, model, isRefreshed } = request;
  const { usage } = answer;
  const spared = usage.cacheRead - sharedTokens;
  if (!model || !isRefreshed || spared <= 0) return 0;
  const rewritten = { ...usage, cacheRead: sharedTokens, cacheWrite5m: usage.cacheWrite5m + spared };
  return price(request, model, rewritten) - price(request, model, usage);
}

function findMissCause(request: AnsweredRequest, last: RecordedCache): MissCause | undefined {
  const { sentAt, answer, model, isSameModel, hasNewPreamble } = request;
  if (last.refreshedUntil <= sentAt) return 'expired';
  if (hasNewPreamble) return 'promptChanged';
  if (!isSameModel) return 'modelChanged';
  return cachesLikeClaude(model?.baseId ?? answer.model, answer.usage) ? 'promptChanged' : undefined;
}

/** A miss is a part of the thread's last prompt that was paid for again. */
function findMiss(request: AnsweredRequest): RecordComparison['miss'] {
  const { answer, model, thread, shape, purpose, followsCompaction, preambleTokens } = request;
  const { usage } = answer;
  if (!thread.last || !model || answer.estimated || purpose === 'side') return undefined;
  // The summary that follows a compaction is new text.
  const sentBefore = Math.min(thread.last.tokens, followsCompaction ? preambleTokens : shape.tokens);
  const tokens = sentBefore - usage.cacheRead;
  const cause = tokens >= MIN_MISSED_TOKENS && findMissCause(request, thread.last);
  if (!cause) return undefined;
  const cost = price(request, model, usage) - price(request, model, withMoreRead(usage, tokens));
  return cost > 0 ? { cause, model: model.id, tokens, cost } : undefined;
}

function rememberCache({ record, answer, model, thread, shape, addedTokens, purpose }: AnsweredRequest): void {
  if (purpose === 'compaction') thread.isCompacted = true;
  if (purpose) return;
  const lifetimeMs = Math.max(shape.lifetimeMs, getDefaultCacheMs(model?.baseId ?? answer.model));
  const expiresAt = record.at + lifetimeMs;
  thread.last = {
    model: answer.model,
    effort: answer.effort,
    tokens: shape.tokens - shape.uncachedTokens,
    addedTokens,
    lifetimeMs,
    expiresAt,
    refreshedUntil: expiresAt,
  };
  thread.recorded.set(answer.model, thread.last);
  thread.preamble = record.prompt?.preamble;
  thread.isCompacted = false;
}

/**
 * Takes each conversation's records in order, with that conversation's `threads`. Undefined for a record that a direct
 * user would not have paid for.
 */
export function compareRecord(
  context: ComparisonContext,
  threads: ComparedThread[],
  record: RequestRecord,
): RecordComparison | undefined {
  const answer = findAnswer(record);
  if (answer?.outcome === 'ok' && isRefresh(record)) noteRefresh(threads, record, answer);
  if (!answer || isOverhead(record)) return undefined;

  const thread = findThread(threads, record, answer);
  const request = readAnswered(context.catalogue, thread, record, answer);
  const sharedTokens = useSharedPrompts(context.shared, record, {
    model: answer.model,
    lifetimeMs: request.shape.lifetimeMs,
    preambleTokens: request.preambleTokens,
    openingRead: !thread.last && record.turn === 'human' ? answer.usage.cacheRead : undefined,
    isRefreshed: request.isRefreshed,
  });
  const comparison = {
    direct: priceDirect(context, request, sharedTokens),
    refreshSaving: priceRefreshSaving(request, sharedTokens),
    miss: findMiss(request),
  };
  rememberCache(request);
  return comparison;
}
