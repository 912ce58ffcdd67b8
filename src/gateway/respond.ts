// The last two stages of a request: remember how the turn went, and finish the reply.

import { getPromptUsage } from '../budget/price.ts';
import { sumPromptTokens } from '../core/record.ts';
import { createEmptyReply } from '../core/reply.ts';
import { getErrorMessage, RequestError, StoreError } from '../lib/errors.ts';
import { withFields } from '../lib/objects.ts';
import type { FinalAttempt } from './attempt-loop.ts';
import type { RequestWatch } from './keep-warm/keeper.ts';
import { saveRecord, sumCostUsd } from './request-record.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { RoutedRequest } from './route-request.ts';
import type { Services } from './services.ts';

/** The error for an aborted request. A client that is still there to read it was aborted by a shutdown. */
export function shuttingDownError(): RequestError {
  return new RequestError(503, 'tiergate is shutting down. Send the request again once it is back.');
}

export function rememberTurn(
  { conversation, decision, record, size, call }: RoutedRequest,
  writer: ResponseWriter,
  { model, result, refused }: FinalAttempt,
  watch: RequestWatch,
): Promise<void> {
  const route = decision.nextRoute;
  const hasAnswered = result.outcome === 'ok' || (result.outcome === 'aborted' && writer.isCommitted());
  if (!hasAnswered) return conversation.remember({ route, refused });

  const reply = result.outcome === 'ok' ? result.reply : undefined;
  const kept = watch.onAnswered(result.bill, reply?.content);
  const cache = { until: record.at + result.cacheMs, tokens: size.tokens, effort: result.options.effort, ...kept };
  const counted = result.bill.estimated ? 0 : sumPromptTokens(getPromptUsage(result.bill));
  return conversation.remember({
    route: withFields(route, { answered: { tier: model.tier, model: model.id } }),
    refused,
    cached: { model: model.id, cache, replaces: decision.plan.listOtherHosts(model).map(({ id }) => id) },
    promptCount: counted > 0 && size.tokens > 0 ? { estimated: size.tokens, counted } : undefined,
    answer: reply?.content,
    values: reply && call.toStore?.(reply),
  });
}

export async function sendReply(
  services: Services,
  { record, call }: RoutedRequest,
  writer: ResponseWriter,
  { model, result, retryEnding }: FinalAttempt,
): Promise<void> {
  if (retryEnding) {
    if ('error' in retryEnding) return writer.fail(retryEnding.error);
    return writer.finish(retryEnding.frames, createEmptyReply(record.id, model.id));
  }
  if (!call.stream) writer.headers['x-tiergate-cost-usd'] = toPlainDecimal(sumCostUsd(record));
  switch (result.outcome) {
    case 'blocked': {
      record.stoppedBy = result.cap;
      await saveRecord(services, record, 'blocked');
      const headers = { 'x-should-retry': 'false' };
      return writer.fail(new RequestError(402, result.message, { code: 'budget_exceeded', headers }));
    }
    case 'failed':
      return writer.fail(result.error);
    case 'aborted':
      return writer.fail(shuttingDownError());
    default:
      return writer.finish([...result.ending.content, ...result.ending.closing], result.reply, result.ending.body);
  }
}

/** `String()` would write a very small amount with an exponent. */
function toPlainDecimal(usd: number): string {
  return usd.toFixed(9).replace(/\.?0+$/, '');
}

/** Ends a request whose next attempt was never sent, because of an abort or a failing store. Rethrows other errors. */
export async function sendUnsentError(
  services: Services,
  { record, signal }: RoutedRequest,
  writer: ResponseWriter,
  error: unknown,
): Promise<undefined> {
  if (!signal.aborted && !(error instanceof StoreError)) throw error;
  await saveRecord(services, record, signal.aborted ? 'aborted' : 'failed');
  const message = `Nothing was sent, because its cost could not be held against the budget. ${getErrorMessage(error)}`;
  writer.fail(signal.aborted ? shuttingDownError() : new RequestError(503, message, { code: 'store_unavailable' }));
}
