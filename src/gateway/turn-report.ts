// What a request says about its turn, and about the turns before it. `tiergate outcomes` adds these up.
import type { Tier } from '../core/model.ts';
import type { TurnReport } from '../core/record.ts';
import { MIN_CONFIDENCE } from '../core/turn.ts';
import type { WorkState } from '../core/work.ts';
import { isVerified, mayFinish } from '../evidence/state.ts';
import type { CurrentTurn } from '../memory/current-turn.ts';
import type { RoutingDecision } from '../routing/types.ts';
import type { RequestToRecord, TurnContext } from './read-request.ts';

/** The tier that the person has asked for with this message, if the rules would have chosen another. */
function findOverride(
  request: RequestToRecord,
  { previous }: CurrentTurn,
  { pin, route }: RoutingDecision,
): Tier | undefined {
  if (!pin || pin.model.tier === route.tier) return undefined;
  // A client's model name is a setting, until it changes in the middle of a conversation.
  const hasSwitched = previous !== undefined && previous.model !== request.call.hub.model && !request.isPinnedByAgent;
  return pin.byPerson || hasSwitched ? pin.model.tier : undefined;
}

function reportOpening(request: RequestToRecord, current: CurrentTurn, decision: RoutingDecision): Partial<TurnReport> {
  const { classification, isComplaint, escalationReason, pin } = decision;
  const { previous } = current;
  const intent = classification.confidence >= MIN_CONFIDENCE ? classification.intent : undefined;
  const followsUp = isComplaint || intent === 'continue';
  if (!followsUp) current.taskId = current.id;
  const wanted = findOverride(request, current, decision);
  const signals = {
    stillWrong: isComplaint || undefined,
    escalated: escalationReason !== undefined || undefined,
    overridden: (wanted !== undefined && wanted !== previous?.tier) || undefined,
  };
  // Where the client's setting pins the model, no rule had a say, and none would have.
  const isLeftToSetting = pin && !pin.byPerson && !wanted;
  return {
    intent: followsUp || isLeftToSetting ? undefined : intent,
    previous: previous && Object.values(signals).includes(true) ? { id: previous.id, ...signals } : undefined,
    wanted: wanted && { taskId: current.taskId, tier: wanted },
  };
}

/** Whether the turn has edited anything so far, and how that work stands. */
export function reportWork({ turn, conversation }: TurnContext, state: WorkState | undefined): Partial<TurnReport> {
  const { generation = Infinity } = conversation.getCurrentTurn() ?? {};
  if (!state || turn.subagent !== undefined || turn.kind === 'compaction') return {};
  return {
    edited: state.edits.some((edit) => edit.by === conversation.id && edit.generation > generation) || undefined,
    work: isVerified(state) ? 'verified' : mayFinish(state) ? 'untestable' : 'unverified',
  };
}

/** Undefined for a request that is no part of a turn. A subagent's request and a compaction add only their cost. */
export function reportTurn(
  request: RequestToRecord,
  context: TurnContext,
  decision: RoutingDecision,
): TurnReport | undefined {
  const { turn, conversation, work } = context;
  const current = conversation.getCurrentTurn();
  if (!current) return undefined;
  const report = { id: current.id, ...reportWork(context, work?.state) };
  // While the working tree is still being read, nothing counts as verified.
  if (report.work === 'verified' && work?.inspected) report.work = 'unverified';
  if (turn.subagent !== undefined) return report;
  if (turn.kind === 'human') return Object.assign(report, reportOpening(request, current, decision));
  if (turn.kind === 'step' && decision.escalationReason !== undefined) report.escalated = true;
  return report;
}
