// A failed response has a code and no status. Some codes mean that a safety check declined the request.
import type { StopInfo } from '../../core/hub.ts';
import { isObject } from '../../lib/json.ts';
import { inBandError, type UpstreamError } from '../errors.ts';

const REFUSAL_CATEGORIES = new Map([
  ['cyber_policy', 'cyber'],
  ['bio_policy', 'bio'],
  ['misalignment_policy_violation', 'misalignment'],
]);
/** The code `invalid_prompt` is also used for faults of form. */
const FLAGGED = /^Invalid prompt: (your prompt was flagged|we've limited access)/i;

const TYPES_BY_CODE: [codes: RegExp, type: string][] = [
  [/^(rate_limit_exceeded|slow_down|flex_unavailable)$/, 'rate_limit_error'],
  // As a status, OpenAI sends 429 for an empty account too.
  [/^(insufficient_quota|credit_balance_exhausted|\w+_spend_limit_exceeded)$/, 'rate_limit_error'],
  [/^server_is_overloaded$/, 'overloaded_error'],
  [/^(invalid_|context_length_exceeded$|data_residency_mismatch$)|image/, 'invalid_request_error'],
];

export function toRefusal(category: string | null, explanation: string | null): StopInfo {
  return { stop_reason: 'refusal', stop_details: { type: 'refusal', category, explanation } };
}

export function readRefusal(error: unknown): StopInfo | undefined {
  if (!isObject(error)) return undefined;
  const message = typeof error.message === 'string' ? error.message : '';
  const category = REFUSAL_CATEGORIES.get(String(error.code));
  return category || FLAGGED.test(message) ? toRefusal(category ?? null, message || null) : undefined;
}

export function toFailure(error: unknown): UpstreamError {
  if (!isObject(error)) return inBandError(error);
  const type = TYPES_BY_CODE.find(([codes]) => codes.test(String(error.code)))?.[1];
  return inBandError({ ...error, type: type ?? error.type });
}
