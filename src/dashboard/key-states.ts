// Whether each client key can be used, and how much of its caps it has spent.
import type { BudgetStatus } from '../budget/budget.ts';
import { listKeyCaps } from '../budget/caps.ts';
import type { ClientKey } from '../core/client-key.ts';
import { isOverhead } from '../core/record.ts';
import type { Services } from '../gateway/services.ts';

/** Enough to see past the cache refreshes that can follow a key's last request. */
const LATEST_RECORDS = 10;

export interface KeyState {
  name: string;
  /** A cap stops a request before it is spent. So `stopped` says that the key's own cap stopped its last request. */
  state: 'active' | 'revoked' | 'spent' | 'stopped';
  budgets: BudgetStatus[];
}

async function wasStopped({ store, budget, clock }: Services, key: ClientKey): Promise<boolean> {
  const last = (await store.requests({ key: key.name, limit: LATEST_RECORDS })).find((record) => !isOverhead(record));
  if (!last?.stoppedBy) return false;
  return listKeyCaps(key, await budget.calendar(), last.at).some(
    ({ title, resetsAt = 0 }) => title === last.stoppedBy && resetsAt > clock.now(),
  );
}

export async function readKeyState(services: Services, key: ClientKey): Promise<KeyState> {
  const { name } = key;
  if (key.revokedAt !== undefined) return { name, state: 'revoked', budgets: [] };
  if (key.daily === undefined && key.monthly === undefined) return { name, state: 'active', budgets: [] };
  const budgets = await services.budget.listStatuses(key);
  if (budgets.some(({ spentUsd, limitUsd }) => spentUsd >= limitUsd)) return { name, state: 'spent', budgets };
  return { name, state: (await wasStopped(services, key)) ? 'stopped' : 'active', budgets };
}
