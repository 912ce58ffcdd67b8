// The first two stages of a request: decode its body, and read the turn, the conversation and the state of the work.

import type { RequestHeaders } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { DecodedRequest } from '../core/prompt.ts';
import { measureRequest, type RequestSize } from '../core/request-size.ts';
import type { AgentTurn } from '../core/turn.ts';
import type { ClientRequest, Dialect } from '../dialects/dialect.ts';
import { type StateNote, writeStateNote } from '../evidence/note.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { JsonObject } from '../lib/json.ts';
import { markCacheable } from '../lib/memoize.ts';
import { withFields } from '../lib/objects.ts';
import { memoizeInSlices } from '../lib/slices.ts';
import { type Conversation, openConversation } from '../memory/conversation.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import { withoutOtherModels } from '../routing/allowed-tiers.ts';
import { readTurn } from '../transcript/turn.ts';
import type { ResponseWriter } from './response-writer.ts';
import type { Services } from './services.ts';
import type { ObservedWork } from './work-observer.ts';

/** One request as it arrives, and the way to answer it. */
export interface Exchange {
  /** It holds the request's id. */
  timeline: Timeline;
  dialect: Dialect;
  headers: RequestHeaders;
  body: JsonObject;
  /** The workflow's stage, for a call that tiergate makes itself. */
  stage?: string;
  /** `extra` holds further top-level fields for the reply. */
  createWriter(call: ClientRequest, extra?: JsonObject): ResponseWriter;
  /** Fires when the client has left, or the server will wait no longer. */
  signal: AbortSignal;
}

/** As much of a request as reading and routing it need. */
export interface RequestToRoute extends Pick<Exchange, 'timeline' | 'headers'> {
  call: DecodedRequest;
  /** False for a token count and for a workflow's own call. These leave the work state alone, and get no judge. */
  isAgentWork: boolean;
  /** Why a model is to be used only if no other can be, in words that follow its name. */
  explainAvoided?(model: Model): string | undefined;
}

/** As much of a request as recording it needs. An agent's plugin has this much of a request that the agent sends itself. */
export interface RequestToRecord extends RequestToRoute, Pick<Exchange, 'stage'> {
  dialect: Pick<Dialect, 'name'>;
  /** By `performance.now()`. */
  startedMs: number;
  /** The agent named the model by itself, as for a skill, so the pin is no choice of the person's. */
  isPinnedByAgent?: boolean;
}

export interface DecodedExchange extends Exchange, RequestToRecord {
  dialect: Dialect;
  call: ClientRequest;
}

export interface TurnContext {
  turn: AgentTurn;
  size: RequestSize;
  conversation: Conversation;
  now: number;
  work?: ObservedWork;
  /** What the model is to be told about the state of its work. */
  note?: StateNote;
}

export async function decodeRequest(services: Services, exchange: Exchange): Promise<DecodedExchange> {
  const { config, memory, allowedTiers, overrides } = services;
  const startedMs = performance.now();
  const body = withoutOtherModels(config, allowedTiers, exchange.body);
  const call = await exchange.dialect.decode(body, { loadStored: memory.values });
  // Several stages read the same history, and each can then use the first one's result.
  markCacheable(call.hub);
  const stage = overrides?.stage ?? exchange.stage;
  const headers = overrides
    ? { ...exchange.headers, 'x-tiergate-workspace': overrides.workspace, 'x-tiergate-skill': overrides.skill }
    : exchange.headers;
  return withFields(exchange, { call, stage, headers, isAgentWork: stage === undefined, startedMs });
}

/** Also records the edits and checks that the request's new tool results show. */
export async function readContext(services: Services, request: RequestToRoute): Promise<TurnContext> {
  const { call, headers, timeline } = request;
  const { hub } = call;
  await memoizeInSlices(hub.messages, (messages) => {
    const window = { model: hub.model, tools: hub.tools, messages };
    readTurn(window, headers);
    measureRequest(window);
  });
  const turn = readTurn(hub, headers);
  const size = measureRequest(hub);
  const now = services.clock.now();
  const conversation = await openConversation(services.memory, { request: hub, turn, now }, (error) => {
    const message = `Conversation memory failed, so the request goes without it. ${getErrorMessage(error)}`;
    services.log.warn({ id: timeline.id }, message);
  });
  const work = request.isAgentWork
    ? await services.observer.observe({ hub, headers, turn, conversation, requestId: timeline.id, arrivedAt: now })
    : undefined;
  // An unattended agent's prompt is no turn of the person's.
  if (request.isAgentWork && !services.overrides) conversation.enterTurn(timeline.id, work?.state.mutationGeneration);
  const author = { by: conversation.id, subagent: turn.subagent };
  const note = work && writeStateNote(work.state, author, turn.kind === 'human', now);
  return { turn, size, conversation, now, work, note };
}
