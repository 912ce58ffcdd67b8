import { EventEmitter } from 'node:events';
import { Keyv, type KeyvEntry, type KeyvStoreAdapter, type StoredData } from 'keyv';
import { parseJson, writeJson } from '../lib/exact-json.ts';
import type { DatabaseConnection, Sql } from './engine.ts';

/** Escaped, because a key may hold NUL or half a surrogate pair, and SQL text may not. */
function toRowKey(sql: Sql, key: string): string {
  return sql.name(JSON.stringify(key));
}

export function createMemory(connection: DatabaseConnection): Keyv {
  function getMany<Value>(keys: string[]): Promise<StoredData<Value>[]> {
    return connection.read(async (sql) => {
      const rowKeys = keys.map((key) => toRowKey(sql, key));
      const rows = await sql.all<{ key: string; value: string }>(
        `SELECT key, value FROM memory WHERE key ${sql.inList} AND (expires IS NULL OR expires >= ?)`,
        JSON.stringify(rowKeys),
        Date.now(),
      );
      const found = new Map(rows.map((row) => [row.key, row.value]));
      // Keyv's types ask for the value, but it expects the text that it stored.
      return rowKeys.map((key) => found.get(key) as StoredData<Value>);
    });
  }

  function setMany(entries: KeyvEntry[]): Promise<void> {
    return connection.write(async (sql) => {
      // In one order, so that two writers of the same keys cannot each wait for the other.
      for (const { key, value, ttl } of entries.toSorted((a, b) => Number(a.key > b.key) - Number(a.key < b.key))) {
        await sql.run(
          `INSERT INTO memory (key, expires, value) VALUES (?, ?, ?)
           ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = excluded.value`,
          toRowKey(sql, key),
          ttl === undefined ? null : Math.ceil(Date.now() + ttl),
          value,
        );
      }
    });
  }

  function deleteMany(keys: string[]): Promise<boolean> {
    return connection.write(async (sql) => {
      const list = JSON.stringify(keys.map((key) => toRowKey(sql, key)));
      return (await sql.run(`DELETE FROM memory WHERE key ${sql.inList}`, list)) > 0;
    });
  }

  const adapter: KeyvStoreAdapter = Object.assign(new EventEmitter(), {
    opts: {},
    getMany,
    setMany,
    deleteMany,
    get: async <Value>(key: string) => (await getMany<Value>([key]))[0],
    set: (key: string, value: string, ttl?: number) => setMany([{ key, value, ttl }]),
    delete: (key: string) => deleteMany([key]),
    clear: () => connection.write(async (sql) => void (await sql.run('DELETE FROM memory'))),
  });
  return new Keyv(adapter, {
    useKeyPrefix: false,
    throwOnErrors: true,
    emitErrors: false,
    serialize: writeJson,
    deserialize: parseJson as typeof JSON.parse,
  });
}

export function pruneMemory(sql: Sql, now: number, limit: number): Promise<number> {
  return sql.run('DELETE FROM memory WHERE key IN (SELECT key FROM memory WHERE expires < ? LIMIT ?)', now, limit);
}
