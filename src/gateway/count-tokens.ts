import type { RequestHeaders } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { type DecodedRequest, type Prompt, toPlainPrompt } from '../core/prompt.ts';
import { parseObject } from '../lib/json.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import type { ModelPlan } from '../routing/types.ts';
import { prepareTokenCount, readTokenCount } from '../upstreams/prepare.ts';
import { readBodyText } from '../upstreams/transport/response.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import { readContext } from './read-request.ts';
import { routeRequest } from './route-request.ts';
import type { Services } from './services.ts';

/** An agent waits for the count, so an estimate is returned if the upstream is slow or fails. */
const COUNT_TIMEOUT_MS = 10_000;

/** The tokens of a prompt as the client wrote it. The model that would answer counts them, if its API can. */
export async function countTokens(
  services: Services,
  decoded: DecodedRequest,
  headers: RequestHeaders,
  timeline: Timeline,
): Promise<{ tokens: number; estimated: boolean }> {
  const request = { call: decoded, headers, timeline, isAgentWork: false };
  const context = await readContext(services, request);
  const { size } = context;
  const { plan } = await routeRequest(services, request, context);
  const prompt = toPlainPrompt(decoded, headers);
  const signal = AbortSignal.timeout(COUNT_TIMEOUT_MS);
  for (const model of listHosts(services, plan)) {
    const options = { model, maxOutput: model.maxOutput, lowered: false, promptTokens: size.tokens };
    const tokens = await askForCount(services, prompt, options, signal).catch(() => undefined);
    if (tokens !== undefined) return { tokens, estimated: false };
  }
  return { tokens: size.tokens, estimated: true };
}

/** The model that would answer, and then the hosts that would take over from it. */
function listHosts({ breaker }: Services, { primary, findFallback }: ModelPlan): Model[] {
  const hosts: Model[] = [];
  let next: Model | undefined = primary;
  while (next?.baseId === primary.baseId) {
    hosts.push(next);
    next = findFallback(
      next,
      'error',
      hosts.map(({ id }) => id),
    );
  }
  const usable = hosts.filter(({ provider }) => provider.usable);
  return usable.toSorted((a, b) => Number(breaker.isOpen(a)) - Number(breaker.isOpen(b)));
}

async function askForCount(
  { connections }: Services,
  prompt: Prompt,
  options: CallOptions,
  signal: AbortSignal,
): Promise<number | undefined> {
  const call = await prepareTokenCount(connections, prompt, options);
  if (!call) return undefined;
  const response = await connections.send(call, prompt.headers, signal);
  return readTokenCount(options.model, parseObject(await readBodyText(response).finally(response.abort)));
}
