// What OpenAI's dialects have in common.

import type { HubRequest } from '../core/hub.ts';
import { EFFORTS } from '../core/model.ts';
import type { RequestError } from '../lib/errors.ts';
import type { JsonObject } from '../lib/json.ts';
import { object, oneOf, optional } from './validate.ts';

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  429: 'rate_limit_error',
};

export function openAiErrorBody({ status, message, detail }: RequestError): unknown {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  return { error: { message, type, param: null, code: detail.code ?? null } };
}

export function readEffort(value: unknown, path: string): { effort?: string; thinking?: HubRequest['thinking'] } {
  const effort = optional(value, path, () => oneOf(value, path, ['none', 'minimal', ...EFFORTS]));
  if (effort === 'none') return { effort: 'low', thinking: { type: 'disabled' } };
  return { effort: effort === 'minimal' ? 'low' : effort };
}

export function toHubToolChoice(
  choice: string | { name: string } | undefined,
  parallel = true,
): HubRequest['tool_choice'] {
  if (choice === 'none') return { type: 'none' };
  if (choice === undefined && parallel) return undefined;
  const single = parallel ? {} : { disable_parallel_tool_use: true };
  if (typeof choice === 'object') return { type: 'tool', name: choice.name, ...single };
  return { type: choice === 'required' ? 'any' : 'auto', ...single };
}

export function readFormat(
  type: unknown,
  schema: unknown,
  path: string,
): { format?: { type: 'json_schema'; schema: JsonObject }; wantsJson?: boolean } {
  if (oneOf(type ?? 'text', `${path}.type`, ['text', 'json_object', 'json_schema']) === 'text') return {};
  const given = type === 'json_schema' ? optional(schema, `${path}.schema`, object) : undefined;
  return given ? { format: { type: 'json_schema', schema: given } } : { wantsJson: true };
}
