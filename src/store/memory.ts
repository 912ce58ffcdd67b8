import { setImmediate as endOfTurn } from 'node:timers/promises';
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

type TextsByKey = Map<string | undefined, string>;

async function selectTexts(sql: Sql, keys: Set<string>): Promise<TextsByKey> {
  const byRowKey = new Map([...keys].map((key) => [toRowKey(sql, key), key]));
  const rows = await sql.all<{ key: string; value: string }>(
    `SELECT key, value FROM memory WHERE key ${sql.inList} AND (expires IS NULL OR expires >= ?)`,
    JSON.stringify([...byRowKey.keys()]),
    Date.now(),
  );
  return new Map(rows.map(({ key, value }) => [byRowKey.get(key), value]));
}

/** A row's `value` is JSON of the form `{ value }`, which is stored and so never changes. */
export function createMemory(connection: DatabaseConnection): ExpiringValues {
  /** The reads that are asked for in one turn of the event loop share a query. */
  let nextRead: { keys: Set<string>; texts: Promise<TextsByKey> } | undefined;

  async function readSoon(keys: Set<string>): Promise<TextsByKey> {
    await endOfTurn();
    nextRead = undefined;
    return connection.read((sql) => selectTexts(sql, keys));
  }

  async function getMany<Value>(keys: string[]): Promise<(Value | undefined)[]> {
    if (!nextRead) {
      const wanted = new Set<string>();
      nextRead = { keys: wanted, texts: readSoon(wanted) };
    }
    for (const key of keys) nextRead.keys.add(key);
    const texts = await nextRead.texts;
    return keys.map((key) => {
      const text = texts.get(key);
      return text === undefined ? undefined : (parseJson(text) as { value: Value }).value;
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
