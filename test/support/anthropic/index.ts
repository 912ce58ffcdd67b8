import { ensure } from '../checks.ts';
import { type Answer, type Api, startSimulator } from '../simulator-server.ts';
import type { Call, Reply, Simulator, SimulatorOptions } from '../simulator-types.ts';
import { newId, writeOutput } from '../tokens.ts';
import { withAdditions } from './additions.ts';
import { messageAnswer, piecesOf, stopOf, usageOf } from './answer.ts';
import { type Cache, consultCache } from './cache.ts';
import { checkRequest, checkTopLevel } from './check-request.ts';
import { governingEffort } from './effort.ts';
import { hasBeta, type Incoming } from './fields.ts';
import { BILLED_EARLY_REFUSALS, findModel, forcesTool, priceUsd, thinkingIsOn } from './models.ts';
import { readPrompt, totalTokens } from './prompt.ts';
import { documentedReads, type Reads, type Replay, replayThinking } from './thinking.ts';

export interface AnthropicOptions extends SimulatorOptions {
  /** Further ids to serve, each with the rules and prices of a known model. Any other id is a 404. */
  aliases?: Record<string, string>;
  /** Which model can read which model's thinking. */
  reads?: Reads;
  /** A reseller's own rules, which come first. */
  check?(call: Call): void;
}

const VERSIONS = ['2023-06-01', '2026-10-21'];
const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  409: 'conflict_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  500: 'api_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

export function startAnthropic(options: AnthropicOptions = {}): Promise<Simulator> {
  const { apiKey = 'sk-test-anthropic', now = Date.now, reads = documentedReads } = options;
  const cache: Cache = new Map();

  const accept: Api['accept'] = (call) => {
    options.check?.(call);
    const path = call.path.replace(/\?.*/, '');
    const counting = path.endsWith('/v1/messages/count_tokens');
    ensure(counting || path.endsWith('/v1/messages'), `Not found: ${path}`, 404);
    checkHeaders(call, apiKey);
    const { body } = call;
    const betas = String(call.headers['anthropic-beta'] ?? '').split(/\s*,\s*/);
    checkTopLevel(body, betas, counting, options.extraFields);
    const model = findModel(options.aliases?.[body.model] ?? body.model);
    ensure(model, `model: ${body.model}`, 404);
    const request = { body, model, betas, version: String(call.headers['anthropic-version']) };
    checkRequest(request);

    const replay = replayThinking(readPrompt(body), request, reads);
    call.effort = governingEffort(request);
    call.thinkingRead = replay.read;
    call.thinkingDropped = replay.dropped.length;
    const tokens = totalTokens(replay.entries);
    if (counting) return { body: { input_tokens: tokens } };
    ensure(tokens <= model.context, `prompt is too long: ${tokens} tokens > ${model.context} maximum`);
    // A cache's lifetime counts from the start of the request, however long the answer takes.
    const startedAt = now();
    return { answer: (reply) => answer(call, request, replay, reply, startedAt) };
  };

  function answer(call: Call, request: Incoming, replay: Replay, reply: Reply, startedAt: number): Answer {
    const { body, model, betas } = request;
    const mayThink = thinkingIsOn(body, model) && !(forcesTool(body) && model.forcedTools === 'skips-thinking');
    const output = writeOutput(reply, mayThink, body.max_tokens);
    const pieces = piecesOf(output, reply, body, replay.sign);
    const cacheUse = consultCache(cache, replay.entries, request, startedAt);
    const stop = stopOf(output, reply, body);
    call.usage = withAdditions(usageOf(cacheUse, output, reply, body), reply, body, model);
    call.content = pieces.map((piece) => piece.block);

    const failed = stop.stop_reason === 'refusal' || reply.errorEvent || reply.cut;
    if (!failed || pieces.length > 0 || BILLED_EARLY_REFUSALS.includes(stop.stop_details?.category)) {
      cacheUse.commit();
      call.costUsd = priceUsd(call.usage, findModel(reply.model ?? '') ?? model);
      for (const step of call.usage.iterations ?? []) {
        if (step.type === 'advisor_message') call.costUsd += priceUsd(step, findModel(step.model) ?? model);
      }
    }
    const head = {
      model: reply.model ?? body.model,
      ...(hasBeta(betas, 'thinking-binding-controls') && { input_transformations: replay.dropped }),
    };
    return messageAnswer(head, pieces, stop, call.usage);
  }

  const api: Api = {
    accept,
    errorBody: (status, error) => ({
      type: 'error',
      error: { type: ERROR_TYPES[status] ?? 'api_error', ...error },
      request_id: newId('req_'),
    }),
    failureStatus: ({ type }) => Number(Object.entries(ERROR_TYPES).find(([, name]) => name === type)?.[0] ?? 500),
    frame: (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
    reset: () => cache.clear(),
  };
  return startSimulator(api, options);
}

function checkHeaders({ headers }: Call, apiKey: string | null): void {
  const key = headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, '');
  ensure(apiKey === null || key === apiKey, key ? 'invalid x-api-key' : 'x-api-key header is required', 401);
  const version = headers['anthropic-version'];
  ensure(version, 'anthropic-version: header is required');
  ensure(VERSIONS.includes(String(version)), `anthropic-version: "${version}" is not a valid version`);
}
