// Read the turn, recall the conversation, take in its evidence and dispatch. Nothing is sent yet.

import { getHeader, type HubRequest, type RequestHeaders } from '../core/hub.ts';
import { type Effort, isEffort } from '../core/model.ts';
import type { DecodedRequest } from '../core/prompt.ts';
import { measureRequest, type RequestSize } from '../core/request-size.ts';
import type { AgentTurn } from '../core/turn.ts';
import type { WorkState } from '../core/work.ts';
import { stateNote } from '../evidence/note.ts';
import { isVerified, recentFailures } from '../evidence/state.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { type Conversation, openConversation } from '../memory/conversation.ts';
import { type Timeline, timeWait } from '../monitoring/timeline.ts';
import { applyRules, isUnsure, type RoutingDecision, type RoutingInput } from '../routing/apply-rules.ts';
import { type ModelPlan, planModels } from '../routing/model-plan.ts';
import { readRequirements } from '../routing/requirements.ts';
import { readTurn } from '../transcript/turn.ts';
import { getUpstreamLimits } from '../upstreams/registry.ts';
import type { Services } from './services.ts';

export interface Decided {
  turn: AgentTurn;
  size: RequestSize;
  conversation: Conversation;
  decision: RoutingDecision;
  seats: ModelPlan;
  /** What the conversation is to be told of its work. */
  note?: string;
  /** Whether its edits are verified, if it has made any. */
  verified?: boolean;
  /** The same once the working tree has been read, if it is being read. */
  verifiedOnDisk?: Promise<boolean | undefined>;
}

/** An effort set inside a message outranks the request's. */
function readClientEffort({ messages, output_config }: HubRequest): Effort | undefined {
  const effort = (messages.findLast((message) => message.output_config?.effort)?.output_config ?? output_config)
    ?.effort;
  return isEffort(effort) ? effort : undefined;
}

/** A request that is only being counted, or is a workflow's own, is no `real` step of the work, and leaves its state alone. */
export async function decide(
  services: Services,
  decoded: DecodedRequest,
  headers: RequestHeaders,
  timeline: Timeline,
  real: boolean,
): Promise<Decided> {
  const { hub } = decoded;
  const requestId = timeline.id;
  const turn = readTurn(hub, headers);
  const size = measureRequest(hub);
  const now = services.clock.now();
  const conversation = await openConversation(services.memory, { request: hub, turn, now }, (error) =>
    services.log.warn(
      { id: requestId },
      `Conversation memory failed, so the request goes without it. ${getErrorMessage(error)}`,
    ),
  );
  const work = real
    ? await services.observer.observe({ hub, headers, turn, conversation, requestId, arrivedAt: now })
    : undefined;
  const note =
    work && stateNote(work.state, { by: conversation.id, subagent: turn.subagent }, turn.kind === 'human', now);
  const situation: RoutingInput = {
    recovering: note?.recover,
    misses: work && recentFailures(work.state, now).filter(({ by }) => by === conversation.id),
    turn,
    past: conversation.past,
    parent: conversation.parent,
    needs: readRequirements(decoded, size, getUpstreamLimits),
    model: services.config.worker?.tier ?? hub.model,
    effort: readClientEffort(hub),
    skill: getHeader(headers, 'x-tiergate-skill'),
    structured: decoded.wantsJson || hub.output_config?.format !== undefined,
    fallback: getHeader(headers, 'x-tiergate-fallback')?.toLowerCase() !== 'off',
    allowed: services.tiers,
  };
  let decision = applyRules(services.router, situation);
  if (
    real &&
    services.config.routing.judge &&
    turn.kind === 'human' &&
    turn.words &&
    !turn.planMode &&
    isUnsure(decision)
  ) {
    const origin = { conversation: conversation.id, workspace: turn.workspace ?? null, agent: turn.agent ?? null };
    const verdict = await timeWait(timeline, services.judge(turn.words, origin, timeline));
    if (verdict) decision = applyRules(services.router, { ...situation, verdict });
  }
  const seats = planModels(services.config, situation, decision);
  if (
    work &&
    decision.skill &&
    turn.kind === 'human' &&
    !turn.subagent &&
    !note?.recover &&
    conversation.whereabouts.workspace
  ) {
    await services.observer.follow(work, decision.skill, conversation.id, requestId);
  }
  const hasEdited = (state?: WorkState) => state?.edits.some(({ by }) => by === conversation.id);
  const judge = (state?: WorkState) => (state && hasEdited(state) ? isVerified(state) : undefined);
  const verifiedOnDisk = work?.inspected?.then(judge);
  const verified = verifiedOnDisk ? judge(work?.state) && false : judge(work?.state);
  return { turn, size, conversation, decision, seats, note: note?.text, verified, verifiedOnDisk };
}
