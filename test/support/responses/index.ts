// OpenAI's Responses API, used without its storage.
import { ensure } from '../checks.ts';
import { type Answer, type Api, startSimulator } from '../simulator-server.ts';
import type { Call, Json, Reply, Simulator, SimulatorOptions } from '../simulator-types.ts';
import { fragments, newId, type Output, writeOutput } from '../tokens.ts';
import { callItem, messageItem, responseAnswer, type WrittenItem } from './answer.ts';
import { type Cache, type Prefix, passThroughCache, prefixesOf } from './cache.ts';
import { type Accepted, checkRequest } from './check-request.ts';
import { CodedRejection, createCipher } from './encryption.ts';
import { MODELS, priceUsd, SEARCH_USD } from './models.ts';

export interface ResponsesOptions extends SimulatorOptions {
  /** Replaces every model's context. */
  context?: number;
}

const MAX_OUTPUT = 128_000;
const OVERFLOW = 'Your input exceeds the context window of this model. Please adjust your input and try again.';
/** A refusal in one of these categories is a safety check's, and fails the response. Any other is the model's own. */
const POLICY_CODES: Record<string, string> = {
  cyber: 'cyber_policy',
  bio: 'bio_policy',
  misalignment: 'misalignment_policy_violation',
};

export function startResponses(options: ResponsesOptions = {}): Promise<Simulator> {
  const { apiKey = 'sk-test-openai', now = Date.now } = options;
  const cache: Cache = new Map();
  /** The reasoning item that led to each call, by the model and the call's id. */
  const reasoningOfCalls = new Map<string, string>();
  const cipher = createCipher();
  /** The envelope is given only a message, and this has the code that goes with it. */
  const codes = new Map<string, string>();

  function authenticate({ headers }: Call): void {
    ensure(apiKey === null || headers.authorization === `Bearer ${apiKey}`, 'Incorrect API key provided.', 401);
  }

  const accept: Api['accept'] = (call) => {
    const { body } = call;
    ensure(/^[^?]*\/responses(\?|$)/.test(call.path), `Invalid URL (POST ${call.path})`, 404);
    authenticate(call);
    try {
      const model = MODELS[body.model];
      if (!model) throw new CodedRejection('model_not_found', `The model \`${body.model}\` does not exist.`, 404);
      const accepted = checkRequest(body, model, options.extraFields);
      const prefixes = prefixesOf(body, accepted.input, (item) => cipher.decrypt(item, body.model));
      const overflows = prefixes.at(-1).tokens > (options.context ?? model.context);
      if (overflows && !body.stream) throw new CodedRejection('context_length_exceeded', OVERFLOW);
      // A stream has begun by the time that the prompt is measured.
      if (overflows) return { answer: () => fail(body, 'context_length_exceeded', OVERFLOW) };
      call.effort = accepted.effort;
      call.thinkingRead = accepted.input.filter(({ type }) => type === 'reasoning').length;
      call.thinkingDropped = countLostReasoning(body.model, accepted.input);
      return { answer: (reply) => answer(call, accepted, prefixes, reply) };
    } catch (error) {
      if (error instanceof CodedRejection) codes.set(error.message, error.code);
      throw error;
    }
  };

  function countLostReasoning(model: string, input: Json[]): number {
    const wanted = new Set(input.flatMap(({ call_id }) => reasoningOfCalls.get(`${model} ${call_id}`) ?? []));
    for (const { id } of input) wanted.delete(id);
    return wanted.size;
  }

  function reasoningItem({ model, reasoning }: Json, text: string): WrittenItem {
    const id = newId('rs_');
    const summary = reasoning?.summary ? [{ type: 'summary_text', text }] : [];
    const item = { type: 'reasoning', id, summary, encrypted_content: cipher.encrypt(id, model, text) };
    return { item, deltas: fragments(text) };
  }

  function writeItems(body: Json, { tools }: Accepted, output: Output, reply: Reply): WrittenItem[] {
    const isCut = output.truncated || reply.partialCall !== undefined;
    const explanation = typeof reply.refuse === 'object' ? reply.refuse.explanation : undefined;
    return [
      ...(output.thinking === undefined ? [] : [reasoningItem(body, output.thinking)]),
      ...(reply.blocks ?? []).slice(0, body.max_tool_calls ?? Infinity).map((item) => ({ item })),
      ...(output.deltas.length > 0
        ? [messageItem(output.deltas, output.calls.length > 0 ? 'commentary' : 'final_answer')]
        : []),
      ...output.calls.map((made, index) => callItem(made, tools, !isCut || index < output.calls.length - 1)),
      ...(explanation ? [messageItem([explanation], 'final_answer', true)] : []),
    ];
  }

  function answer(call: Call, accepted: Accepted, prefixes: Prefix[], reply: Reply): Answer {
    const { body } = call;
    const model = MODELS[body.model];
    const policy = typeof reply.refuse === 'object' && POLICY_CODES[reply.refuse.category];
    if (policy) return fail(body, policy, 'This content was flagged.');

    const limit = body.max_output_tokens ?? MAX_OUTPUT;
    const output = writeOutput(reply, accepted.effort !== 'none', limit);
    const written = writeItems(body, accepted, output, reply);
    const cached = passThroughCache(cache, prefixes, now(), body.prompt_cache_options?.mode !== 'explicit');
    const usage = usageOf(
      prefixes.at(-1).tokens,
      { ...cached, ...(!model.isCurrent && { written: 0 }) },
      output,
      reply.usage ?? {},
    );
    const service_tier = { fast: 'priority', auto: 'default' }[body.service_tier] ?? body.service_tier ?? 'default';
    const searches = written.filter(({ item }) => item.action?.type === 'search').length;
    const failedAtOnce = (reply.errorEvent || reply.cut) && output.tokens === 0;
    call.costUsd = failedAtOnce ? 0 : priceUsd(usage, model, service_tier) + searches * SEARCH_USD;
    call.usage = usage;
    call.content = written.map(({ item }) => item);
    const reasoning = call.content.find(({ type }: Json) => type === 'reasoning');
    for (const { call_id: id } of call.content)
      if (id && reasoning) reasoningOfCalls.set(`${body.model} ${id}`, reasoning.id);
    const ending = { ...endingOf(output, reply), service_tier, usage: reply.usage === null ? null : usage };
    return responseAnswer(reply.model ?? body.model, written, ending);
  }

  const api: Api = {
    accept,
    get(call) {
      authenticate(call);
      ensure(call.path === '/v1/models', `Invalid URL (GET ${call.path})`, 404);
      return { object: 'list', data: Object.keys(MODELS).map((id) => ({ id, object: 'model' })) };
    },
    errorBody(status, error) {
      const type = status >= 500 ? 'server_error' : 'invalid_request_error';
      return { error: { type, param: null, code: codes.get(error.message) ?? null, ...error } };
    },
    failureStatus: () => 500,
    frame(given) {
      const event = given.type ? given : { type: 'error', ...given };
      return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
    },
    reset: () => cache.clear(),
  };
  return startSimulator(api, options);
}

function fail({ model }: Json, code: string, message: string): Answer {
  return responseAnswer(model, [], { status: 'failed', error: { code, message } });
}

function endingOf({ truncated }: Output, { refuse, partialCall, stop }: Reply): Json {
  const isFiltered = refuse && !(typeof refuse === 'object' && refuse.explanation);
  const reason = isFiltered ? 'content_filter' : truncated || partialCall ? 'max_output_tokens' : stop;
  return reason ? { status: 'incomplete', incomplete_details: { reason } } : { status: 'completed' };
}

function usageOf(prompt: number, cached: { read: number; written: number }, output: Output, given: Json): Json {
  const { read, written } = given.input_tokens === undefined ? cached : { read: 0, written: 0 };
  const usage = {
    input_tokens: prompt,
    input_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    output_tokens: output.tokens,
    output_tokens_details: { reasoning_tokens: output.thinkingTokens },
    ...given,
  };
  return { ...usage, total_tokens: usage.input_tokens + usage.output_tokens };
}
