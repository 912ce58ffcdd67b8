// The compile stage: the client's request, with the contract and all earlier injections added.

import type { InjectionRequest } from '../../compiler/inject.ts';
import { identifyAgent } from '../agents/index.ts';
import { isLoopback } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import { getHeader, type HubRequest, isThinking, toBlocks } from '../core/hub.ts';
import { getFormatName, isEffort, minEffort } from '../core/model.ts';
import { createOwnScrubber } from '../core/own-secrets.ts';
import type { Prompt } from '../core/prompt.ts';
import { writeEscalationNote } from '../evidence/escalation-note.ts';
import { withFields } from '../lib/objects.ts';
import { isStrictPin } from '../routing/pin.ts';
import type { RoutingDecision } from '../routing/types.ts';
import { readHistory } from '../transcript/history.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { RequestToRoute, TurnContext } from './read-request.ts';
import type { RoutedRequest } from './route-request.ts';
import type { Services } from './services.ts';

type DecidedRequest = RequestToRoute & TurnContext & { decision: RoutingDecision };

/**
 * The client's token is never sent unencrypted over a network. Nor is it sent if the proxy has a token or client keys,
 * because it is then the proxy's own secret.
 */
function mayForwardClientToken({ config, key }: Services): boolean {
  const { mode, server, providers } = config;
  if (mode !== 'forwarding' || !isLoopback(server.host) || server.authToken || key) return false;
  return providers
    .map(({ baseUrl }) => new URL(baseUrl))
    .every((url) => url.protocol === 'https:' || isLoopback(url.hostname));
}

/**
 * An effort inside a message would outrank the routed one, so such efforts are taken out. That invalidates thinking
 * that was made with them in, so a conversation that was joined midway keeps them, unless one is over the cap.
 */
function shouldHoistEffort({ routing }: Config, { messages }: HubRequest, { pin }: RoutingDecision): boolean {
  if (pin && !pin.byPerson) return false;
  const efforts = messages.map((message) => message.output_config?.effort).filter(isEffort);
  const overCap = !isStrictPin(pin) && efforts.some((effort) => minEffort(effort, routing.maxEffort) !== effort);
  return efforts.length === 0 || overCap || !messages.some(({ content }) => toBlocks(content).some(isThinking));
}

/** Undefined unless an escalation gives this request to another model than the one that answered last. */
function describeEscalation(
  { config, runners }: Services,
  { call, headers, turn, decision, conversation }: DecidedRequest,
): string | undefined {
  const { escalationReason, plan, route } = decision;
  if (!escalationReason || plan.primary.id === conversation.past.route?.answered?.model) return undefined;
  // The work is in the turn that the first complaint was about, and in every turn since.
  const turns = 1 + Math.max(route.struggle?.complaints ?? 0, turn.kind === 'human' ? 1 : 0);
  const history = { messages: readHistory(call.hub, turn.agent), headers, runners };
  return writeEscalationNote(history, escalationReason, turns, createOwnScrubber(config));
}

/** The contract and the notes that the request is to have. */
export function chooseContract(services: Services, request: DecidedRequest): InjectionRequest['contract'] {
  const { decision, note, turn } = request;
  if (!decision.contract) return undefined;
  const escalationNote = describeEscalation(services, request);
  return { skill: decision.skill, note: note?.text, escalationNote, isHuman: turn.kind === 'human' };
}

/**
 * Some dialects have no place for thinking. And when Claude Code resumes a session, it drops the thinking of models that
 * it does not know, which would cost them their reasoning and their cache.
 */
function mayLoseThinking({ dialect, call, decision }: RoutedRequest): boolean {
  if (!dialect.carriesThinking) return true;
  return call.native === 'anthropic' && getFormatName(decision.plan.primary.provider) !== 'messages';
}

/** The prompt that every attempt of this request gets. */
export async function buildPrompt(services: Services, request: RoutedRequest): Promise<Prompt> {
  const { call, dialect, headers, turn, decision, conversation } = request;
  const { config, router } = services;
  // Every model that may answer gets the same prompt, so it holds what any of them needs.
  const { primary, findFallback } = decision.plan;
  const models = [primary, findFallback(primary, 'refusal'), findFallback(primary, 'error')];
  const instructions = new Set(
    models.flatMap((model) => (model ? getUpstream(model).format.emulationInstructions(call, model) : [])),
  );
  const compiled = await conversation.compile(
    router.skills,
    { contract: chooseContract(services, request), instructions: [...instructions].join('\n') },
    { hoistEffort: shouldHoistEffort(config, call.hub, decision), storeThinking: mayLoseThinking(request) },
  );
  return withFields(call, {
    headers,
    conversationId: conversation.id,
    cacheable: turn.kind === 'human' || turn.kind === 'step' || Boolean(call.hub.tools?.length),
    acceptsPartialCalls: !dialect.needsWholeCalls && identifyAgent(headers)?.traffic.onPartialCall !== 'repairs',
    side: turn.kind === 'side',
    verbatim: config.mode === 'forwarding' && Object.keys(config.catalogue.tiers).length === 0,
    clientAuthorization: mayForwardClientToken(services) ? getHeader(headers, 'authorization') : undefined,
    ...compiled,
  });
}
