import type { Model } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';

export const REQUEST_ID_HEADER = 'x-tiergate-request-id';

/** In forwarding mode the model's name is the client's own text. */
function toHeaderValue(text: string): string {
  return text.slice(0, 200).replace(/[^\x20-\x7e]/g, '?');
}

export function buildReplyHeaders(record: RequestRecord, model: Model, fallback?: string): Record<string, string> {
  const headers: Record<string, string> = {};
  if (model.tier) headers['x-tiergate-tier'] = model.tier;
  headers['x-tiergate-model'] = toHeaderValue(model.id);
  headers['x-tiergate-rule'] = toHeaderValue(record.rule);
  headers['x-tiergate-skill'] = toHeaderValue(record.skill ?? 'none');
  if (fallback) headers['x-tiergate-fallback'] = fallback;
  return headers;
}
