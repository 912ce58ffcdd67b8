// Warns that a cap is nearly spent: once for each cap, period and limit, from whichever process sees it first.
import { LRUCache } from 'lru-cache';
import { formatUsd, type Nanos, toUsd } from '../core/money.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { Store } from '../store/store.ts';
import type { CapBalance } from './admission.ts';
import type { Calendar } from './calendar.ts';

const WARNING_PERCENT = 80;

/** The body of the webhook. */
export interface BudgetWarning {
  event: 'budget.warning';
  text: string;
  scope: string;
  key?: string;
  conversation?: string;
  limitUsd: number;
  spentUsd: number;
  resetsAt: string | null;
}

export interface WarningListeners {
  /** Writes to the log. Without it this process gives no warnings, and leaves them to one that has a log. */
  warn?: (message: string, requestId?: string) => void;
  /** Sends the warning elsewhere, such as to a webhook. If it rejects, the error's message is logged. */
  announce?: (warning: BudgetWarning) => Promise<void>;
}

export function isNearlySpent(spent: Nanos, limit: Nanos): boolean {
  return limit > 0 && spent * 100 >= limit * WARNING_PERCENT;
}

/** What is left of a cap when it counts as nearly spent. */
export function getShareAfterWarning(limit: Nanos): Nanos {
  return Math.ceil((limit * (100 - WARNING_PERCENT)) / 100);
}

function toWarning({ cap, limit, spent }: CapBalance, calendar: Calendar): BudgetWarning {
  const [spentUsd, limitUsd] = [toUsd(spent), toUsd(limit)];
  const reset = cap.resetsAt === undefined ? '' : ` It resets at ${calendar.describe(cap.resetsAt)}.`;
  // The client chooses a conversation's id, so it stays out of the text, where a chat room would read it as markup.
  const title = cap.conversation === undefined ? cap.title : 'budget of one conversation';
  return {
    event: 'budget.warning',
    text: `tiergate: ${formatUsd(spentUsd)} of the ${formatUsd(limitUsd)} ${title} is spent.${reset}`,
    scope: cap.scope,
    key: cap.key,
    conversation: cap.conversation,
    limitUsd,
    spentUsd,
    resetsAt: cap.resetsAt === undefined ? null : new Date(cap.resetsAt).toISOString(),
  };
}

export function createWarnings(store: Store, { warn, announce }: WarningListeners) {
  /** The warnings that were already looked up, so that the store is not asked after every request. */
  const asked = new LRUCache<string, true>({ max: 10_000 });
  const pending = new Set<Promise<void>>();

  async function send(name: string, capBalance: CapBalance, calendar: Calendar): Promise<void> {
    // If the store fails, the next request asks again.
    if (!(await store.firstTime(name).catch(() => void asked.delete(name)))) return;
    const warning = toWarning(capBalance, calendar);
    warn?.(warning.conversation ? `${warning.text} Its id is ${JSON.stringify(warning.conversation)}.` : warning.text);
    await announce?.(warning).catch((error: unknown) => warn?.(getErrorMessage(error)));
  }

  return {
    /** Starts any warning that is due, without waiting for it. */
    consider(capBalances: CapBalance[], calendar: Calendar): void {
      for (const capBalance of capBalances) {
        if (!warn || !isNearlySpent(capBalance.spent, capBalance.limit)) continue;
        const name = `warned/${capBalance.limit}/${capBalance.cap.account}`;
        if (asked.has(name)) continue;
        asked.set(name, true);
        const sending = send(name, capBalance, calendar).finally(() => pending.delete(sending));
        pending.add(sending);
      }
    },
    flush: () => Promise.all(pending),
  };
}
