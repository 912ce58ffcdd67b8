// The routing stage: gives the pure routing function its input, and does the I/O around it.

import { computeLeastHold } from '../budget/admission.ts';
import type { Cap } from '../budget/caps.ts';
import { forecastCall } from '../budget/forecast.ts';
import { getHeader } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { toPlainPrompt } from '../core/prompt.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Classification } from '../core/turn.ts';
import { readCallSignals } from '../evidence/repeated-call.ts';
import { recentFailures } from '../evidence/state.ts';
import { timeWait } from '../monitoring/timeline.ts';
import { needsJudge } from '../routing/judge/need.ts';
import { listPermittedJudges } from '../routing/judge/permission.ts';
import { buildJudgeQuestion } from '../routing/judge/question.ts';
import { readRequirements, withAvoidedModels } from '../routing/requirements.ts';
import { decideRoute } from '../routing/router.ts';
import type { RoutingDecision, RoutingInput } from '../routing/types.ts';
import { readHistory } from '../transcript/history.ts';
import { readLastExchange } from '../transcript/last-exchange.ts';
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

  // A retry and a later step have the turn's verdict in their input already.
  if (context.conversation.verdict === undefined && !decision.pin) {
    const judges = listPermittedJudges(services.router, input, decision);
    const isAsked = judges.length > 0 && needsJudge(services.router, input, decision);
    const verdict = isAsked ? await askJudge(services, request, context, decision.plan.primary, judges) : undefined;
    context.conversation.keepVerdict(verdict ?? null);
    if (verdict) decision = decideRoute(services.router, { ...input, verdict });
  }
  await recordSkill(services, context, decision, request.timeline.id);
  return decision;
}

function buildRoutingInput(
  { overrides, allowedTiers, runners }: Services,
  { call, headers, explainAvoided }: RequestToRoute,
  { turn, size, conversation, now, work, note }: TurnContext,
): RoutingInput {
  const { chosen, current } = conversation.clientEffort;
  const history = { messages: readHistory(call.hub, turn.agent), headers, runners };
  const requirements = readRequirements(call, size, getUpstreamLimits);
  return {
    turn,
    past: conversation.past,
    parentRoute: conversation.parentRoute,
    requirements: explainAvoided ? withAvoidedModels(requirements, explainAvoided) : requirements,
    model: overrides?.tier ?? call.hub.model,
    effort: chosen ?? current,
    isEffortChosen: chosen !== undefined,
    skill: getHeader(headers, 'x-tiergate-skill'),
    wantsJson: call.wantsJson || call.hub.output_config?.format !== undefined,
    fallbackDisabled: getHeader(headers, 'x-tiergate-fallback')?.toLowerCase() === 'off',
    allowedTiers,
    failingChecks: work && recentFailures(work.state, now).filter(({ by }) => by === conversation.id),
    ...(turn.kind === 'step' && readCallSignals(history, conversation.past.route?.struggle?.call)),
    recovering: note?.recover,
    verdict: conversation.verdict ?? undefined,
  };
}

/** `model` is where the request goes without a verdict. */
function askJudge(
  { config, judge, key }: Services,
  { call, timeline }: RequestToRoute,
  { turn, conversation }: TurnContext,
  model: Model,
  judges: Model[],
): Promise<Classification | undefined> {
  const question = buildJudgeQuestion(turn.words, readLastExchange(readHistory(call.hub, turn.agent)));
  const origin = { conversation: conversation.id, workspace: turn.workspace ?? null, agent: turn.agent ?? null };
  const forecast = forecastCall(toPlainPrompt(call), model, { catalogue: config.catalogue, longCache: true });
  // It is doubled, since the request's prompt has yet to gain its contracts and its stored thinking.
  const needed = 2 * computeLeastHold(forecast, call.hub.max_tokens ?? model.maxOutput);
  const keepFree = ({ scope }: Cap) => (scope === 'tier:cheap' && model.tier !== 'cheap' ? 0 : needed);
  return timeWait(timeline, judge({ question, origin, models: judges, timeline, key, keepFree }));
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
