// The output limit that a Chat host is sent. The limit that was held always goes, even if the client named none.
import { LRUCache } from 'lru-cache';
import type { ChatRequest } from '../../core/chat.ts';
import { getChatQuirks, type Provider } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import type { UpstreamError } from '../errors.ts';
import type { CallOptions, UpstreamRequest } from '../upstream.ts';
import { estimateDefaultLimitRoom, estimateOutputRoom } from './context.ts';

const FIELDS = ['max_completion_tokens', 'max_tokens'] as const;
const ABOUT_THE_LIMIT = /max_?(completion_?|output_?|new_?)?tokens|(output|completion) tokens|token limit|context/i;
/** The host wants a higher limit, so its own is above what was held. */
const TOO_LOW =
  /thinking.budget|budget_tokens|too (small|low)|below (the )?minimum|must be (at least|(greater|larger) than|>)(?!.*(less|most|<))/i;
/** Groq and OpenAI count the limit against the tokens allowed in a minute, and never serve a request that is larger. */
const OVER_RATE_LIMIT = /^Request too large.{0,300}?Limit (\d+), Requested (\d+)/;
const WRONG_FIELD = /unsupported|not supported|unknown|unrecognized|not permitted/i;

/** What a model turned down, and then answered without. */
interface LimitRejection {
  field?: string;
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
 * Sets the limit. Where the client named none, the host may find ours too large. Its own is then lower than what was
 * held, so the request can safely go again without one, which the returned object arranges.
 */
export function setOutputLimit(
  body: ChatRequest,
  prompt: Prompt,
  settings: CallOptions,
  notes: string[],
): UpstreamRequest['defaultLimit'] {
  const { model, promptTokens } = settings;
  const { maxTokensField } = getChatQuirks(model);
  const theirs = FIELDS.find((name) => typeof body[name] === 'number');
  const held = Math.max(Math.floor(settings.maxOutput / countChoices(prompt)), Math.min(settings.maxOutput, 1));
  for (const name of FIELDS) body[name] = undefined;
  if (prompt.hub.max_tokens !== undefined) {
    const room = estimateOutputRoom(prompt, settings);
    if (room < held) notes.push(`output limit lowered to the ${room} that the context leaves`);
    body[(prompt.verbatim && theirs) || maxTokensField] = Math.min(held, room);
    return undefined;
  }

  let limit = Math.min(held, estimateDefaultLimitRoom(prompt, settings));
  const byModel = getRejections(model.provider);
  const rejected = { ...byModel.get(model.id) };
  // A shorter prompt leaves the host more room, so its own limit may then be higher than the one that it turned down.
  if (rejected.limit && limit >= rejected.limit.tokens && promptTokens >= rejected.limit.promptTokens) return undefined;
  const otherField = (name: string) => (name === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens');
  let field = rejected.field ? otherField(rejected.field) : maxTokensField;
  body[field] = limit;

  function adjust(fault: UpstreamError): boolean {
    if (body[field] === undefined) return false;
    if (OVER_RATE_LIMIT.test(fault.message)) {
      // The host's own limit may be higher than what was held, so ours is lowered and not removed.
      const lower = lowerToRateLimit(fault, limit, promptTokens);
      if (!lower) return false;
      limit = lower;
      body[field] = limit;
      return true;
    }
    if (!isAboutLimit(fault, limit)) return false;
    body[field] = undefined;
    if (!rejected.field && WRONG_FIELD.test(fault.message) && !fault.message.includes(String(limit))) {
      rejected.field = field;
      field = otherField(field);
      body[field] = limit;
    } else rejected.limit = { tokens: limit, promptTokens };
    return true;
  }

  return { adjust, onAccepted: () => void byModel.set(model.id, rejected) };
}
