// Balances and holds. Every write here runs under MONEY_LOCK.
import type { RequestRecord } from '../core/record.ts';
import { type Sql, toPlaceholders } from './engine.ts';
import { findRequest, replaceRequest } from './requests.ts';
import type { Balance, Hold, HoldRecord } from './store.ts';

export async function readBalances(sql: Sql, accounts: string[]): Promise<Balance[]> {
  if (accounts.length === 0) return [];
  // Matched by position, because SQLite does not give back every name as it was given.
  return sql.all<Balance>(
    `WITH asked (place, account) AS (VALUES ${accounts.map((_, place) => `(${place}, ?)`).join(', ')})
     SELECT coalesce(spent, 0) AS spent, coalesce(held, 0) AS held, coalesce(raised, 0) AS raised
     FROM asked LEFT JOIN balances USING (account) ORDER BY place`,
    ...accounts.map(sql.name),
  );
}

export async function addToBalances(sql: Sql, accounts: string[], change: Partial<Balance>): Promise<void> {
  if (accounts.length === 0) return;
  const { spent = 0, held = 0, raised = 0 } = change;
  await sql.run(
    `INSERT INTO balances (account, spent, held, raised) VALUES ${toPlaceholders(accounts.length, '(?, ?, ?, ?)')}
     ON CONFLICT (account) DO UPDATE SET spent = balances.spent + excluded.spent,
       held = balances.held + excluded.held, raised = balances.raised + excluded.raised`,
    ...accounts.flatMap((account) => [sql.name(account), spent, held, raised]),
  );
}

export async function placeHold(sql: Sql, holder: string, claim: HoldRecord): Promise<void> {
  const { id, accounts, amount } = claim.hold;
  await sql.run('INSERT INTO holds (id, holder, claim) VALUES (?, ?, ?)', id, holder, JSON.stringify(claim));
  await addToBalances(sql, accounts, { held: amount });
}

async function removeHold(sql: Sql, { id }: Hold): Promise<boolean> {
  return (await sql.run('DELETE FROM holds WHERE id = ?', id)) > 0;
}

/** For a hold under which nothing was sent. */
export async function withdrawHold(sql: Sql, hold: Hold): Promise<void> {
  if (await removeHold(sql, hold)) await addToBalances(sql, hold.accounts, { held: -hold.amount });
}

/** Returns whether the hold was still open. */
export async function settleHold(sql: Sql, hold: Hold, record: RequestRecord): Promise<boolean> {
  const index = record.attempts.length - 1;
  const attempt = record.attempts[index];
  const cost = attempt?.cost ?? 0;
  const stored = await findRequest(sql, record.id);
  const storedAttempt = stored?.attempts[index];

  const wasOpen = await removeHold(sql, hold);
  // A hold that is gone was already settled, or charged because its process seemed dead. Correct that charge.
  const change = wasOpen ? { spent: cost, held: -hold.amount } : { spent: cost - (storedAttempt?.cost ?? 0) };
  await addToBalances(sql, hold.accounts, change);

  // A late settlement must not overwrite attempts that the request has made since.
  const overtaken = attempt && storedAttempt && (wasOpen || stored.attempts.length > record.attempts.length);
  await replaceRequest(sql, stored, overtaken ? { ...stored, attempts: stored.attempts.with(index, attempt) } : record);
  return wasOpen;
}

export async function listHolders(sql: Sql): Promise<string[]> {
  return (await sql.all<{ holder: string }>('SELECT DISTINCT holder FROM holds')).map((row) => row.holder);
}

export async function raiseSpentTo(sql: Sql, account: string, least: number): Promise<void> {
  const [{ spent = 0 } = {}] = await readBalances(sql, [account]);
  if (spent < least) await addToBalances(sql, [account], { spent: least - spent });
}
