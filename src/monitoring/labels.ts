// Every label's values are few, whatever clients and upstreams send.
import type { Catalogue } from '../core/config.ts';
import type { RequestRecord } from '../core/record.ts';

export const NONE = 'none';
/** No key can have this name. */
const OTHER = '(other)';

/** Gives the first `limit` plain names that it meets a label each, and all the rest one between them. */
export function createBoundedLabel(limit: number): (name?: string | null) => string {
  const seen = new Set<string>();
  return (name) => {
    if (!name) return NONE;
    if (seen.size < limit && /^[\w.-]{1,40}$/.test(name)) seen.add(name);
    return seen.has(name) ? name : OTHER;
  };
}

/** A client can name a model that is not listed: any at all in forwarding mode, and else a newer Claude. */
export function toModelLabel({ models }: Catalogue, id: string): string {
  return models.has(id) ? id : OTHER;
}

/** A stage is the caller's own word. Any other skill on a record is one of the library's. */
export function toSkillLabel({ stage, skill }: RequestRecord): string {
  return stage ? 'workflow' : (skill ?? NONE);
}
