import { isLoopback } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import { getHeader, type HubRequest, isThinking, type RequestHeaders, toBlocks } from '../core/hub.ts';
import { isEffort, minEffort } from '../core/model.ts';
import type { DecodedRequest, Prompt } from '../core/prompt.ts';
import type { Dialect } from '../dialects/dialect.ts';
import type { RoutingDecision } from '../routing/apply-rules.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { Decided } from './route-request.ts';
import type { Services } from './services.ts';

/** Never in the clear, and never with a token or a client key in force: what the client sent is then our own. */
function mayForwardClientToken({ config, key }: Services): boolean {
  const { mode, server, providers } = config;
  if (mode !== 'forwarding' || !isLoopback(server.host) || server.authToken || key) return false;
  return providers
    .map(({ baseUrl }) => new URL(baseUrl))
    .every((url) => url.protocol === 'https:' || isLoopback(url.hostname));
}

/**
 * An effort inside a message would outrank ours, so a routed conversation has them taken out. That would void thinking
 * that was made with them in, so a conversation joined midway keeps them, unless one is over the cap.
 */
function shouldHoistEffort({ routing }: Config, { messages }: HubRequest, { pin }: RoutingDecision): boolean {
  if (pin && !pin.byPerson) return false;
  const efforts = messages.map((message) => message.output_config?.effort).filter(isEffort);
  const overCap = !pin && efforts.some((effort) => minEffort(effort, routing.maxEffort) !== effort);
  return efforts.length === 0 || overCap || !messages.some(({ content }) => toBlocks(content).some(isThinking));
}

/** The prompt that every attempt of this request gets. */
export async function buildPrompt(
  services: Services,
  { call, dialect, headers }: { call: DecodedRequest; dialect: Dialect; headers: RequestHeaders },
  { turn, decision, seats, conversation, note }: Decided,
): Promise<Prompt> {
  const { config, router } = services;
  // Every model that may answer gets the same prompt, so it holds what any of them needs.
  const models = [seats.first, seats.after(seats.first, 'refusal', []), seats.after(seats.first, 'error', [])];
  const standIns = new Set(
    models.flatMap((model) => (model ? getUpstream(model).format.emulationInstructions(call, model) : [])),
  );
  const compiled = await conversation.compile(
    router.skills,
    {
      contract: decision.contract ? { skill: decision.skill, note, human: turn.kind === 'human' } : undefined,
      instructions: [...standIns].join('\n'),
    },
    { hoistEffort: shouldHoistEffort(config, call.hub, decision), keepThinking: !dialect.carriesThinking },
  );
  return {
    ...call,
    ...compiled,
    headers,
    cacheable: turn.kind === 'human' || turn.kind === 'step' || Boolean(call.hub.tools?.length),
    side: turn.kind === 'side',
    verbatim: config.mode === 'forwarding' && Object.keys(config.catalogue.tiers).length === 0,
    clientAuthorization: mayForwardClientToken(services) ? getHeader(headers, 'authorization') : undefined,
  };
}
