import type { ClientKey } from '../core/client-key.ts';
import type { Sql, SqlValue } from './engine.ts';

async function select(sql: Sql, clauses: string, ...values: SqlValue[]): Promise<ClientKey[]> {
  const rows = await sql.all<{ record: string }>(`SELECT record FROM keys ${clauses}`, ...values);
  return rows.map((row) => JSON.parse(row.record) as ClientKey);
}

export function listKeys(sql: Sql): Promise<ClientKey[]> {
  return select(sql, 'ORDER BY name');
}

export async function findKeyByHash(sql: Sql, hash: string): Promise<ClientKey | undefined> {
  return (await select(sql, 'WHERE hash = ?', hash))[0];
}

export async function changeKey(sql: Sql, name: string, change: (stored?: ClientKey) => ClientKey): Promise<ClientKey> {
  const key = change((await select(sql, 'WHERE name = ?', sql.name(name)))[0]);
  await sql.run(
    `INSERT INTO keys (name, hash, record) VALUES (?, ?, ?)
     ON CONFLICT (name) DO UPDATE SET hash = excluded.hash, record = excluded.record`,
    sql.name(name),
    key.hash,
    JSON.stringify(key),
  );
  return key;
}
