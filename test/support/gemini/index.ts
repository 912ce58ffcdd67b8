import { ensure } from '../checks.ts';
import type { Prefix } from '../openai/cache.ts';
import { type Answer, type Api, startSimulator } from '../simulator-server.ts';
import type { Call, Json, Reply, Simulator, SimulatorOptions } from '../simulator-types.ts';
import { writeOutput } from '../tokens.ts';
import { finishOf, generationAnswer, partsOf, usageOf } from './answer.ts';
import { passThroughCache, prefixesOf } from './cache.ts';
import { checkContents } from './check-contents.ts';
import { checkRequest, checkShape } from './check-request.ts';
import { CONTEXT, MODELS, priceUsd } from './models.ts';
import { createSigner, type Signer } from './signatures.ts';

export interface GeminiOptions extends SimulatorOptions {
  context?: number;
  signer?: Signer;
}

const ENDPOINT = /^\/v1beta\/models\/([^/:]+):(generateContent|streamGenerateContent\?alt=sse|countTokens)$/;
const WRONG_KEY = 'API key not valid. Please pass a valid API key.';
const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

function errorBody(code: number, { type: _type, ...error }: Json): Json {
  const info = { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'API_KEY_INVALID' };
  const details = error.message === WRONG_KEY ? [info] : undefined;
  return { error: { code, status: STATUS_NAMES[code] ?? 'INTERNAL', details, ...error } };
}

/** A count takes the contents alone, or a whole request that names its model. */
function unwrapCount(body: Json, id: string): Json {
  checkShape(body, '', body.generateContentRequest ? { generateContentRequest: 'object' } : { contents: 'array' });
  const request = body.generateContentRequest;
  ensure(
    !request || request.model === `models/${id}`,
    '* CountTokensRequest.generate_content_request.model: is not specified',
  );
  return request ?? body;
}

/** Gemini's generateContent API. A refusal with no content is a blocked prompt. */
export function startGemini(options: GeminiOptions = {}): Promise<Simulator> {
  const { apiKey = 'test-gemini-key', now = Date.now, context = CONTEXT, signer = createSigner() } = options;
  const cache = new Map<string, number>();

  function checkKey({ headers }: Call): void {
    ensure(apiKey === null || headers['x-goog-api-key'], "Method doesn't allow unregistered callers.", 403);
    ensure(apiKey === null || headers['x-goog-api-key'] === apiKey, WRONG_KEY);
  }

  const accept: Api['accept'] = (call) => {
    const [, id, method] = ENDPOINT.exec(call.path) ?? [];
    ensure(id, `Not found: ${call.path}`, 404);
    checkKey(call);
    ensure(Object.hasOwn(MODELS, id), `models/${id} is not found for API version v1beta.`, 404);
    const body = method === 'countTokens' ? unwrapCount(call.body, id) : call.body;
    checkRequest(body, MODELS[id], options.extraFields);
    call.thinkingRead = checkContents(body.contents, signer);
    call.effort = (body.generationConfig?.thinkingConfig?.thinkingLevel ?? MODELS[id].defaultLevel).toLowerCase();
    const prefixes = prefixesOf({ ...body, model: id });
    const tokens = prefixes.at(-1)?.tokens ?? 0;
    if (method === 'countTokens') return { body: { totalTokens: tokens } };
    ensure(
      tokens <= context,
      `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${context}).`,
    );
    return { answer: (reply) => answer(call, id, prefixes, reply) };
  };

  function answer(call: Call, id: string, prefixes: Prefix[], reply: Reply): Answer {
    const { maxOutputTokens = MODELS[id].maxOutput, thinkingConfig } = call.body.generationConfig ?? {};
    const output = writeOutput(reply, call.effort !== 'minimal', maxOutputTokens);
    const parts = partsOf(output, thinkingConfig?.includeThoughts, signer);
    const cached = passThroughCache(cache, prefixes, now());
    call.usage = usageOf(prefixes.at(-1)?.tokens ?? 0, cached, output, reply.usage);
    call.content = { role: 'model', parts };
    const failedAtOnce = (reply.errorEvent || reply.cut) && output.tokens === 0;
    call.costUsd = failedAtOnce ? 0 : priceUsd(call.usage, MODELS[id]);
    return generationAnswer({
      modelVersion: reply.model ?? id,
      parts,
      finishReason: finishOf(output, reply),
      isBlocked: Boolean(reply.refuse) && output.tokens === 0,
      usageMetadata: reply.usage === null ? undefined : call.usage,
    });
  }

  const api: Api = {
    accept,
    get(call) {
      ensure(/^\/v1beta\/models(\?|$)/.test(call.path), `Not found: ${call.path}`, 404);
      checkKey(call);
      const describe = ([id, { maxOutput }]: Json) => ({
        name: `models/${id}`,
        inputTokenLimit: context,
        outputTokenLimit: maxOutput,
      });
      return { models: Object.entries(MODELS).map(describe) };
    },
    streams: ({ path }) => path.includes(':streamGenerateContent'),
    errorBody,
    failureStatus: ({ code }) => code ?? 500,
    frame: (event) => `data: ${JSON.stringify(event)}\r\n\r\n`,
    reset: () => cache.clear(),
  };
  return startSimulator(api, options);
}
