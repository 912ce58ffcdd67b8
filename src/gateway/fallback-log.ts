// Who took over from whom. A model takes over only by being called, so one that a cap kept out is no fallback.
import type { Model } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import type { FallbackReason } from '../routing/model-plan.ts';
import { buildReplyHeaders } from './headers.ts';

export interface FallbackLog {
  /** Another model is to be next. Of several in a row that were not called, the first is the one that is left. */
  leave(model: Model, why: FallbackReason, remark?: string): void;
  keptOut(model: Model, cap: string): void;
  /** The model that was left at the start is to be next after all. */
  goBack(): void;
  called(model: Model): void;
  /** Why the model that was called last had to take over, if it did. */
  fallback(): FallbackReason | undefined;
  /** The reply's headers if `next` is called, or without it, as things stand. */
  headers(next?: Model): Record<string, string>;
}

export function createFallbackLog(record: RequestRecord, timeline: Timeline, first: Model): FallbackLog {
  let seated: { model: Model; fallback?: FallbackReason } = { model: first };
  let left: { model: Model; why: FallbackReason; remark: string } | undefined;
  let goingBack = false;
  const untold: string[] = [];
  const fallbackOfNext = () => (goingBack ? undefined : (left?.why ?? seated.fallback));

  return {
    leave(model, why, remark = ` (${why})`) {
      left ??= { model, why, remark };
      goingBack = false;
    },
    keptOut(model, cap) {
      untold.push(`${model.id} was not called: too little was left of the ${cap}`);
    },
    goBack() {
      left = undefined;
      goingBack = true;
    },
    called(model) {
      record.reasons.push(...untold.splice(0));
      if (goingBack) record.reasons.push(`${model.id} was tried after all, because no other model could answer`);
      if (left && left.model.id !== model.id) {
        record.reasons.push(`${model.id} took over from ${left.model.id}${left.remark}`);
        timeline.fallbacks.push({ reason: left.why, from: left.model.tier, to: model.tier });
      }
      seated = { model, fallback: fallbackOfNext() };
      left = undefined;
      goingBack = false;
    },
    fallback: () => seated.fallback,
    headers: (next) => buildReplyHeaders(record, next ?? seated.model, next ? fallbackOfNext() : seated.fallback),
  };
}
