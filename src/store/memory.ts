import { parseJson, writeJson } from '../lib/exact-json.ts';
import type { DatabaseConnection, Sql } from './engine.ts';
import type { ExpiringValue, ExpiringValues } from './store.ts';

const INSERT = 'INSERT INTO memory (key, expires, value) VALUES (?, ?, ?) ON CONFLICT (key)';
const ADD = `${INSERT} DO NOTHING`;
const SET = `${INSERT} DO UPDATE SET expires = excluded.expires, value = excluded.value`;

/** Escaped, because a key may hold NUL or half a surrogate pair, and SQL text may not. */
function toRowKey(sql: Sql, key: string): string {
  return sql.name(JSON.stringify(key));
}

/** A row's `value` is JSON of the form `{ value }`, which is stored and so never changes. */
export function createMemory(connection: DatabaseConnection): ExpiringValues {
  function getMany<Value>(keys: string[]): Promise<(Value | undefined)[]> {
    return connection.read(async (sql) => {
      const rowKeys = keys.map((key) => toRowKey(sql, key));
      const rows = await sql.all<{ key: string; value: string }>(
        `SELECT key, value FROM memory WHERE key ${sql.inList} AND (expires IS NULL OR expires >= ?)`,
        JSON.stringify(rowKeys),
        Date.now(),
      );
      const found = new Map(rows.map(({ key, value }) => [key, (parseJson(value) as { value: Value }).value]));
      return rowKeys.map((key) => found.get(key));
    });
  }

  function setMany(entries: ExpiringValue[]): Promise<boolean> {
    const now = Date.now();
    const rows = entries.map(({ key, value, ttl, ifAbsent }) => ({
      key,
      query: ifAbsent ? ADD : SET,
      expires: ttl === undefined ? null : Math.ceil(now + ttl),
      text: writeJson({ value }),
    }));
    // In one order, so that two writers of the same keys cannot each wait for the other.
    rows.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
    return connection.write(async (sql) => {
      let written = 0;
      for (const { key, query, expires, text } of rows)
        written += await sql.run(query, toRowKey(sql, key), expires, text);
      return written === rows.length;
    });
  }

  return {
    getMany,
    setMany,
    get: async <Value>(key: string) => (await getMany<Value>([key]))[0],
    set: async (key, value, ttl) => void (await setMany([{ key, value, ttl }])),
    delete: (key) =>
      connection.write(async (sql) => (await sql.run('DELETE FROM memory WHERE key = ?', toRowKey(sql, key))) > 0),
  };
}

export function pruneMemory(sql: Sql, now: number, limit: number): Promise<number> {
  return sql.run('DELETE FROM memory WHERE key IN (SELECT key FROM memory WHERE expires < ? LIMIT ?)', now, limit);
}
