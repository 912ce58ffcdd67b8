// Prices an attempt that the agent has made.
import type { AttemptReport } from '../agents/shared/helper-protocol.ts';
import { priceBill } from '../budget/price.ts';
import type { Catalogue } from '../core/config.ts';
import type { Effort } from '../core/model.ts';
import { type Attempt, type Bill, NO_USAGE } from '../core/record.ts';
import { BYTES_PER_TOKEN } from '../core/request-size.ts';
import type { OpenStep } from './types.ts';

export function estimateTokensByLength(chars: number): number {
  return Math.ceil(chars / BYTES_PER_TOKEN);
}

/** The agent reports no usage for an answer that was refused or cut short, so that is estimated. */
function toBill({ size, conversation, model }: OpenStep, { outcome, usage, answer }: AttemptReport): Bill {
  if (usage) return { charges: [{ usage }], estimated: false };
  if (outcome === 'failed' && answer.outputChars === 0) return { charges: [], estimated: false };
  const cacheRead = Math.min(size.tokens, conversation.past.warm[model.id]?.tokens ?? 0);
  const output = estimateTokensByLength(answer.outputChars);
  return {
    charges: [{ usage: { ...NO_USAGE, cacheRead, cacheWrite5m: size.tokens - cacheRead, output } }],
    estimated: true,
  };
}

/** The agent also sets the effort for the whole request, so a change of it may cost the cache on any model. */
export function getEffort({ decision, thread, model }: OpenStep): Effort | undefined {
  if (thread.pickedBy === 'person') return thread.effort;
  return decision.plan.chooseEffort(model, { perMessage: false }) ?? thread.effort;
}

export function toAttempt(catalogue: Catalogue, step: OpenStep, report: AttemptReport): Attempt {
  const { model, attemptStartedMs } = step;
  const { outcome } = report;
  return {
    tier: model.tier ?? null,
    model: model.id,
    effort: getEffort(step),
    outcome,
    ...priceBill(toBill(step, report), model, catalogue),
    notes: [],
    ms: Math.round(performance.now() - attemptStartedMs),
    ...(outcome === 'refused' && { refusalCategory: null }),
    ...(outcome === 'failed' && { error: 'the agent got no whole answer' }),
  };
}
