// Every process counts money by the calendar that the store keeps, whatever its own time zone.
import { isDeepStrictEqual } from 'node:util';
import { isTier } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import type { Store, StoredCalendar } from '../store/store.ts';
import { type Calendar, createCalendar } from './calendar.ts';
import { type BudgetConfig, listCaps } from './caps.ts';

function toCalendar({ zone, earlier }: StoredCalendar): Calendar {
  return createCalendar(zone, earlier);
}

/** Only `budgets.timezone` changes the zone, and only from the end of today, so today's budget stays what it is. */
function applySetting(stored: StoredCalendar, budgets: BudgetConfig, now: number): StoredCalendar {
  if (!budgets.timezoneIsSet) return stored;
  const { earlier } = stored;
  const isPending = earlier !== undefined && now < earlier.until;
  const zone = isPending ? earlier.zone : stored.zone;
  if (budgets.timezone === zone) return isPending ? { zone } : stored;
  const today = toCalendar(stored).day(now);
  // The first day after a change starts in one zone and ends in another. A further change waits for its end.
  if (today.start === earlier?.until) return stored;
  return { zone: budgets.timezone, earlier: { zone, until: today.end } };
}

/**
 * The actual spend of today's and this month's accounts. A store written before the calendar was stored may have
 * counted that spend under another time zone's date.
 */
async function sumSpendByAccount(store: Store, budgets: BudgetConfig, now: number): Promise<Map<string, Nanos>> {
  const calendar = createCalendar(budgets.timezone);
  const keys = await store.keys();
  const totals = new Map<string, Nanos>();
  for (const period of [calendar.day(now), calendar.month(now)]) {
    for (const { key, tier, cost } of (await store.spend({ since: period.start, until: period.end })).byKind) {
      const spender = { at: now, tiers: isTier(tier) ? [tier] : [], key: keys.find(({ name }) => name === key) };
      for (const { account } of listCaps({ ...budgets, loop: undefined, run: undefined }, calendar, spender)) {
        if (account.endsWith(`/${period.name}`)) totals.set(account, (totals.get(account) ?? 0) + cost);
      }
    }
  }
  return totals;
}

/** Reads the calendar without writing. A store has none until the first spend, and then the settings give the zone. */
export async function readCalendar(store: Store, budgets: BudgetConfig): Promise<Calendar> {
  return toCalendar((await store.calendar()) ?? { zone: budgets.timezone });
}

/** Call this before counting money. It saves the store's first calendar, or a changed time zone. */
export async function joinCalendar(store: Store, budgets: BudgetConfig, now: number): Promise<Calendar> {
  const change = (stored?: StoredCalendar) =>
    stored ? applySetting(stored, budgets, now) : { zone: budgets.timezone };
  const stored = await store.calendar();
  if (stored && isDeepStrictEqual(change(stored), stored)) return toCalendar(stored);
  const spent = stored ? undefined : await sumSpendByAccount(store, budgets, now);
  return toCalendar(await store.changeCalendar(change, spent));
}
