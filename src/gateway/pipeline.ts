// The way of a request: decode, decide, compile, answer.
import type { Config } from '../core/config.ts';
import type { RequestHeaders } from '../core/hub.ts';
import { getFinalTier } from '../core/record.ts';
import { toReplyEvents } from '../core/reply.ts';
import type { ClientRequest, Dialect } from '../dialects/dialect.ts';
import type { JsonObject } from '../lib/json.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import { withoutOtherModels } from '../routing/allowed-tiers.ts';
import { explainDecision } from '../routing/router.ts';
import { buildPrompt } from './build-prompt.ts';
import { buildReplyHeaders } from './headers.ts';
import { buildPreviewReply } from './preview.ts';
import { createRequestRecord, saveRecord, saveVerifiedLater, sumCostUsd } from './request-record.ts';
import { answer } from './respond.ts';
import type { ResponseWriter } from './response-writer.ts';
import { decide } from './route-request.ts';
import type { Services } from './services.ts';

export interface Exchange {
  /** It holds the request's id. */
  timeline: Timeline;
  dialect: Dialect;
  headers: RequestHeaders;
  body: JsonObject;
  /** The workflow's stage, for a call that tiergate makes itself. */
  stage?: string;
  /** `extra` holds further top-level fields for the reply. */
  deliver(call: ClientRequest, extra?: JsonObject): ResponseWriter;
  /** Fires when the client has left, or the server will wait no longer. */
  signal: AbortSignal;
}

/** A worker stands in a clone that will soon be gone, so its requests go on record under the loop's workspace. */
function asWork({ workspace, skill }: NonNullable<Config['worker']>, exchange: Exchange): Exchange {
  const headers = { ...exchange.headers, 'x-tiergate-workspace': workspace, 'x-tiergate-skill': skill };
  return { ...exchange, stage: 'work', headers };
}

/** Throws a RequestError for a request that is turned away before any reply has begun. */
export async function serveExchange(services: Services, exchange: Exchange): Promise<void> {
  const { config, clock, memory, key } = services;
  const { timeline, dialect, headers, stage, deliver, signal } = config.worker
    ? asWork(config.worker, exchange)
    : exchange;
  const { id } = timeline;
  const started = performance.now();
  const body = withoutOtherModels(config, services.tiers, exchange.body);
  const call = await dialect.decode(body, { recall: memory.values });
  const decided = await decide(services, call, headers, timeline, stage === undefined);
  const { decision, seats } = decided;
  const record = createRequestRecord({ id, at: clock.now(), dialect: dialect.name, key: key?.name, stage }, decided);
  timeline.record = record;
  timeline.stream = call.stream;

  let fallback: string | undefined;
  if (config.mode === 'preview') {
    const { reply, extra } = buildPreviewReply(explainDecision(decision, seats), seats.first);
    await saveRecord(services, record, 'preview');
    await decided.conversation.store(call.toStore?.(reply) ?? []);
    const delivery = deliver(call, extra);
    delivery.headers = buildReplyHeaders(record, seats.first);
    delivery.finish([{ events: toReplyEvents(reply) }], reply);
  } else {
    const prompt = await buildPrompt(services, { call, dialect, headers }, decided);
    const delivery = deliver(call);
    fallback = await answer(
      services,
      { prompt, record, key, delivery, signal, timeline, ...decided },
      call,
      decision.resumes ?? decision.route,
    );
  }

  if (decided.verifiedOnDisk) saveVerifiedLater(services, record, decided.verifiedOnDisk);
  const { rule, skill, outcome } = record;
  const { model, error } = record.attempts.at(-1) ?? {};
  const tier = getFinalTier(record) ?? undefined;
  const ms = Math.round(performance.now() - started);
  services.log.info(
    { id, key: key?.name, rule, skill, tier, model, outcome, costUsd: sumCostUsd(record), ms, fallback, error },
    'request',
  );
}
