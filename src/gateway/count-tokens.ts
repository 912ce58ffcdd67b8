import type { RequestHeaders } from '../core/hub.ts';
import { type DecodedRequest, toPlainPrompt } from '../core/prompt.ts';
import { parseObject } from '../lib/json.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import { prepareTokenCount, readTokenCount } from '../upstreams/prepare.ts';
import { readBodyText } from '../upstreams/transport/response.ts';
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
  const model = (await routeRequest(services, request, context)).plan.primary;
  const estimate = { tokens: size.tokens, estimated: true };
  if (!model.provider.usable) return estimate;

  const prompt = toPlainPrompt(decoded, headers);
  const options = { model, maxOutput: model.maxOutput, lowered: false, promptTokens: size.tokens };
  try {
    const call = await prepareTokenCount(prompt, options);
    if (!call) return estimate;
    const response = await services.connections.send(call, headers, AbortSignal.timeout(COUNT_TIMEOUT_MS));
    const tokens = readTokenCount(model, parseObject(await readBodyText(response).finally(response.abort)));
    return tokens === undefined ? estimate : { tokens, estimated: false };
  } catch {
    return estimate;
  }
}
