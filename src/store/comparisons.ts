// Each hour's comparison with a baseline, which src/reports/baseline makes from the records.
import type { Sql } from './engine.ts';
import type { SpendFilter, StoredComparisons } from './store.ts';
import { EVERYONE } from './tallies.ts';

export async function readComparisons<T>(sql: Sql, { since, until, key }: SpendFilter): Promise<StoredComparisons<T>> {
  const rows = await sql.all<{ at: number; sums: string }>(
    'SELECT at, sums FROM comparisons WHERE key = ? AND at >= ? AND at < ?',
    sql.name(key ?? EVERYONE),
    since,
    until,
  );
  const [first] = await sql.all<{ at: number | null }>('SELECT min(at) AS at FROM requests');
  return {
    byHour: new Map(rows.map(({ at, sums }) => [at, JSON.parse(sums) as T])),
    firstRecordAt: first?.at ?? Infinity,
  };
}

export async function saveComparisons(sql: Sql, at: number, byKey: Map<string, { requests: number }>): Promise<void> {
  for (const [key, sums] of byKey) {
    await sql.run(
      `INSERT INTO comparisons (key, at, requests, sums) VALUES (?, ?, ?, ?)
       ON CONFLICT (key, at) DO UPDATE SET requests = excluded.requests, sums = excluded.sums
       WHERE excluded.requests >= comparisons.requests`,
      ...[sql.name(key), at, sums.requests, JSON.stringify(sums)],
    );
  }
}
