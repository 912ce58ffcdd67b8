// What a record keeps of its prompt, so that a report can tell what the request would have cost without the proxy.
import type { HubRequest } from '../core/hub.ts';
import { isNativeFormat, type Prompt } from '../core/prompt.ts';
import type { PromptFacts } from '../core/record.ts';
import { estimateTokensByBytes, measureRequest } from '../core/request-size.ts';
import { findLastHistoryMarker, listRequestMarkers } from '../upstreams/anthropic/cache.ts';
import type { RequestToRoute, TurnContext } from './read-request.ts';

/** Enough to tell apart those that are in use at one time. */
const ID_LENGTH = 8;

function findMarked(hub: HubRequest): PromptFacts['marked'] {
  if (findLastHistoryMarker(hub)) return undefined;
  return listRequestMarkers(hub).length > 0 ? 'preamble' : 'nothing';
}

export function describePrompt(
  { call, isAgentWork, turn, size, conversation }: RequestToRoute & TurnContext,
  contracts?: Prompt['contracts'],
): PromptFacts {
  const { model, messages } = call.hub;
  const added = [contracts?.system ?? '', ...(contracts?.messages.values() ?? [])];
  return {
    thread: turn.subagent === undefined ? undefined : conversation.thread?.slice(0, ID_LENGTH),
    oneOff: conversation.thread === undefined || undefined,
    tokens: size.tokens,
    preamble: conversation.preamble.slice(0, ID_LENGTH),
    preambleTokens: size.tokens - measureRequest({ model, messages }).tokens,
    addedTokens: added.reduce((sum, text) => sum + estimateTokensByBytes(text), 0),
    marked: isAgentWork && isNativeFormat(call, 'messages') ? findMarked(call.hub) : undefined,
  };
}
