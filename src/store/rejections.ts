// The latest request that was turned away, for each caller and cause. Such a request has no record.
import type { Store } from './store.ts';

export interface Rejection {
  /** The request's id, under which the log has the error. */
  id: string;
  at: number;
  key?: string;
  status: number;
  /** Absent where it could quote the request. */
  message?: string;
}

const REJECTIONS_JOURNAL = 'rejections';

/** It replaces the caller's earlier one with the same `cause`. */
export function saveRejection(store: Store, cause: string, value: Rejection): Promise<void> {
  const { at, key = '' } = value;
  const entry = { id: `rejection/${key}/${cause}`, at, topic: key, run: '', open: false, value };
  return store.journal('', REJECTIONS_JOURNAL).save(entry);
}

/** Newest first. Without a key, everyone's. */
export async function listRejections(store: Store, key?: string): Promise<Rejection[]> {
  const entries = await store.journal<Rejection>('', REJECTIONS_JOURNAL).entries({ topic: key });
  return entries.map(({ value }) => value).sort((a, b) => b.at - a.at);
}
