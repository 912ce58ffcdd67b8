import { randomUUID } from 'node:crypto';
import type { WorkEvent, WorkState } from '../core/work.ts';
import { escapeName, type Sql } from './engine.ts';
import type { Store, WorkFilter, WorkReducer } from './store.ts';

export async function readWorkState(sql: Sql, workspace: string): Promise<WorkState | undefined> {
  const [row] = await sql.all<{ state: string }>(
    'SELECT state FROM work WHERE workspace = ?',
    escapeName(sql, workspace),
  );
  return row && JSON.parse(row.state);
}

export async function listRecentWork(
  sql: Sql,
  { limit, prefix = '', except }: WorkFilter,
): ReturnType<Store['recentWork']> {
  // A name is stored as JSON, so the start of one lacks the closing quote.
  const start = (text: string) => JSON.stringify(text).slice(0, -1);
  const [wanted, unwanted] = [start(prefix), except === undefined ? '-' : start(except)];
  const rows = await sql.all<{ workspace: string; state: string }>(
    `SELECT workspace, state FROM work
     WHERE substr(workspace, 1, length(?)) = ? AND substr(workspace, 1, length(?)) <> ? AND workspace LIKE '%"'
     ORDER BY at DESC LIMIT ?`,
    ...[wanted, wanted, unwanted, unwanted, limit],
  );
  return rows.map((row) => ({ workspace: JSON.parse(row.workspace), state: JSON.parse(row.state) }));
}

/** An event has a row under each of its keys, and its text in the first. It is new only if every row is. */
async function recordIfNew(sql: Sql, workspace: string, { keys, ...event }: WorkEvent): Promise<boolean> {
  const names = keys?.length ? keys : [randomUUID()];
  let added = 0;
  for (const [index, key] of names.entries()) {
    added += await sql.run(
      'INSERT INTO work_events (workspace, key, at, event) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING',
      escapeName(sql, workspace),
      escapeName(sql, key),
      Math.floor(event.at),
      index === 0 ? JSON.stringify(event) : null,
    );
  }
  return added === names.length;
}

export async function addWork(
  sql: Sql,
  workspace: string,
  events: WorkEvent[],
  apply: WorkReducer,
): Promise<WorkState> {
  const fresh: WorkEvent[] = [];
  for (const event of events) if (await recordIfNew(sql, workspace, event)) fresh.push(event);
  const state = apply(await readWorkState(sql, workspace), fresh);
  const last = fresh.at(-1);
  if (!last) return state;
  await sql.run(
    `INSERT INTO work (workspace, at, state) VALUES (?, ?, ?)
     ON CONFLICT (workspace) DO UPDATE SET at = excluded.at, state = excluded.state`,
    escapeName(sql, workspace),
    Math.floor(last.at),
    JSON.stringify(state),
  );
  return state;
}

/** Old events, and the state of workspaces in which nothing has happened since. */
export async function pruneWork(sql: Sql, before: number, limit: number): Promise<number> {
  const events =
    'DELETE FROM work_events WHERE (workspace, key) IN (SELECT workspace, key FROM work_events WHERE at < ? LIMIT ?)';
  // The age is asked again, because another process may just have added to the work.
  const states = 'DELETE FROM work WHERE workspace IN (SELECT workspace FROM work WHERE at < ? LIMIT ?) AND at < ?';
  return (await sql.run(events, before, limit)) + (await sql.run(states, before, limit, before));
}
