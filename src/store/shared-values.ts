// Single values that every process of a store shares, such as its calendar.
import type { Sql } from './engine.ts';

/** These names are stored, so they never change. */
type SharedValueName = 'calendar' | 'clock' | 'turns start';

export async function readSharedValue<T>(sql: Sql, name: SharedValueName): Promise<T | undefined> {
  const [row] = await sql.all<{ value: string }>('SELECT value FROM state WHERE name = ?', name);
  return row && JSON.parse(row.value);
}

export async function writeSharedValue(sql: Sql, name: SharedValueName, value: unknown): Promise<void> {
  await sql.run(
    'INSERT INTO state (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value',
    name,
    JSON.stringify(value),
  );
}
