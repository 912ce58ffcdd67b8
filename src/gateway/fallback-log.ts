// Reports a request's fallbacks in its record, its timeline and its reply's headers. A fallback is reported only once
// the new model is really called, so a model that a cap blocked does not count as one.
import type { Model } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import type { FallbackReason } from '../routing/types.ts';
import { buildReplyHeaders } from './headers.ts';

export interface FallbackLog {
  /** The request leaves a model. If it leaves several before one is called, only the first is reported. */
  onFallback(from: Model, reason: FallbackReason, explanation: string): void;
  onBlocked(model: Model, cap: string): void;
  /** The model that was skipped for its open circuit breaker is next after all. */
  onReturnToSkipped(): void;
  onCall(model: Model): void;
  /** Why the model that was called last is a fallback, if it is one. */
  getReason(): FallbackReason | undefined;
  /** The reply's headers if `next` is called. Without it, those for the model that was called last. */
  buildHeaders(next?: Model): Record<string, string>;
}

type PendingChange =
  { kind: 'fallback'; from: Model; reason: FallbackReason; explanation: string } | { kind: 'return' };

export function createFallbackLog(record: RequestRecord, timeline: Timeline, primary: Model): FallbackLog {
  let current: { model: Model; reason?: FallbackReason } = { model: primary };
  /** What is to be reported when the next model is called. */
  let pending: PendingChange | undefined;
  const pendingBlocks: string[] = [];

  function getNextReason(): FallbackReason | undefined {
    if (!pending) return current.reason;
    return pending.kind === 'fallback' ? pending.reason : undefined;
  }

  return {
    onFallback(from, reason, explanation) {
      if (pending?.kind !== 'fallback') pending = { kind: 'fallback', from, reason, explanation };
    },
    onBlocked(model, cap) {
      pendingBlocks.push(`${model.id} was not called: too little was left of the ${cap}`);
    },
    onReturnToSkipped() {
      pending = { kind: 'return' };
    },
    onCall(model) {
      record.reasons.push(...pendingBlocks.splice(0));
      if (pending?.kind === 'return') {
        record.reasons.push(`${model.id} was tried after all, because no other model could answer`);
        record.fallback = undefined;
      } else if (pending && pending.from.id !== model.id) {
        record.reasons.push(`${model.id} is the fallback for ${pending.from.id} (${pending.explanation})`);
        record.fallback ??= { from: pending.from.tier ?? pending.from.id, reason: pending.reason };
        timeline.fallbacks.push({ reason: pending.reason, from: pending.from.tier, to: model.tier });
      }
      current = { model, reason: getNextReason() };
      pending = undefined;
    },
    getReason: () => current.reason,
    buildHeaders: (next) => buildReplyHeaders(record, next ?? current.model, next ? getNextReason() : current.reason),
  };
}
