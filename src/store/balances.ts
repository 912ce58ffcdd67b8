// Balances and holds. Every write here runs under MONEY_LOCK.
import type { RequestRecord } from '../core/record.ts';
import { createBalanceBuffer } from './balance-buffer.ts';
import type { Sql, Transaction } from './engine.ts';
import { addRequestIfNew, replaceRequest } from './requests.ts';
import type { Balance, Hold, HoldRecord } from './store.ts';

export function addToBalances(sql: Transaction, accounts: string[], change: Partial<Balance>): void {
  sql.buffer(createBalanceBuffer).add(accounts, change);
}

/** With the changes that this transaction has made so far. */
export function readCurrentBalances(sql: Transaction, accounts: string[]): Promise<Balance[]> {
  return sql.buffer(createBalanceBuffer).read(accounts);
}

export async function placeHold(sql: Transaction, holder: string, claim: HoldRecord): Promise<void> {
  const { id, accounts, amount } = claim.hold;
  await sql.run('INSERT INTO holds (id, holder, claim) VALUES (?, ?, ?)', id, holder, JSON.stringify(claim));
  addToBalances(sql, accounts, { held: amount });
}

async function removeHold(sql: Sql, { id }: Hold): Promise<boolean> {
  return (await sql.run('DELETE FROM holds WHERE id = ?', id)) > 0;
}

/** For a hold under which nothing was sent. */
export async function withdrawHold(sql: Transaction, hold: Hold): Promise<void> {
  if (await removeHold(sql, hold)) addToBalances(sql, hold.accounts, { held: -hold.amount });
}

/** Returns whether the hold was still open. */
export async function settleHold(sql: Transaction, hold: Hold, record: RequestRecord): Promise<boolean> {
  const index = record.attempts.length - 1;
  const attempt = record.attempts[index];
  const cost = attempt?.cost ?? 0;
  const stored = await addRequestIfNew(sql, record);
  const storedAttempt = stored?.attempts[index];

  const wasOpen = await removeHold(sql, hold);
  // A hold that is gone was already settled, or charged because its process seemed dead. Correct that charge.
  const change = wasOpen ? { spent: cost, held: -hold.amount } : { spent: cost - (storedAttempt?.cost ?? 0) };
  addToBalances(sql, hold.accounts, change);
  if (!stored) return wasOpen;

  // A late settlement must not overwrite attempts that the request has made since.
  const overtaken = attempt && storedAttempt && (wasOpen || stored.attempts.length > record.attempts.length);
  await replaceRequest(sql, stored, overtaken ? { ...stored, attempts: stored.attempts.with(index, attempt) } : record);
  return wasOpen;
}

export async function listHolders(sql: Sql): Promise<string[]> {
  return (await sql.all<{ holder: string }>('SELECT DISTINCT holder FROM holds')).map((row) => row.holder);
}

export async function raiseSpentTo(sql: Transaction, account: string, least: number): Promise<void> {
  const [{ spent = 0 } = {}] = await readCurrentBalances(sql, [account]);
  if (spent < least) addToBalances(sql, [account], { spent: least - spent });
}
