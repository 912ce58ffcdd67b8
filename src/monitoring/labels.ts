// Keeps each label's cardinality bounded, whatever clients and upstreams send.
import type { Catalogue } from '../core/config.ts';
import type { RequestRecord } from '../core/record.ts';

export const NONE = 'none';
/** No key can have this name. */
const OTHER = '(other)';

/** The first `limit` plain names keep their own label value, and all later ones share one. */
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
