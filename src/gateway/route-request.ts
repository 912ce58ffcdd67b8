// The routing stage: gives the pure routing function its input, and does the I/O around it.

import { getHeader, type HubRequest } from '../core/hub.ts';
import { type Effort, isEffort } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Classification } from '../core/turn.ts';
import { recentFailures } from '../evidence/state.ts';
import { type Timeline, timeWait } from '../monitoring/timeline.ts';
import { isUnsure } from '../routing/apply-rules.ts';
import { readRequirements } from '../routing/requirements.ts';
import { decideRoute } from '../routing/router.ts';
import type { RoutingDecision, RoutingInput } from '../routing/types.ts';
import { getUpstreamLimits } from '../upstreams/registry.ts';
import type { DecodedExchange, RequestToRoute, TurnContext } from './read-request.ts';
import type { Services } from './services.ts';

/** A request for which everything is decided, and nothing is sent yet. */
export interface RoutedRequest extends DecodedExchange, TurnContext {
  decision: RoutingDecision;
  record: RequestRecord;
}

export async function routeRequest(
  services: Services,
  request: RequestToRoute,
  context: TurnContext,
): Promise<RoutingDecision> {
  const input = buildRoutingInput(services, request, context);
  let decision = decideRoute(services.router, input);
  if (!request.isAgentWork) return decision;

  const verdict = isUnsure(decision) ? await askJudge(services, context, request.timeline) : undefined;
  if (verdict) decision = decideRoute(services.router, { ...input, verdict });
  await recordSkill(services, context, decision, request.timeline.id);
  return decision;
}

function buildRoutingInput(
  { overrides, allowedTiers }: Services,
  { call, headers }: RequestToRoute,
  { turn, size, conversation, now, work, note }: TurnContext,
): RoutingInput {
  return {
    turn,
    past: conversation.past,
    parentRoute: conversation.parentRoute,
    requirements: readRequirements(call, size, getUpstreamLimits),
    model: overrides?.tier ?? call.hub.model,
    effort: readClientEffort(call.hub),
    skill: getHeader(headers, 'x-tiergate-skill'),
    wantsJson: call.wantsJson || call.hub.output_config?.format !== undefined,
    fallbackDisabled: getHeader(headers, 'x-tiergate-fallback')?.toLowerCase() === 'off',
    allowedTiers,
    failingChecks: work && recentFailures(work.state, now).filter(({ by }) => by === conversation.id),
    recovering: note?.recover,
  };
}

/** An effort set inside a message outranks the request's. */
function readClientEffort({ messages, output_config }: HubRequest): Effort | undefined {
  const config = messages.findLast((message) => message.output_config?.effort)?.output_config ?? output_config;
  return isEffort(config?.effort) ? config.effort : undefined;
}

/** Undefined if the judge is off, is not asked about this kind of turn, or does not answer in time. */
async function askJudge(
  { config, judge }: Services,
  { turn, conversation }: TurnContext,
  timeline: Timeline,
): Promise<Classification | undefined> {
  if (!config.routing.judge || turn.kind !== 'human' || !turn.words || turn.planMode) return undefined;
  const origin = { conversation: conversation.id, workspace: turn.workspace ?? null, agent: turn.agent ?? null };
  return timeWait(timeline, judge(turn.words, origin, timeline));
}

/** A person's new turn moves the workspace's work into the phase of the turn's skill. */
async function recordSkill(
  { observer }: Services,
  { turn, conversation, work, note }: TurnContext,
  { skill }: RoutingDecision,
  requestId: string,
): Promise<void> {
  const startsPhase = turn.kind === 'human' && !turn.subagent && !note?.recover;
  if (!startsPhase || !work || !skill || !conversation.location.workspace) return;
  await observer.recordSkill(work, skill, conversation.id, requestId);
}
