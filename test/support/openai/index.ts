import { ensure } from '../checks.ts';
import { type Answer, type Api, startSimulator } from '../simulator-server.ts';
import type { Call, Json, Reply, Simulator } from '../simulator-types.ts';
import { type Output, writeOutput } from '../tokens.ts';
import { completionAnswer, DONE, deltasOf, finishOf, messageOf } from './answer.ts';
import { type Cache, type Prefix, passThroughCache, prefixesOf } from './cache.ts';
import { checkRequest } from './check-request.ts';
import { type OpenAIOptions, thinkingIsOff } from './host.ts';
import { checkSignedCalls, signFirstCall } from './signed-calls.ts';

const DEFAULT_PRICES = { input: 0.3, output: 1.2, cacheRead: 0.006 };
const TIER_FACTORS: Record<string, number> = { flex: 0.5, priority: 2, fast: 2, ultrafast: 6 };
const SEARCH_USD = 0.02;
const DEFAULT_MAX_OUTPUT = 100_000_000;

export function startOpenAI(host: OpenAIOptions = {}): Promise<Simulator> {
  const { apiKey = 'sk-test-openai', now = Date.now, context = Infinity } = host;
  const cache: Cache = new Map();

  const accept: Api['accept'] = (call) => {
    ensure(/^[^?]*\/chat\/completions(\?|$)/.test(call.path), `Invalid URL (POST ${call.path})`, 404);
    ensure(apiKey === null || call.headers.authorization === `Bearer ${apiKey}`, 'Incorrect API key provided.', 401);
    checkRequest(call.body, host);
    host.check?.(call.body);
    const prefixes = prefixesOf(call.body);
    const tokens = prefixes.at(-1)?.tokens ?? 0;
    ensure(
      tokens <= context,
      `This model's maximum context length is ${context} tokens. However, your messages resulted in ${tokens} tokens.`,
    );
    call.thinkingRead = host.signer
      ? checkSignedCalls(call.body.messages, host.signer)
      : call.body.messages.filter(hasReasoning).length;
    return { answer: (reply) => answer(call, prefixes, tokens, reply) };
  };

  function answer(call: Call, prefixes: Prefix[], prompt: number, reply: Reply): Answer {
    const { body } = call;
    const limit = body.max_completion_tokens ?? body.max_tokens ?? host.maxOutput ?? DEFAULT_MAX_OUTPUT;
    const output = writeOutput(reply, Boolean(host.reasoning) && !thinkingIsOff(body), limit);
    const cacheable = host.needsMarkers?.test(body.model) ? prefixes.filter(({ isMarked }) => isMarked) : prefixes;
    const usage = usageOf(prompt, passThroughCache(cache, cacheable, now()), output, reply.usage ?? {}, limit);
    const failedAtOnce = (reply.errorEvent || reply.cut) && output.tokens === 0;
    const serviceTier = host.serviceTier ?? body.service_tier;
    const searches = body.web_search_options || body.plugins?.some(({ id }: Json) => id === 'web');
    const tokensUsd = priceUsd(usage, host.prices ?? DEFAULT_PRICES) * (TIER_FACTORS[serviceTier] ?? 1);
    call.costUsd = failedAtOnce ? 0 : (usage.cost ?? tokensUsd + (searches ? SEARCH_USD : 0));
    call.usage = host.reasoning === 'openrouter' ? { ...usage, cost: call.costUsd } : usage;
    call.content = messageOf(output, host);
    if (host.signer) signFirstCall(call.content, host.signer);
    const completion = {
      model: reply.model ?? body.model,
      message: call.content,
      deltas: deltasOf(call.content, output, host, reply.interleave ?? host.interleave ?? false),
      finish: finishOf(output, reply, limit),
      serviceTier,
      usage: reply.usage === null ? undefined : call.usage,
    };
    return completionAnswer(completion, body, host);
  }

  const api: Api = {
    accept,
    errorBody: (status, error) => ({ error: { type: errorType(status), param: null, code: null, ...error } }),
    // Some hosts report a late failure in the body of a 200, which is the harder case for a client.
    failureStatus: () => 200,
    frame: (event) => `data: ${event === DONE ? DONE : JSON.stringify(event)}\n\n`,
    reset: () => cache.clear(),
  };
  return startSimulator(api, host);
}

function errorType(status: number): string {
  if (status === 429) return 'rate_limit_error';
  return status >= 500 ? 'server_error' : 'invalid_request_error';
}

function hasReasoning(message: Json): boolean {
  return Boolean(message.reasoning_content || message.reasoning || message.reasoning_details?.length);
}

function usageOf(prompt: number, cached: number, output: Output, given: Json, limit: number): Json {
  const promptTokens = given.prompt_tokens ?? prompt;
  const completionTokens = Math.min(given.completion_tokens ?? output.tokens, limit);
  return {
    prompt_tokens: promptTokens,
    prompt_tokens_details: {
      cached_tokens: given.prompt_cache_hit_tokens ?? (given.prompt_tokens === undefined ? cached : 0),
    },
    completion_tokens_details: { reasoning_tokens: Math.min(output.thinkingTokens, completionTokens) },
    ...given,
    completion_tokens: completionTokens,
    total_tokens: promptTokens + completionTokens,
  };
}

function priceUsd(usage: Json, { input, output, cacheRead = input }: NonNullable<OpenAIOptions['prices']>): number {
  const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
  const micro = (usage.prompt_tokens - cached) * input + cached * cacheRead + usage.completion_tokens * output;
  return Number((micro / 1e6).toFixed(12));
}
