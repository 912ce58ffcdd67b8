// From a decided request to the end of its reply.

import { toTextBlock } from '../core/hub.ts';
import { toBlockEvents } from '../core/reply.ts';
import type { Route } from '../core/route.ts';
import type { ClientRequest } from '../dialects/dialect.ts';
import { getErrorMessage, RequestError, StoreError } from '../lib/errors.ts';
import type { TurnOutcome } from '../memory/conversation.ts';
import type { AttemptResult } from './attempt.ts';
import { type FinalAttempt, type RoutedRequest, runAttempts } from './attempt-loop.ts';
import { saveRecord, sumCostUsd } from './request-record.ts';
import type { Services } from './services.ts';

/** Only a client that is still there gets to read this. */
export function shuttingDownError(): RequestError {
  return new RequestError(503, 'tiergate is shutting down. Send the request again once it is back.');
}

function appendBudgetCutNotice(result: AttemptResult): void {
  if (result.outcome !== 'ok' || !result.settings.lowered || result.reply.stop_reason !== 'max_tokens') return;
  const notice = toTextBlock(
    `\n\n[tiergate cut this answer short at ${result.settings.maxOutput} tokens, because the budget had no room for more. ` +
      '`tiergate cost` shows how the caps stand, and `tiergate budget add USD` raises the daily one.]',
  );
  result.reply.content.push(notice);
  result.ending.content.push({ events: toBlockEvents(notice, result.ending.nextIndex) });
  result.ending.body = undefined;
}

function toTurnOutcome(
  job: RoutedRequest,
  call: ClientRequest,
  route: Route,
  { model, result, refused }: FinalAttempt,
): TurnOutcome {
  const spoke = result.outcome === 'ok' || (result.outcome === 'aborted' && job.delivery.committed());
  if (!spoke) return { route, refused };
  const until = job.record.at + result.cacheMs;
  const reply = result.outcome === 'ok' ? result.reply : undefined;
  return {
    route: { ...route, answered: { tier: model.tier, model: model.id } },
    refused,
    warmed: { model: model.id, cache: { until, tokens: job.size.tokens, effort: result.settings.effort } },
    answer: reply?.content,
    stored: reply && call.toStore?.(reply),
  };
}

/**
 * Returns why a fallback answered, if one did. The reply ends only after the cost and the memory are stored, because
 * an agent's next request follows at once.
 */
export async function answer(
  services: Services,
  job: RoutedRequest,
  call: ClientRequest,
  route: Route,
): Promise<string | undefined> {
  const { delivery, record, signal } = job;
  let attempts: FinalAttempt;
  try {
    attempts = await runAttempts(services, job);
  } catch (error) {
    if (!signal.aborted && !(error instanceof StoreError)) throw error;
    await saveRecord(services, record, signal.aborted ? 'aborted' : 'failed');
    const unheld = `Nothing was sent, because its cost could not be held against the budget. ${getErrorMessage(error)}`;
    delivery.fail(signal.aborted ? shuttingDownError() : new RequestError(503, unheld, { code: 'store_unavailable' }));
    return undefined;
  }

  const { result } = attempts;
  appendBudgetCutNotice(result);
  await job.conversation.remember(toTurnOutcome(job, call, route, attempts));
  const plainDecimal = sumCostUsd(record).toFixed(9);
  if (!call.stream) delivery.headers['x-tiergate-cost-usd'] = plainDecimal.replace(/\.?0+$/, '');

  if (result.outcome === 'blocked') {
    record.stoppedBy = result.cap;
    await saveRecord(services, record, 'blocked');
    const headers = { 'x-should-retry': 'false' };
    delivery.fail(new RequestError(402, result.message, { code: 'budget_exceeded', headers }));
  } else if (result.outcome === 'failed') delivery.fail(result.fault);
  else if (result.outcome === 'aborted') delivery.fail(shuttingDownError());
  else delivery.finish([...result.ending.content, ...result.ending.closing], result.reply, result.ending.body);
  return attempts.fallback;
}
