import { formatSessionLine } from '../core/session-line.ts';
import type { RoutingSession } from './session.ts';
import type { OpenStep } from './types.ts';

/** One line for the person: who answers, why, and what the session has cost. */
export async function formatStatus({ recorder, payer }: RoutingSession, step: OpenStep): Promise<string> {
  const { model, decision, thread, fallback, windowReason, record } = step;
  const isPicked = thread.pickedBy === 'person';
  return formatSessionLine({
    model: model.tier ?? model.id,
    reason: isPicked ? 'your pick' : decision.route.rule,
    remarks: isPicked ? [`/model ${thread.routedName ?? 'default'} routes again`] : [fallback, windowReason],
    cost: await recorder.readCost(record.conversation),
    subscription: !payer.isBilled(),
  });
}
