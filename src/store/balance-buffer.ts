// The balances as one transaction sees them. Every request counts in the same few accounts, so however many holds a
// transaction places and settles, it reads each account at most once and writes it once.
import { createRowWriter, type Sql } from './engine.ts';
import type { Balance } from './store.ts';

const NOTHING: Balance = { spent: 0, held: 0, raised: 0 };

const addToRows = createRowWriter(
  4,
  (list) => `INSERT INTO balances (account, spent, held, raised) VALUES ${list}
    ON CONFLICT (account) DO UPDATE SET spent = balances.spent + excluded.spent,
      held = balances.held + excluded.held, raised = balances.raised + excluded.raised`,
);

function sumBalances(balance: Balance, { spent = 0, held = 0, raised = 0 }: Partial<Balance> = NOTHING): Balance {
  return { spent: balance.spent + spent, held: balance.held + held, raised: balance.raised + raised };
}

/** As they are stored. A transaction that writes must ask its buffer instead. */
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

/** Pass it to `buffer` of a transaction under MONEY_LOCK. */
export function createBalanceBuffer(sql: Sql) {
  const stored = new Map<string, Balance | undefined>();
  const changes = new Map<string, Balance>();
  return {
    async read(accounts: string[]): Promise<Balance[]> {
      const unread = accounts.filter((account) => !stored.has(account));
      if (unread.length > 0) {
        const found = await readBalances(sql, unread);
        for (const [index, account] of unread.entries()) stored.set(account, found[index]);
      }
      return accounts.map((account) => sumBalances(stored.get(account) ?? NOTHING, changes.get(account)));
    },
    add(accounts: string[], change: Partial<Balance>): void {
      for (const account of accounts) changes.set(account, sumBalances(changes.get(account) ?? NOTHING, change));
    },
    flush: () =>
      addToRows(
        sql,
        [...changes].map(([account, { spent, held, raised }]) => [sql.name(account), spent, held, raised]),
      ),
  };
}
