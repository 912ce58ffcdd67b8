// What is charged for a hold whose process has died. Every write here runs under MONEY_LOCK.
import type { Attempt } from '../core/record.ts';
import { settleHold } from './balances.ts';
import { type Sql, toPlaceholders } from './engine.ts';
import type { Hold, HoldProgress, HoldRecord } from './store.ts';

const HOLDS_PER_UPDATE = 50;

/** A hold's record is stored as JSON, in the column `claim`. */
async function selectHoldRecords(sql: Sql, from: string, ...values: string[]): Promise<HoldRecord[]> {
  return (await sql.all<{ claim: string }>(`SELECT claim FROM ${from}`, ...values)).map((row) => JSON.parse(row.claim));
}

export function listOpenHolds(sql: Sql): Promise<HoldRecord[]> {
  return selectHoldRecords(sql, 'holds');
}

/** Progress can arrive out of order, so progress that is older than the record is ignored. */
function applyProgress(claim: HoldRecord, { holdId: _, outcome, ...figures }: HoldProgress): HoldRecord {
  const { attempts } = claim.ifAbandoned;
  const last = attempts.at(-1);
  if (!last || claim.ended || (!outcome && figures.ms < last.ms)) return claim;
  const attempt: Attempt = { ...last, ...figures, outcome: outcome ?? last.outcome };
  if (attempt.outcome !== 'failed') attempt.error = undefined;
  const ifAbandoned = { ...claim.ifAbandoned, outcome: attempt.outcome, attempts: attempts.with(-1, attempt) };
  return { ...claim, ifAbandoned, ended: outcome !== undefined };
}

async function updateHoldRecords(
  sql: Sql,
  table: 'holds' | 'abandoned_holds',
  progress: HoldProgress[],
): Promise<HoldRecord[]> {
  const ids = JSON.stringify(progress.map(({ holdId }) => holdId));
  const found = await selectHoldRecords(sql, `${table} WHERE id ${sql.inList}`, ids);
  const byId = new Map(found.map((claim) => [claim.hold.id, claim]));
  for (const each of progress) {
    const claim = byId.get(each.holdId);
    if (claim) byId.set(each.holdId, applyProgress(claim, each));
  }
  const claims = [...byId.values()];
  for (let start = 0; start < claims.length; start += HOLDS_PER_UPDATE) {
    const batch = claims.slice(start, start + HOLDS_PER_UPDATE);
    await sql.run(
      `UPDATE ${table} SET claim = updated.column2 FROM (VALUES ${toPlaceholders(batch.length, '(?, ?)')}) AS updated
       WHERE id = updated.column1`,
      ...batch.flatMap((claim) => [claim.hold.id, JSON.stringify(claim)]),
    );
  }
  return claims;
}

/** A hold that was already charged as abandoned has its charge corrected. One that was settled is left alone. */
export async function writeProgress(sql: Sql, progress: HoldProgress[]): Promise<void> {
  if ((await updateHoldRecords(sql, 'holds', progress)).length === progress.length) return;
  for (const { hold, ifAbandoned } of await updateHoldRecords(sql, 'abandoned_holds', progress)) {
    await settleHold(sql, hold, ifAbandoned);
  }
}

/**
 * The records are kept so that the charge can be corrected: the process may only be disconnected, or may have saved a
 * later cost on its own machine.
 */
export async function chargeAbandoned(sql: Sql, holder: string): Promise<void> {
  for (const claim of await selectHoldRecords(sql, 'holds WHERE holder = ?', holder)) {
    const { hold, ifAbandoned } = claim;
    await settleHold(sql, hold, ifAbandoned);
    await sql.run(
      'INSERT INTO abandoned_holds (id, at, claim) VALUES (?, ?, ?)',
      hold.id,
      Math.floor(ifAbandoned.at),
      JSON.stringify(claim),
    );
  }
}

/** Call it when a hold that was charged as abandoned has been settled after all. */
export async function forgetAbandoned(sql: Sql, { id }: Hold): Promise<void> {
  await sql.run('DELETE FROM abandoned_holds WHERE id = ?', id);
}

export function pruneAbandoned(sql: Sql, before: number): Promise<number> {
  return sql.run('DELETE FROM abandoned_holds WHERE at < ?', before);
}
