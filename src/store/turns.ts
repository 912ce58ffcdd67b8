// One row for each of a person's turns, kept in step with its requests, so that outcomes need not read the records.
import type { RequestRecord, TurnReport } from '../core/record.ts';
import type { Sql, SqlValue } from './engine.ts';
import { readSharedValue } from './shared-values.ts';
import type { SpendFilter, TurnGroup, TurnsInPart } from './store.ts';

/** A report reads about this many turns at a time, so that it keeps no request waiting. */
const TURNS_PER_READ = 5000;

function sumCost(record: RequestRecord | undefined): number {
  return record?.attempts.reduce((sum, { cost }) => sum + cost, 0) ?? 0;
}

/** What a turn's opening message says about the work before it. */
async function updateEarlierTurns(sql: Sql, { previous, wanted }: TurnReport): Promise<void> {
  if (wanted) await sql.run('UPDATE turns SET wanted = ? WHERE id = ?', wanted.tier, wanted.taskId);
  if (!previous) return;
  await sql.run(
    'UPDATE turns SET still_wrong = still_wrong | ?, overridden = overridden | ?, escalated = escalated | ? WHERE id = ?',
    ...[previous.stillWrong, previous.overridden, previous.escalated].map((signal) => (signal ? 1 : 0)),
    previous.id,
  );
}

/** False if the turn has a row already. `values` are those of the columns from `tier` to `refused`. */
async function openTurn(sql: Sql, record: RequestRecord, inTurn: TurnReport, values: SqlValue[]): Promise<boolean> {
  const { id, intent = '', work } = inTurn;
  const at = Math.floor(record.at);
  const added = await sql.run(
    `INSERT INTO turns (tier, cost, edited, escalated, refused, id, at, key, rule, intent, work, work_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
    ...values,
    ...[id, at, record.key ?? '', sql.name(record.rule), intent, work ?? '', work ? at : 0],
  );
  return added > 0;
}

/** Adds what is new in a record since `stored`, its earlier state. Records may be written again, and out of order. */
export async function updateTurn(sql: Sql, stored: RequestRecord | undefined, record: RequestRecord): Promise<void> {
  const { inTurn, subagent, turn, attempts } = record;
  if (!inTurn) return;
  const isOpening = turn === 'human' && !subagent;
  // A model that could not be reached had no chance at the turn.
  const first = isOpening ? attempts.find(({ outcome }) => outcome !== 'failed') : undefined;
  const refused = !subagent && turn !== 'compaction' && attempts.some(({ outcome }) => outcome === 'refused');
  const signals = [inTurn.edited, inTurn.escalated, refused].map((signal) => (signal ? 1 : 0));
  const values = [first ? (first.tier ?? '') : null, sumCost(record) - sumCost(stored), ...signals];
  if (!isOpening || !(await openTurn(sql, record, inTurn, values))) {
    const workAt = inTurn.work ? Math.floor(record.at) : -1;
    await sql.run(
      `UPDATE turns SET tier = coalesce(tier, ?), cost = cost + ?, edited = edited | ?, escalated = escalated | ?,
         refused = refused | ?, work = CASE WHEN work_at <= ? THEN ? ELSE work END,
         work_at = CASE WHEN work_at <= ? THEN ? ELSE work_at END
       WHERE id = ?`,
      ...values,
      ...[workAt, inTurn.work ?? '', workAt, workAt, inTurn.id],
    );
  }
  if (isOpening) await updateEarlierTurns(sql, inTurn);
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
