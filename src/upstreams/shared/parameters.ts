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
