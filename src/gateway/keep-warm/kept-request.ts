// Which requests are kept so that their caches can be refreshed, and what is kept of one.
import type { Nanos } from '../../core/money.ts';
import type { Bill, RequestRecord } from '../../core/record.ts';
import { isPartOfConversation } from '../../memory/remember.ts';
import type { RefreshableRequest } from '../../upstreams/call.ts';
import type { CallOptions } from '../../upstreams/upstream.ts';
import type { OutgoingAttempt } from '../attempt.ts';
import type { RoutedRequest } from '../route-request.ts';
import { chooseLaterRole, MIN_CACHED_TOKENS, type ModelRole } from './saving.ts';

/** A refresh parses its body, and a larger one would hold up other requests noticeably. */
const MAX_BODY_BYTES = 8 * 1024 * 1024;

/** It refers to none of the parsed values, so its body is nearly all the memory that it takes. */
export interface KeptRequest {
  /** The id of the real request. */
  id: string;
  /** The conversation, or one of its subagents, as its memory names it. */
  thread: string;
  origin: Pick<RequestRecord, 'agent' | 'conversation' | 'workspace' | 'subagent' | 'key'>;
  sent: RefreshableRequest;
  options: CallOptions;
  /** What was held for the real request, and so about what the next one needs of each cap. */
  held: Nanos;
  /** Its role once another model has answered. */
  laterRole: ModelRole;
  expiresAt: number;
  /** Undefined until the provider has begun to answer. */
  getBill(): Bill | undefined;
  /** Undefined while the answer is still coming. */
  answeredAt?: number;
}

/** Undefined if this request's cache is not to be refreshed. */
export function toKeptRequest(request: RoutedRequest, attempt: OutgoingAttempt, now: number): KeptRequest | undefined {
  const { turn, size, conversation, record } = request;
  const { refreshable: sent, options, held, getBill } = attempt;
  const { thread } = conversation;
  if (!thread || !sent || !request.isAgentWork || !isPartOfConversation(turn) || size.tokens < MIN_CACHED_TOKENS)
    return undefined;
  if (sent.body.length > MAX_BODY_BYTES) return undefined;
  // Without prices the saving is unknown, and a lowered limit means that a cap is near.
  if (!options.model.priceKnown || options.lowered) return undefined;
  const { id, agent, workspace, subagent, key } = record;
  return {
    id,
    thread,
    origin: { agent, conversation: conversation.id, workspace, subagent, key },
    sent,
    options,
    held,
    laterRole: chooseLaterRole(request.decision, options.model),
    // The lifetime counts from the start of a request, not from the end of its answer.
    expiresAt: now + sent.lifetimeMs,
    getBill,
  };
}
