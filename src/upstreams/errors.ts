// The errors of an upstream call, in a form that can be sent to a client.
import { type OriginalReply, RequestError } from '../lib/errors.ts';
import { isObject, type JsonObject, parseObject } from '../lib/json.ts';
import { reportsOverflow } from './overflow.ts';

export class UpstreamError extends RequestError {
  /**
   * Our own description, for the record and the log. The upstream's message is not stored, because it can quote the
   * prompt.
   */
  readonly summary: string;

  constructor(status: number, message: string, summary: string, detail: RequestError['detail'] = {}) {
    super(status, message, detail);
    this.summary = summary;
  }
}

const STATUS_BY_ERROR_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  rate_limit_error: 429,
  timeout_error: 504,
  overloaded_error: 529,
};

/**
 * FastAPI servers put the message in `detail`. OpenRouter says "Provider returned error", with the real message in
 * `metadata.raw`.
 */
function readMessage({ message, detail, metadata }: JsonObject): string | undefined {
  const raw = isObject(metadata) ? metadata.raw : undefined;
  const parts = [message ?? detail, isObject(raw) ? JSON.stringify(raw) : raw].filter(
    (part) => typeof part === 'string',
  );
  return parts.length > 0 ? parts.join(': ') : undefined;
}

/** Google lists an error's particulars as typed objects. */
function readGoogleDetail(error: unknown, field: string): unknown {
  const details = isObject(error) && Array.isArray(error.details) ? error.details.filter(isObject) : [];
  return details.find((detail) => detail[field] !== undefined)?.[field];
}

/** Google answers a wrong key with a 400. */
export function rejectsKey(status: number, error: unknown): boolean {
  return status === 401 || readGoogleDetail(error, 'reason') === 'API_KEY_INVALID';
}

/** Google says how long to wait in the body, as in `34s`. */
function readRetryHeader(error: unknown): Record<string, string> {
  const seconds = Math.ceil(Number.parseFloat(String(readGoogleDetail(error, 'retryDelay'))));
  return seconds > 0 ? { 'retry-after': String(seconds) } : {};
}

function parseError(error: unknown): { message?: string; code?: string; status?: number } {
  if (!isObject(error)) return typeof error === 'string' ? parseError({ message: error }) : {};
  const message = readMessage(error);
  const overflow = reportsOverflow(message, [error.code, error.type]) ? 'context_length_exceeded' : undefined;
  const named = typeof error.code === 'string' ? error.code : undefined;
  const numbered = typeof error.code === 'number' && error.code >= 400 && error.code < 600 ? error.code : undefined;
  return {
    message,
    code: overflow ?? named,
    status: numbered ?? (typeof error.type === 'string' ? STATUS_BY_ERROR_TYPE[error.type] : undefined),
  };
}

/** An upstream can put any text in an error's type, so only these go on record. */
const KNOWN_TYPES = new Set([
  ...Object.keys(STATUS_BY_ERROR_TYPE),
  ...['not_found_error', 'conflict_error', 'request_too_large', 'api_error', 'server_error', 'insufficient_quota'],
]);

/** Anchored, so that a prompt which the message quotes is not taken for the cause. */
const NO_CREDIT =
  /^(?:your credit balance is too low|you have reached your specified|you exceeded your current quota)/i;
const NO_MODEL =
  /^(?:model: |(?:the )?model \S+ (?:does not exist|not found)|\S+ is not a valid model|models\/\S+ is not found)/i;
