import type { RequestHeaders } from '../core/hub.ts';
import { type DecodedRequest, toPlainPrompt } from '../core/prompt.ts';
import { parseObject } from '../lib/json.ts';
import type { Timeline } from '../monitoring/timeline.ts';
import { prepareTokenCount } from '../upstreams/prepare.ts';
import { readBodyText } from '../upstreams/transport/response.ts';
import { decide } from './route-request.ts';
import type { Services } from './services.ts';

/** Counting is free, and an agent waits on it, so an upstream that is slow or unwilling is replaced by an estimate. */
const COUNT_TIMEOUT_MS = 10_000;

/** The tokens of a prompt as the client wrote it, counted by the model that would answer where that can be asked. */
export async function countTokens(
  services: Services,
  decoded: DecodedRequest,
  headers: RequestHeaders,
  timeline: Timeline,
): Promise<{ tokens: number; estimated: boolean }> {
  const { size, seats } = await decide(services, decoded, headers, timeline, false);
  const model = seats.first;
  const estimate = { tokens: size.tokens, estimated: true };
  if (!model.provider.usable) return estimate;

  const prompt = toPlainPrompt(decoded, headers);
  const call = await prepareTokenCount(prompt, {
    model,
    maxOutput: model.maxOutput,
    lowered: false,
    promptTokens: size.tokens,
  });
  if (!call) return estimate;
  try {
    const response = await services.connections.send(call, headers, AbortSignal.timeout(COUNT_TIMEOUT_MS));
    const tokens = parseObject(await readBodyText(response).finally(response.hangUp))?.input_tokens;
    return typeof tokens === 'number' ? { tokens, estimated: false } : estimate;
  } catch {
    return estimate;
  }
}
