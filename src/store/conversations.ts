// Finds conversations among the request records. So that a search need not read them all, the last record of each
// conversation in every batch of records is noted in `conversation_ends`, in the background.
import type { RequestRecord } from '../core/record.ts';
import type { Sql } from './engine.ts';
import { matchColumns } from './requests.ts';
import type { ConversationEnds } from './store.ts';

const MAX_STOPPED = 200;

/** It is a query of its own, since PostgreSQL may read a whole table to compare with a value that it does not know yet. */
async function readLastSeq(sql: Sql, table: 'requests' | 'conversation_ends'): Promise<number> {
  const [last] = await sql.all<{ seq: number | null }>(`SELECT max(seq) AS seq FROM ${table}`);
  return last?.seq ?? 0;
}

/** Notes the ends in the next `records` records, and returns that number, or 0 if there are fewer. Call it under MONEY_LOCK. */
export async function noteConversationEnds(sql: Sql, records: number): Promise<number> {
  // A batch's last record ends a conversation, so the next batch starts after it.
  const after = await readLastSeq(sql, 'conversation_ends');
  const noted = await sql.run(
    `INSERT INTO conversation_ends (seq, at, conversation, key)
     SELECT max(seq), max(at), conversation, key FROM requests
     WHERE seq > ? AND seq <= (SELECT seq FROM requests WHERE seq > ? ORDER BY seq LIMIT 1 OFFSET ?)
     GROUP BY conversation, key`,
    ...[after, after, records - 1],
  );
  return noted > 0 ? records : 0;
}

/** Call it after pruning the records. SQLite gives the numbers of the last rows out again once those are deleted. */
export async function pruneConversationEnds(sql: Sql, before: number, limit: number): Promise<number> {
  return sql.run(
    `DELETE FROM conversation_ends WHERE seq IN (
       SELECT seq FROM conversation_ends WHERE at < ? UNION ALL SELECT seq FROM conversation_ends WHERE seq > ? LIMIT ?
     )`,
    ...[before, await readLastSeq(sql, 'requests'), limit],
  );
}

export async function findConversationEnds(
  sql: Sql,
  until: number,
  count: number,
  key?: string,
): Promise<ConversationEnds> {
  const [ofKey, ...keys] = matchColumns(sql, { key });
  const [oldest] = await sql.all<{ at: number }>(
    `SELECT at FROM conversation_ends WHERE ${ofKey} AND at < ? ORDER BY at DESC LIMIT 1 OFFSET ?`,
    ...keys,
    until,
    count,
  );
  const inPart = `${ofKey} AND at >= ? AND at < ?`;
  const part = [...keys, oldest?.at ?? 0, until];
  const rows = await sql.all<{ at: number; record: string }>(
    `WITH unnoted AS MATERIALIZED (SELECT seq, at, conversation, key FROM requests WHERE seq > ?),
     seen AS (
       SELECT conversation, coalesce(key, '') AS owner, max(at) AS at, max(seq) AS seq
       FROM (
         SELECT seq, at, conversation, key FROM conversation_ends WHERE ${inPart}
         UNION ALL SELECT seq, at, conversation, key FROM unnoted WHERE ${inPart}
       ) AS ends GROUP BY conversation, coalesce(key, '')
     )
     SELECT seen.at, record FROM seen JOIN requests USING (seq)
     WHERE (
       SELECT 1 FROM requests
       WHERE conversation = seen.conversation AND at > seen.at AND coalesce(key, '') = seen.owner LIMIT 1
     ) IS NULL
     ORDER BY seen.at DESC, seq DESC`,
    await readLastSeq(sql, 'conversation_ends'),
    ...part,
    ...part,
  );
  return {
    ends: rows.map(({ at, record }) => ({ at, record: JSON.parse(record) as RequestRecord })),
    next: oldest?.at,
  };
}

/** The last request that a cap stopped in each conversation, for the latest of those conversations. */
export async function listStoppedRequests(sql: Sql, since: number, key?: string): Promise<RequestRecord[]> {
  const [ofKey, ...keys] = matchColumns(sql, { key });
  // Quotes inside a value are escaped, so only the field's name can match.
  const rows = await sql.all<{ record: string }>(
    `SELECT record FROM requests WHERE seq IN (
       SELECT max(seq) FROM requests WHERE ${ofKey} AND at >= ? AND record LIKE '%,"stoppedBy":%'
       GROUP BY conversation, key
     ) ORDER BY at DESC, seq DESC LIMIT ${MAX_STOPPED}`,
    ...keys,
    since,
  );
  return rows.map(({ record }) => JSON.parse(record) as RequestRecord);
}
