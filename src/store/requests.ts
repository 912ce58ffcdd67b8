import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { RequestRecord } from '../core/record.ts';
import type { DatabaseConnection, Sql, SqlValue, Transaction } from './engine.ts';
import { readSpendInSlots } from './spend.ts';
import type { RecordRange, RequestFilter, Spend, SpendFilter } from './store.ts';
import { countRecord, SLOT_MS, toSlot, toTallies } from './tallies.ts';
import { updateTurn } from './turns.ts';

const BATCH = 1000;

async function select(sql: Sql, clauses: string, ...values: SqlValue[]): Promise<RequestRecord[]> {
  const rows = await sql.all<{ record: string }>(`SELECT record FROM requests ${clauses}`, ...values);
  return rows.map((row) => JSON.parse(row.record) as RequestRecord);
}

/** A condition that each column that is given has its value, followed by the condition's values. */
export function matchColumns(sql: Sql, columns: Pick<RequestFilter, 'conversation' | 'key'>): [string, ...SqlValue[]] {
  const wanted = Object.entries(columns).filter((pair): pair is [string, string] => pair[1] !== undefined);
  const conditions = ['TRUE', ...wanted.map(([column]) => `${column} = ?`)].join(' AND ');
  return [conditions, ...wanted.map(([, name]) => sql.name(name))];
}

export function listNewestRequests(sql: Sql, filter: RequestFilter): Promise<RequestRecord[]> {
  const { limit, until = Number.MAX_SAFE_INTEGER, conversation, key } = filter;
  const [conditions, ...values] = matchColumns(sql, { conversation, key });
  return select(sql, `WHERE ${conditions} AND at < ? ORDER BY at DESC, seq DESC LIMIT ?`, ...values, until, limit);
}

/** Reads in batches, so that neither memory nor the wait of other requests grows with the number of records. */
export async function forEachRequest(
  read: DatabaseConnection['read'],
  { since = 0, until = Number.MAX_SAFE_INTEGER, conversation, key }: RecordRange,
  visit: (record: RequestRecord) => void,
): Promise<void> {
  let after = { at: since, seq: -1 };
  for (;;) {
    const rows = await read((sql) => {
      // The key is compared below for one conversation, or SQLite would search all of that key's records.
      const [conditions, ...values] = matchColumns(sql, conversation === undefined ? { key } : { conversation });
      return sql.all<{ at: number; seq: number; record: string }>(
        `SELECT at, seq, record FROM requests WHERE ${conditions} AND at >= ? AND at < ? AND (at > ? OR seq > ?)
         ORDER BY at, seq LIMIT ${BATCH}`,
        ...[...values, after.at, until, after.at, after.seq],
      );
    });
    for (const row of rows) {
      const record = JSON.parse(row.record) as RequestRecord;
      if (key === undefined || record.key === key) visit(record);
      after = row;
    }
    await yieldToEventLoop();
    if (rows.length < BATCH) return;
  }
}

/** Adds a record, with its tallies and its turn. If there is one with its id already, returns that instead. */
export async function addRequestIfNew(sql: Transaction, record: RequestRecord): Promise<RequestRecord | undefined> {
  const added = await sql.run(
    'INSERT INTO requests (id, at, conversation, key, record) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING',
    record.id,
    Math.floor(record.at),
    sql.name(record.conversation),
    record.key ?? null,
    JSON.stringify(record),
  );
  if (added === 0) return (await select(sql, 'WHERE id = ?', record.id))[0];
  countRecord(sql, record, 1);
  await updateTurn(sql, undefined, record);
  return undefined;
}

/** Writes a record in place of `stored`, its earlier state, and keeps the tallies and its turn in step. */
export async function replaceRequest(sql: Transaction, stored: RequestRecord, record: RequestRecord): Promise<void> {
  const text = JSON.stringify(record);
  if (JSON.stringify(stored) === text) return;
  await sql.run(
    'UPDATE requests SET at = ?, conversation = ?, record = ? WHERE id = ?',
    ...[Math.floor(record.at), sql.name(record.conversation), text, record.id],
  );
  countRecord(sql, stored, -1);
  countRecord(sql, record, 1);
  await updateTurn(sql, stored, record);
}

export async function saveRequest(sql: Transaction, record: RequestRecord): Promise<void> {
  const stored = await addRequestIfNew(sql, record);
  if (stored && stored.attempts.length <= record.attempts.length) await replaceRequest(sql, stored, record);
}

/** Whole 15-minute slots are read from the sums, and the partial slots at each end from the request records. */
export async function readSpend(sql: Sql, { since, until, key }: SpendFilter): Promise<Spend> {
  const from = Math.min(toSlot(since + SLOT_MS - 1), until);
  const to = Math.max(toSlot(until), from);
  const spend = await readSpendInSlots(sql, { since: from, until: to, key });
  const edges = await select(sql, 'WHERE (at >= ? AND at < ?) OR (at >= ? AND at < ?)', since, from, to, until);
  for (const record of edges.filter((record) => key === undefined || record.key === key)) {
    for (const tally of toTallies(sql, record)) {
      spend.byKind.push(tally);
      spend.byTime.push({ ...tally, at: record.at });
    }
  }
  return spend;
}

export function pruneRequests(sql: Sql, before: number, limit: number): Promise<number> {
  return sql.run('DELETE FROM requests WHERE seq IN (SELECT seq FROM requests WHERE at < ? LIMIT ?)', before, limit);
}
