// Single values that every process of a store shares, such as its calendar.
import type { Sql } from './engine.ts';

/** These names are stored, so they never change. */
type Name = 'calendar' | 'clock';

export async function readState<T>(sql: Sql, name: Name): Promise<T | undefined> {
  const [row] = await sql.all<{ value: string }>('SELECT value FROM state WHERE name = ?', name);
  return row && JSON.parse(row.value);
}

export async function writeState(sql: Sql, name: Name, value: unknown): Promise<void> {
  await sql.run(
    'INSERT INTO state (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value',
    name,
    JSON.stringify(value),
  );
}
