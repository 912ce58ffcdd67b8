// A request's span, and under it one for each attempt in OpenTelemetry's conventions for GenAI inference.
// A record's reasons can quote words of the prompt, and its workspace is a path, so neither is sent.
import {
  type Attributes,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { toUsd } from '../core/money.ts';
import { getFinalTier, sumPromptTokens } from '../core/record.ts';
import { getOverheadMs, type TimedAttempt, type Timeline } from './timeline.ts';

const PROPAGATOR = new W3CTraceContextPropagator();
const MAX_NAME_LENGTH = 100;

function toRequestAttributes(timeline: Timeline): Attributes {
  const { id, http, record, turnedAway, fallbacks, attempts, firstContentMs } = timeline;
  return {
    'http.request.method': http?.method,
    'http.route': timeline.route,
    'http.response.status_code': http?.status,
    'gen_ai.conversation.id': record?.conversation,
    'tiergate.request.id': id,
    'tiergate.outcome': turnedAway ? 'turned_away' : record?.outcome,
    'tiergate.dialect': record?.dialect,
    'tiergate.agent': record?.agent ?? undefined,
    'tiergate.key_name': record?.key,
    'tiergate.rule': record?.rule,
    'tiergate.skill': record?.skill ?? undefined,
    'tiergate.tier': (record && getFinalTier(record)) ?? undefined,
    'tiergate.fallback': fallbacks.at(-1)?.reason,
    'tiergate.cost_usd': toUsd(attempts.reduce((sum, { cost }) => sum + cost, 0)),
    'tiergate.first_content': timeline.stream && firstContentMs ? firstContentMs / 1000 : undefined,
    'tiergate.overhead': getOverheadMs(timeline) / 1000,
  };
}

function toAttemptAttributes(attempt: TimedAttempt, conversation?: string): Attributes {
  const { provider, usage, reply, stream, firstChunkMs, startMs } = attempt;
  const { hostname, port, protocol } = new URL(provider.baseUrl);
  return {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': provider.name,
    'gen_ai.conversation.id': conversation,
    'gen_ai.request.model': attempt.model,
    'gen_ai.request.max_tokens': attempt.maxOutput,
    'gen_ai.request.reasoning.level': attempt.effort,
    'gen_ai.request.stream': stream || undefined,
    'gen_ai.response.id': reply?.id,
    'gen_ai.response.model': reply?.model,
    'gen_ai.response.finish_reasons': reply?.stopReason ? [reply.stopReason] : undefined,
    'gen_ai.response.time_to_first_chunk': stream && firstChunkMs ? (firstChunkMs - startMs) / 1000 : undefined,
    'gen_ai.usage.input_tokens': sumPromptTokens(usage),
    'gen_ai.usage.output_tokens': usage.output,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheRead || undefined,
    'gen_ai.usage.cache_write.input_tokens': usage.cacheWrite5m + usage.cacheWrite1h || undefined,
    'server.address': hostname,
    'server.port': Number(port || (protocol === 'https:' ? 443 : 80)),
    'tiergate.request.id': attempt.recordId,
    'tiergate.outcome': attempt.outcome,
    'tiergate.tier': attempt.tier ?? undefined,
    'tiergate.refusal_category': attempt.refusalCategory ?? undefined,
    'tiergate.cost_usd': toUsd(attempt.cost),
    'tiergate.estimated': attempt.estimated,
  };
}

function markFailed(span: Span, status: number | undefined, message?: string): void {
  span.setAttribute('error.type', String(status ?? '_OTHER')).setStatus({ code: SpanStatusCode.ERROR, message });
}

export function addSpans(tracer: Tracer, timeline: Timeline): void {
  const { at, http, record, turnedAway, attempts } = timeline;
  const caller = PROPAGATOR.extract(ROOT_CONTEXT, http ?? {}, defaultTextMapGetter);
  const name = http ? [http.method, timeline.route].join(' ').trim() : (record?.skill ?? 'workflow');
  const kind = http ? SpanKind.SERVER : SpanKind.INTERNAL;
  const request = tracer.startSpan(name, { kind, startTime: at, attributes: toRequestAttributes(timeline) }, caller);

  for (const attempt of attempts) {
    const attributes = toAttemptAttributes(attempt, record?.conversation);
    const span = tracer.startSpan(
      `chat ${attempt.model.slice(0, MAX_NAME_LENGTH)}`,
      { kind: SpanKind.CLIENT, startTime: at + attempt.startMs, attributes },
      trace.setSpan(caller, request),
    );
    if (attempt.outcome === 'failed') markFailed(span, attempt.errorStatus, attempt.error);
    span.end(at + attempt.endMs);
  }

  // By the conventions, a client's mistake is no error of the server's.
  if (turnedAway ? turnedAway.status >= 500 : record?.outcome === 'failed') {
    markFailed(request, turnedAway?.status ?? attempts.at(-1)?.errorStatus);
  }
  request.end(at + timeline.endMs);
}
