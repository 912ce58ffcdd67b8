// Claude's per-message effort: a system message without content that changes the effort and keeps the cache.
import type { HubRequest, Message } from '../../core/hub.ts';
import { type Effort, isEffort, type Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { nearestEffort } from '../shared/parameters.ts';
import { forcesCall } from '../shared/tools.ts';
import type { CallOptions } from '../upstream.ts';
import { willThink } from './parameters.ts';

const BETA = 'mid-conversation-output-config-2026-07-01';

/** Claude takes them only while it thinks, and a forced tool call turns thinking off. */
export function acceptsEffortMessages(prompt: Prompt, model: Model, effort: Effort | undefined): boolean {
  const { hub } = prompt;
  const asked = hub.output_config?.effort;
  // A level that we do not know is for the provider to judge, so the request goes as the client wrote it.
  if (!model.effortMessages || (asked && !isEffort(asked))) return false;
  return willThink(prompt, { model, effort }) && !(model.forcedToolChoice && forcesCall(hub));
}

export function withEffortMessages(request: HubRequest, { model, effortMessages }: CallOptions): HubRequest {
  if (!effortMessages?.after.size) return request;
  const placed: Message[] = [];
  request.messages.forEach((message, index) => {
    placed.push(message);
    const effort = effortMessages.after.get(index);
    if (effort) placed.push({ role: 'system', content: [], output_config: { effort: nearestEffort(effort, model) } });
  });
  return { ...request, messages: placed };
}

export function withEffortBeta(headers: Record<string, string>, { effortMessages }: CallOptions) {
  const betas = headers['anthropic-beta'];
  if (!effortMessages?.after.size || betas?.includes(BETA)) return headers;
  return { ...headers, 'anthropic-beta': betas ? `${betas},${BETA}` : BETA };
}
