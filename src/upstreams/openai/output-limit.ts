// The output limit for a Chat or Responses provider. The limit that the budget hold covers is always sent, even if the client set
// none.
import { LRUCache } from 'lru-cache';
import type { Provider } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { UpstreamError } from '../errors.ts';
import type { CallOptions, UpstreamRequest } from '../upstream.ts';
import { estimateDefaultLimitRoom, estimateOutputRoom } from './context.ts';

const ABOUT_THE_LIMIT = /max_?(completion_?|output_?|new_?)?tokens|(output|completion) tokens|token limit|context/i;
/** The provider wants a higher limit, so its default would exceed the budget hold. */
const TOO_LOW =
  /thinking.budget|budget_tokens|too (small|low)|below (the )?minimum|must be (at least|(greater|larger) than|>)(?!.*(less|most|<))/i;
/** Groq and OpenAI count the limit against the tokens allowed in a minute, and never serve a request that is larger. */
const OVER_RATE_LIMIT = /^Request too large.{0,300}?Limit (\d+), Requested (\d+)/;
const WRONG_FIELD = /unsupported|not supported|unknown|unrecognized|not permitted/i;

interface LimitFields {
  field: string;
  /** Its other name, which a provider may want instead. */
  otherField?: string;
}

/** What a model rejected, remembered once it has accepted a request without it. */
interface LimitRejection {
  field?: boolean;
  limit?: { tokens: number; promptTokens: number };
}

const rejectedByProvider = new WeakMap<Provider, LRUCache<string, LimitRejection>>();

function getRejections(provider: Provider): LRUCache<string, LimitRejection> {
  const byModel = rejectedByProvider.get(provider) ?? new LRUCache({ max: 200, ttl: 60 * 60_000 });
  rejectedByProvider.set(provider, byModel);
  return byModel;
}

export function countChoices({ chat }: Prompt): number {
  return typeof chat?.body.n === 'number' ? Math.max(chat.body.n, 1) : 1;
}

/** If the client set no limit, `defaultLimit` has already tried the request without ours. */
export function sentOutputLimit(prompt: Prompt, options: CallOptions): number | undefined {
  if (prompt.hub.max_tokens === undefined) return undefined;
  return Math.min(options.maxOutput, estimateOutputRoom(prompt, options));
}

function isAboutLimit({ status, message, detail }: UpstreamError, limit: number): boolean {
  if (![400, 413, 422].includes(status) || TOO_LOW.test(message.slice(0, 500))) return false;
  return detail.code === 'context_length_exceeded' || ABOUT_THE_LIMIT.test(message) || message.includes(String(limit));
}

/** Half of what the rate limit leaves beside the prompt, so that one request does not take the whole minute. */
function lowerToRateLimit({ message }: UpstreamError, limit: number, promptTokens: number): number | undefined {
  const [, allowed, requested] = OVER_RATE_LIMIT.exec(message)?.map(Number) ?? [];
  if (!allowed || !requested) return undefined;
  const lower = Math.floor((allowed - Math.max(requested - limit, promptTokens)) / 2);
  return lower > 0 && lower <= limit / 2 ? lower : undefined;
}

/**
 * Sets the limit. If the client set none, the provider may reject ours as too large. Its default is then below the
 * budget hold, so the request can safely be resent without a limit, which the returned object arranges.
 */
export function setOutputLimit(
  body: JsonObject,
  prompt: Prompt,
  options: CallOptions,
  notes: string[],
  fields: LimitFields,
): UpstreamRequest['defaultLimit'] {
  const { model, promptTokens } = options;
  const { field: usualField, otherField } = fields;
  const names = otherField ? [usualField, otherField].sort() : [usualField];
  const clientField = names.find((name) => typeof body[name] === 'number');
  const heldLimit = Math.max(Math.floor(options.maxOutput / countChoices(prompt)), Math.min(options.maxOutput, 1));
  for (const name of names) body[name] = undefined;
  if (prompt.hub.max_tokens !== undefined) {
    const room = estimateOutputRoom(prompt, options);
    if (room < heldLimit) notes.push(`output limit lowered to the ${room} that the context leaves`);
    body[(prompt.verbatim && clientField) || usualField] = Math.min(heldLimit, room);
    return undefined;
  }

  let limit = Math.min(heldLimit, estimateDefaultLimitRoom(prompt, options));
  const byModel = getRejections(model.provider);
  const rejected = { ...byModel.get(model.id) };
  // Skip a limit that was rejected before, unless the prompt is shorter: the provider's default may then exceed the
  // hold.
  if (rejected.limit && limit >= rejected.limit.tokens && promptTokens >= rejected.limit.promptTokens) return undefined;
  let field = (rejected.field && otherField) || usualField;
  body[field] = limit;

  function adjust(error: UpstreamError): boolean {
    if (body[field] === undefined) return false;
    if (OVER_RATE_LIMIT.test(error.message)) {
      // The provider's default may exceed the budget hold, so our limit is lowered and not removed.
      const lower = lowerToRateLimit(error, limit, promptTokens);
      if (!lower) return false;
      limit = lower;
      body[field] = limit;
      return true;
    }
    if (!isAboutLimit(error, limit)) return false;
    body[field] = undefined;
    if (otherField && !rejected.field && WRONG_FIELD.test(error.message) && !error.message.includes(String(limit))) {
      rejected.field = true;
      field = otherField;
      body[field] = limit;
    } else rejected.limit = { tokens: limit, promptTokens };
    return true;
  }

  return { adjust, onAccepted: () => void byModel.set(model.id, rejected) };
}