const NO_RETENTION = /^[^"{]{0,300}\bdata retention\b/i;
const RATE_LIMITED = 'a rate limit was reached';
const OUT_OF_CREDIT = 'the account is out of credit, or at its spending limit';
const KEY_NOT_ACCEPTED = 'the API key was not accepted';
const UNKNOWN_MODEL = 'the model is unknown to it';
const RETENTION_REQUIRED = 'the model requires data retention, which the account has off';

function identifyCause(status: number, error: unknown): string | undefined {
  const { message = '', code = '' } = parseError(error);
  const named = isObject(error) && isObject(error.details) ? error.details.error_code : undefined;
  const detail = typeof named === 'string' ? named : code;
  // Google words a limit for each minute as OpenAI words an empty account.
  if (status === 429 && readGoogleDetail(error, 'retryDelay')) return RATE_LIMITED;
  if (status === 402 || NO_CREDIT.test(message) || /^insufficient_quota$|_spend_limit_reached$/.test(detail)) {
    return OUT_OF_CREDIT;
  }
  if (rejectsKey(status, error) || code === 'invalid_api_key') return KEY_NOT_ACCEPTED;
  if (code === 'context_length_exceeded' || status === 413) return 'the prompt is too long';
  // Claude starts any validation error with the field's name, so `model: ` means an unknown model only with a 404.
  const lacksModel = NO_MODEL.test(message) && (status === 404 || !message.startsWith('model:'));
  if (code === 'model_not_found' || lacksModel) return UNKNOWN_MODEL;
  if (status < 500 && NO_RETENTION.test(message)) return RETENTION_REQUIRED;
  if (status === 429) return RATE_LIMITED;
  return undefined;
}

/** Describes an error for the record: its type and its cause, each from a fixed list. */
function summariseError(event: string, status: number, error: unknown): string {
  const type = isObject(error) && typeof error.type === 'string' && KNOWN_TYPES.has(error.type) && error.type;
  const cause = identifyCause(status, error);
  return `the upstream ${event}${type ? ` (${type})` : ''}${cause ? `: ${cause}` : ''}`;
}

/** A reply with an error status. */
export function httpStatusError(original: OriginalReply, headers: Record<string, string>): UpstreamError {
  const { status, text } = original;
  // Google's Chat endpoint sends its error as a list of one, and some servers send bare text.
  const body = parseObject(text.startsWith('[') ? text.trimEnd().slice(1, -1) : text);
  const error = body?.error ?? body;
  const summary = summariseError(`answered ${status}`, status, error);
  if (status < 400) {
    const advice = 'Redirects are not followed: set the base URL to the final address.';
    return new UpstreamError(502, `The upstream answered ${status}. ${advice}`, summary, { code: 'upstream_redirect' });
  }
  const { message } = parseError(error);
  const { code } = parseError(error ?? text);
  const clientMessage = message ?? `The upstream answered ${status}: ${text.slice(0, 500)}`;
  // With a 5xx status, the agent would resend the same prompt, and the circuit breaker would count it against the
  // provider.
  const clientStatus = code === 'context_length_exceeded' && status >= 500 ? 400 : status;
  return new UpstreamError(clientStatus, clientMessage, summary, {
    code,
    headers: { ...readRetryHeader(error), ...headers },
    original: { ...original, status: clientStatus },
  });
}

/** An error object inside a reply whose status was 200. */
export class InBandError extends UpstreamError {}

export function inBandError(error: unknown): UpstreamError {
  const { message = 'The upstream reported an error without a message.', code, status = 502 } = parseError(error);
  const summary = summariseError(`reported error ${status} inside its reply`, status, error);
  return new InBandError(status, message, summary, { code });
}

export function malformedResponse(what: string): UpstreamError {
  return new UpstreamError(502, `The upstream's reply ${what}. Try again.`, `the reply ${what}`, {
    code: 'upstream_failed',
  });
}

/** An exception in our own code, caused by neither the client nor the provider. */
export class InternalError extends UpstreamError {
  constructor(cause: unknown) {
    const message = "tiergate failed on this request. Its log has the cause under the request's id.";
    super(500, message, 'an internal error in tiergate', { code: 'internal_error' });
    this.cause = cause;
  }
}

export function isTimeout(error: unknown): boolean {
  return /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(readErrorCode(error) ?? '');
}

export function networkError(error: unknown, host: string, timeoutMs: number): UpstreamError {
  const code = readErrorCode(error);
  if (isTimeout(error)) {
    const silence = `${host} was silent for ${timeoutMs} ms`;
    const advice = 'Try again, or raise server.upstreamTimeoutMs (TIERGATE_UPSTREAM_TIMEOUT_MS).';
    return new UpstreamError(504, `${silence}. ${advice}`, silence, { code: 'upstream_timeout' });
  }
  const failure = `the connection to ${host} failed (${code ?? (error instanceof Error ? error.message : 'unknown')})`;
  const advice = "Check the provider's base URL and the network, then try again.";
  return new UpstreamError(502, `Upstream error: ${failure}. ${advice}`, failure, { code: 'upstream_unreachable' });
}

function readErrorCode(error: unknown): string | undefined {
  return isObject(error) && typeof error.code === 'string' ? error.code : undefined;
}

/**
 * Whether a retry or another model may succeed: overload, rate limits, conflicts, server errors and network failures.
 */
export function isTransient(error: UpstreamError): boolean {
  if (error instanceof InternalError) return false;
  const { status } = error.detail.original ?? error;
  return [408, 409, 429].includes(status) || status >= 500 || error.detail.headers?.['x-should-retry'] === 'true';
}

/** A 403 or a 404 that names one of these is about the request, and says nothing of the model. */
const ABOUT_THE_REQUEST = /(?:\b|_)(?:file|container|skill|thread|tool|mcp|image|moderation|flagged)/i;

/** Whether this may mean that the account cannot use the model at all. Only another model's answer confirms it. */
export function isModelUnavailable({ status, message, summary, detail }: UpstreamError): boolean {
  if (summary.endsWith(UNKNOWN_MODEL) || summary.endsWith(RETENTION_REQUIRED)) return true;
  // A page from a firewall or a load balancer says nothing of the model either.
  const isApiError = /^\s*[[{]/.test(detail.original?.text ?? '{');
  return (status === 403 || status === 404) && isApiError && !ABOUT_THE_REQUEST.test(message.slice(0, 300));
}

/** Whether the key could not be read, was not accepted or has no credit, so that only another key can help. */
export function isKeyRejected({ status, summary }: UpstreamError): boolean {
  return status === 401 || summary.endsWith(KEY_NOT_ACCEPTED) || summary.endsWith(OUT_OF_CREDIT);
}

/** OpenAI's words for a reasoning item that it cannot decrypt, cannot find, or finds in the wrong place. */
const REASONING_ITEM_REJECTED = /^(?:The encrypted content |Item (?:with id )?'(?:rs|ws)_)/;

export function isThinkingRejected({ status, message, detail }: UpstreamError): boolean {
  if (detail.code === 'invalid_encrypted_content' || REASONING_ITEM_REJECTED.test(message)) return true;
  const opening = message.slice(0, 2000);
  const aboutThinking = /thinking/i.test(opening) && /signature|cannot be modified|`data`/i.test(opening);
  return status === 400 && (aboutThinking || /bound to a different conversation|thought signature/i.test(opening));
}
