import type { SessionStatus } from '../agents/shared/helper-protocol.ts';
import { formatSessionLine } from '../core/session-line.ts';
import type { RoutingSession } from './session.ts';
import type { OpenStep } from './types.ts';

export async function buildSessionStatus({ recorder, payer }: RoutingSession, step: OpenStep): Promise<SessionStatus> {
  const { model, decision, thread, fallback, windowReason, record } = step;
  const isPicked = thread.pickedBy === 'person';
  const remark = isPicked ? `/model ${thread.routedName ?? 'default'} routes again` : windowReason;
  const status = formatSessionLine({
    model: model.tier ?? model.id,
    reason: isPicked ? 'your pick' : decision.route.rule,
    remarks: [fallback, remark],
    cost: await recorder.readCost(record.conversation),
    subscription: !payer.isBilled(),
  });
  return { status, notice: isPicked ? `your pick · ${remark}` : remark };
}
