import type { Model } from '../core/model.ts';
import type { RequestRecord } from '../core/record.ts';

export const REQUEST_ID_HEADER = 'x-tiergate-request-id';

/** In forwarding mode the model's name is the client's own text. */
function toHeaderValue(text: string): string {
  return text.slice(0, 200).replace(/[^\x20-\x7e]/g, '?');
}

export function buildReplyHeaders(record: RequestRecord, model: Model, fallback?: string): Record<string, string> {
  const values = { tier: model.tier, model: model.id, rule: record.rule, skill: record.skill ?? 'none', fallback };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[`x-tiergate-${name}`, toHeaderValue(value)]] : [])),
  );
}
