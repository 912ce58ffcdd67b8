import type { HubRequest } from '../../core/hub.ts';
import { EFFORTS, type Effort, type Model } from '../../core/model.ts';

/** The model's effort level that is nearest to `effort`. A tie goes to the higher one. */
export function nearestEffort(effort: Effort | undefined, model: Model): Effort | undefined {
  if (!effort) return undefined;
  const distance = (level: Effort) => Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(effort) - 0.1);
  return model.efforts.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** A note for each parameter that translation lost. The names are the client's, so only plain ones are recorded. */
export function droppedNotes(fields: string[]): string[] {
  return fields.slice(0, 20).map((field) => `${/^[\w.]{1,40}$/.test(field) ? field : 'a parameter'} dropped`);
}

/** The hub fields that every format has a form of, or that mean nothing once the request has left the hub. */
const TRANSLATED = new Set([
  ...['model', 'system', 'messages', 'tools', 'tool_choice', 'max_tokens', 'temperature', 'top_p'],
  ...['output_config', 'thinking', 'stream', 'metadata', 'cache_control'],
]);

/** The request's fields that translation loses, in a format that also has `others`. */
export function listLostFields(hub: HubRequest, others: string[] = []): string[] {
  return Object.keys(hub).filter(
    (field) => hub[field] !== undefined && !TRANSLATED.has(field) && !others.includes(field),
  );
}
