// Finds conversations among the request records. They have no table, so a search reads a bounded part of the records at a time.
import type { RequestRecord } from '../core/record.ts';
import type { Sql } from './engine.ts';
import { matchColumns } from './requests.ts';
import type { ConversationEnds } from './store.ts';

const RECORDS_PER_SEARCH = 2000;

export async function findConversationEnds(sql: Sql, until: number, key?: string): Promise<ConversationEnds> {
  const [ofKey, ...keys] = matchColumns(sql, { key });
  const [oldest] = await sql.all<{ at: number }>(
    `SELECT at FROM requests WHERE ${ofKey} AND at < ? ORDER BY at DESC LIMIT 1 OFFSET ${RECORDS_PER_SEARCH}`,
    ...keys,
    until,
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
