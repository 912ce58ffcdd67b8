// Finds conversations among the request records. They have no table, so a search reads a bounded part of the records at a time.
import type { RequestRecord } from '../core/record.ts';
import type { Sql } from './engine.ts';
import { matchColumns } from './requests.ts';
import type { ConversationEnds } from './store.ts';

const MAX_STOPPED = 200;

export async function findConversationEnds(
  sql: Sql,
  until: number,
  records: number,
  key?: string,
): Promise<ConversationEnds> {
  const [ofKey, ...keys] = matchColumns(sql, { key });
  const [oldest] = await sql.all<{ at: number }>(
    `SELECT at FROM requests WHERE ${ofKey} AND at < ? ORDER BY at DESC LIMIT 1 OFFSET ?`,
    ...keys,
    until,
    records,
  );
  const rows = await sql.all<{ at: number; record: string }>(
    `SELECT at, (SELECT record FROM requests WHERE seq = seen.seq) AS record
     FROM (
       SELECT conversation, coalesce(key, '') AS owner, max(at) AS at, max(seq) AS seq
       FROM requests WHERE ${ofKey} AND at >= ? AND at < ? GROUP BY conversation, coalesce(key, '')
     ) AS seen
     WHERE (
       SELECT 1 FROM requests
       WHERE conversation = seen.conversation AND at > seen.at AND coalesce(key, '') = seen.owner LIMIT 1
     ) IS NULL
     ORDER BY at DESC, seq DESC`,
    ...keys,
    oldest?.at ?? 0,
    until,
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
