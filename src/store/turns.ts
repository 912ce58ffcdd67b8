// One row for each of a person's turns, kept in step with its requests, so that outcomes need not read the records.
import type { RequestRecord, TurnReport } from '../core/record.ts';
import type { Sql } from './engine.ts';
import { readSharedValue } from './shared-values.ts';
import type { SpendFilter, TurnGroup, TurnsInPart } from './store.ts';

/** A report reads about this many turns at a time, so that it keeps no request waiting. */
const TURNS_PER_READ = 5000;

function sumCost(record: RequestRecord | undefined): number {
  return record?.attempts.reduce((sum, { cost }) => sum + cost, 0) ?? 0;
}

async function openTurn(sql: Sql, record: RequestRecord, { id, intent, previous, wanted }: TurnReport): Promise<void> {
  // A model that could not be reached had no chance at the turn.
  const first = record.attempts.find(({ outcome }) => outcome !== 'failed');
  await sql.run(
    `INSERT INTO turns (id, at, key, rule, intent, tier) VALUES (?, ?, ?, ?, ?, ?)
     ON CONFLICT (id) DO UPDATE SET tier = coalesce(turns.tier, excluded.tier)`,
    ...[id, Math.floor(record.at), record.key ?? '', sql.name(record.rule), intent ?? ''],
    first ? (first.tier ?? '') : null,
  );
  if (wanted) await sql.run('UPDATE turns SET wanted = ? WHERE id = ?', wanted.tier, wanted.taskId);
  if (!previous) return;
  await sql.run(
    'UPDATE turns SET still_wrong = still_wrong | ?, overridden = overridden | ?, escalated = escalated | ? WHERE id = ?',
    ...[previous.stillWrong, previous.overridden, previous.escalated].map((signal) => (signal ? 1 : 0)),
    previous.id,
  );
}

/** Adds what is new in a record since `stored`, its earlier state. Records may be written again, and out of order. */
export async function updateTurn(sql: Sql, stored: RequestRecord | undefined, record: RequestRecord): Promise<void> {
  const { inTurn, subagent, turn, attempts } = record;
  if (!inTurn) return;
  if (turn === 'human' && !subagent) await openTurn(sql, record, inTurn);
  const refused = !subagent && turn !== 'compaction' && attempts.some(({ outcome }) => outcome === 'refused');
  const workAt = inTurn.work ? Math.floor(record.at) : -1;
  await sql.run(
    `UPDATE turns SET cost = cost + ?, edited = edited | ?, escalated = escalated | ?, refused = refused | ?,
       work = CASE WHEN work_at <= ? THEN ? ELSE work END, work_at = CASE WHEN work_at <= ? THEN ? ELSE work_at END
     WHERE id = ?`,
    sumCost(record) - sumCost(stored),
    ...[inTurn.edited, inTurn.escalated, refused].map((signal) => (signal ? 1 : 0)),
    ...[workAt, inTurn.work ?? '', workAt, workAt],
    inTurn.id,
  );
}

/** Sums the first turns of a period. */
export async function readTurnGroups(sql: Sql, { since, until, key }: SpendFilter): Promise<TurnsInPart> {
  const [beyond] = await sql.all<{ at: number }>(
    `SELECT at FROM turns WHERE at > ? AND at < ? ORDER BY at LIMIT 1 OFFSET ${TURNS_PER_READ}`,
    ...[since, until],
  );
  const groups = await sql.all<TurnGroup>(
    `SELECT tier, rule, intent, wanted, edited, work, count(*) AS turns, sum(cost) AS cost,
       sum(CAST(cost AS DOUBLE PRECISION) * cost) AS "squaredCost", sum(escalated) AS escalated,
       sum(overridden) AS overridden, sum(still_wrong) AS "stillWrong", sum(refused) AS refused
     FROM turns WHERE at >= ? AND at < ? AND tier IS NOT NULL ${key === undefined ? '' : 'AND key = ?'}
     GROUP BY tier, rule, intent, wanted, edited, work`,
    ...[since, beyond?.at ?? until, ...(key === undefined ? [] : [key])],
  );
  const [next] = await sql.all<{ at: number }>(
    'SELECT at FROM turns WHERE at >= ? ORDER BY at LIMIT 1',
    beyond?.at ?? until,
  );
  return { groups, next: next?.at };
}

export async function readTurnsStart(sql: Sql): Promise<number> {
  return (await readSharedValue<number>(sql, 'turns start')) ?? 0;
}

export function pruneTurns(sql: Sql, before: number, limit: number): Promise<number> {
  return sql.run('DELETE FROM turns WHERE id IN (SELECT id FROM turns WHERE at < ? LIMIT ?)', before, limit);
}
