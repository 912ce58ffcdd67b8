// The models whose caches no process refreshes for now, because a refresh was billed as more than a read.
import { escapeName, type Sql } from './engine.ts';
import type { Store } from './store.ts';

export interface RefreshStop {
  model: string;
  until: number;
}

const STOPS_JOURNAL = 'refresh-stops';

/** It replaces the model's earlier stop. */
export function saveRefreshStop(store: Store, value: RefreshStop, at: number): Promise<void> {
  const entry = { id: `refresh-stop/${value.model}`, at, topic: '', run: '', open: false, value };
  return store.journal('', STOPS_JOURNAL).save(entry);
}

/** Those that are in force. */
export async function listRefreshStops(store: Store, now: number): Promise<RefreshStop[]> {
  const entries = await store.journal<RefreshStop>('', STOPS_JOURNAL).entries({});
  return entries.map(({ value }) => value).filter(({ until }) => until > now);
}

/** It needs no open store, and also counts stops that are over. */
export async function hasRefreshStopEntry(sql: Sql): Promise<boolean> {
  const query = 'SELECT 1 FROM journal WHERE book = ? LIMIT 1';
  return (await sql.all(query, escapeName(sql, `${STOPS_JOURNAL}/`))).length > 0;
}
