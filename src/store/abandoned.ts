// What is charged for a hold whose process has died. Every write here runs under MONEY_LOCK.
import type { Attempt } from '../core/record.ts';
import { settleHold } from './balances.ts';
import { createRowWriter, type Sql, type Transaction } from './engine.ts';
import type { Hold, HoldProgress, HoldRecord } from './store.ts';

const createClaimWriter = (table: string) =>
  createRowWriter(
    2,
    (list) => `UPDATE ${table} SET claim = updated.column2 FROM (VALUES ${list}) AS updated WHERE id = updated.column1`,
  );
const CLAIM_WRITERS = { holds: createClaimWriter('holds'), abandoned_holds: createClaimWriter('abandoned_holds') };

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
  table: keyof typeof CLAIM_WRITERS,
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
  await CLAIM_WRITERS[table](
    sql,
    claims.map((claim) => [claim.hold.id, JSON.stringify(claim)]),
  );
  return claims;
}

/** A hold that was already charged as abandoned has its charge corrected. One that was settled is left alone. */
export async function writeProgress(sql: Transaction, progress: HoldProgress[]): Promise<void> {
  if ((await updateHoldRecords(sql, 'holds', progress)).length === progress.length) return;
  for (const { hold, ifAbandoned } of await updateHoldRecords(sql, 'abandoned_holds', progress)) {
    await settleHold(sql, hold, ifAbandoned);
  }
}

/**
 * The records are kept so that the charge can be corrected: the process may only be disconnected, or may have saved a
 * later cost on its own machine.
 */
export async function chargeAbandoned(sql: Transaction, holder: string): Promise<void> {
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
