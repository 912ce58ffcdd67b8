// Amazon Bedrock's InvokeModel API. The betas are those that Claude Code sends there, or that Anthropic lists for it.
import type { AnthropicOptions } from '../anthropic/index.ts';
import { findModel } from '../anthropic/models.ts';
import { ensure } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { encodeMessage } from './event-stream.ts';
import { checkAttachments, checkMissing, type Front, type Received, readBody, startFront } from './front.ts';
import { type AwsKey, verifySignature } from './sigv4.ts';

export interface BedrockOptions extends AnthropicOptions {
  region?: string;
  /** By access key id. A test may change them while it runs. */
  keys?: Record<string, AwsKey>;
}

export const BEDROCK_KEY = 'ABSK-test-bedrock';
export const AWS_KEY = { id: 'AKIDTESTONLY', secret: 'made-up/aws+secret', sessionToken: 'made-up-session-token' };

const PATH = /^\/model\/([^/]+)\/(invoke|invoke-with-response-stream|count-tokens)$/;
const MODEL_ID = /^(?:(global|us|eu)\.)?anthropic\.(.+)$/;
const VERSIONED = { 'claude-haiku-4-5-20251001-v1:0': 'claude-haiku-4-5', 'claude-opus-4-6-v1': 'claude-opus-4-6' };
const TAKES_EFFORT_MESSAGES = /fable-5-[12]|mythos-5-2|opus-5-[56]|sonnet-5-6/;
const MISSING = {
  fields: 'model stream speed fallbacks inference_geo diagnostics service_tier mcp_servers container'.split(' '),
  betas:
    /^(?!(interleaved-thinking|tool-search-tool|afk-mode|per-turn-control|thinking-token-count|dangerous-tool-use|effort|context-management|compact|mid-conversation-output-config|thinking-binding-controls|token-counting)-\d)/,
  tools: /^(web_search|web_fetch|code_execution|advisor|mcp_toolset)/,
};
const EXCEPTIONS = {
  400: 'ValidationException',
  403: 'AccessDeniedException',
  404: 'ResourceNotFoundException',
  424: 'ModelErrorException',
  429: 'ThrottlingException',
  503: 'ServiceUnavailableException',
};
const STREAM_EXCEPTIONS = {
  invalid_request_error: 'validationException',
  rate_limit_error: 'throttlingException',
  overloaded_error: 'serviceUnavailableException',
};

function frame(event: Json): Buffer {
  const type = { ':content-type': 'application/json' };
  if (event.type === 'error') {
    const name = STREAM_EXCEPTIONS[event.error.type] ?? 'internalServerException';
    const { message } = event.error;
    return encodeMessage({ ':exception-type': name, ...type, ':message-type': 'exception' }, { message });
  }
  const metrics = event.type === 'message_stop' && { 'amazon-bedrock-invocationMetrics': { invocationLatency: 1 } };
  const bytes = Buffer.from(JSON.stringify({ ...event, ...metrics })).toString('base64');
  return encodeMessage({ ':event-type': 'chunk', ...type, ':message-type': 'event' }, { bytes, p: 'abcdefgh' });
}

const error: Front['error'] = (asked, text) => {
  const status = { 401: 403, 413: 400, 529: 503 }[asked] ?? asked;
  const message = text.startsWith('prompt is too long') ? 'Input is too long for requested model.' : text;
  return {
    status,
    body: { message },
    headers: { 'x-amzn-errortype': EXCEPTIONS[status] ?? 'InternalServerException' },
  };
};

export function startBedrock(options: BedrockOptions = {}) {
  const { apiKey = BEDROCK_KEY, region = 'us-east-1', keys = { [AWS_KEY.id]: AWS_KEY }, aliases = {} } = options;

  function authorise(received: Received): void {
    const bearer = /^Bearer (.*)/.exec(received.headers.authorization ?? '')?.[1];
    if (bearer) ensure(bearer === apiKey, 'Authentication failed: Please make sure your API Key is valid.', 403);
    else verifySignature(received, keys, region);
  }

  function readModel(id: string, counting: boolean): { model: string; regional: boolean } {
    if (aliases[id]) return { model: aliases[id], regional: true };
    const [, profile, name] = MODEL_ID.exec(id) ?? [];
    const model = VERSIONED[name] ?? (Object.values(VERSIONED).includes(name) ? undefined : name);
    const isNearby = !profile || profile === 'global' || region.startsWith(`${profile}-`);
    ensure(model && findModel(model) && isNearby, 'The provided model identifier is invalid.', 404);
    ensure(profile || counting, `Invocation of model ID ${id} with on-demand throughput isn’t supported.`);
    return { model, regional: profile !== 'global' };
  }

  const accept: Front['accept'] = (received) => {
    authorise(received);
    const [, id, action] = PATH.exec(received.path) ?? [];
    ensure(received.method === 'POST' && action, 'UnknownOperationException', 404);
    const counting = action === 'count-tokens';
    const { model, regional } = readModel(decodeURIComponent(id), counting);
    const outer = readBody(received, 20);
    const inner = counting ? JSON.parse(Buffer.from(outer.input.invokeModel.body, 'base64').toString()) : outer;

    const { anthropic_version: asked, anthropic_beta: betas = [], ...body } = inner;
    const versions = { 'bedrock-2023-05-31': '2023-06-01', ...(!/-4-[56]$/.test(model) && { '2026-10-21': asked }) };
    ensure(versions[asked], `Invalid API version: ${asked}`);
    ensure(body.max_tokens > (body.thinking?.budget_tokens ?? -1), 'max_tokens: missing, or not above the budget');
    checkMissing(body, betas, MISSING);
    checkAttachments(body);
    ensure(
      TAKES_EFFORT_MESSAGES.test(model) || !body.messages.some((message) => message.output_config),
      'messages.output_config: Extra inputs are not permitted',
    );
    const form = counting ? { max_tokens: undefined } : { stream: action !== 'invoke' };
    return { body: { ...body, model, ...form }, betas, version: versions[asked], counting, regional };
  };

  return startFront(
    {
      accept,
      // An unknown id is the one 404 of the simulator's that Bedrock gives as a 400.
      error: (status, message) => error(message.includes('model identifier') ? 400 : status, message),
      wrapsErrors: true,
      count: (inputTokens) => ({ inputTokens }),
      stream: { contentType: 'application/vnd.amazon.eventstream', frame },
    },
    options,
  );
}
