import { randomUUID } from 'node:crypto';
import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import { TIERS, type Tier } from '../core/model.ts';
import { type Nanos, toUsd } from '../core/money.ts';
import type { Attempt, RequestRecord } from '../core/record.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import type { Hold, Store } from '../store/store.ts';
import { admit, type CapBalance, describeStop, toCapBalances } from './admission.ts';
import type { Calendar, CalendarPeriod } from './calendar.ts';
import { type Cap, getDailyCap, listCaps, listKeyCaps } from './caps.ts';
import { createMeter, type MeteredSpend } from './meter.ts';
import type { PlannedCall } from './price.ts';
import { type CostEstimate, createProgressWriter } from './progress.ts';
import { createHoldQueue, type QueueSlot } from './queue.ts';
import { joinCalendar, readCalendar } from './store-calendar.ts';
import { createWarnings, type WarningListeners } from './warnings.ts';

export type { Hold };

const SETTLE_RETRY_MS = 500;
/** A request that has waited this long asks for less output, so that a queue of large holds moves several at a time. */
const LONG_WAIT_MS = 60_000;
const MAX_OUTPUT_AFTER_LONG_WAIT = 32_000;

export interface ReserveRequest extends PlannedCall {
  /** The request, with its attempts so far. */
  record: RequestRecord;
  tier: Tier | null;
  key?: ClientKey;
  maxOutput: number;
  /** What to charge if this process dies before it knows more. */
  estimate: CostEstimate;
  /** What the call can add to its cost in a second. */
  costPerSecond: Nanos;
  signal: AbortSignal;
  /** Told when other holds make it wait. */
  queued?(): void;
}

export type Reservation =
  { kind: 'held'; hold: Hold; maxOutput: number; maxUses?: number } | { kind: 'stopped'; message: string; cap: Cap };

/** A row of `budgets` in the cost report. */
export interface BudgetStatus {
  /** `daily`, `monthly`, `run`, `key:daily`, `key:monthly`, or `tier:` and a tier. */
  scope: string;
  limitUsd: number;
  spentUsd: number;
  heldUsd: number;
  resetsAt: string;
}

export interface Budget {
  /**
   * Holds an attempt's worst case against every cap, waiting for as long as other holds are in the way.
   * Rejects with the signal's reason, or with a StoreError, and then nothing is held.
   */
  reserve(ask: ReserveRequest): Promise<Reservation>;
  /** Says how to estimate what a hold's call has cost so far, which is charged if this process dies. */
  track(hold: Hold, estimate: () => CostEstimate): void;
  /** Call it when that estimate may have changed by much. It is then written ahead of its time, if it has. */
  reestimate(hold: Hold): void;
  /** Swaps a hold for the cost of the record's last attempt. Never rejects: a failed write is retried until it lands. */
  settle(hold: Hold, record: RequestRecord): Promise<void>;
  raiseToday(amount: Nanos): Promise<void>;
  /** Replaces the caps, for the requests that are waiting too. */
  setCaps(budgets: Config['budgets']): void;
  /** The store's calendar, by which the caps reset. */
  calendar(): Promise<Calendar>;
  /** The caps that are set, except the one that each conversation has to itself. With a key, just that key's. */
  standing(key?: ClientKey): Promise<BudgetStatus[]>;
  /** The caps that are set, with those of a request's key and conversation. */
  standingAfter(record: RequestRecord): Promise<BudgetStatus[]>;
  /** What has been settled through this budget, whatever other processes have spent. */
  metered(): MeteredSpend;
  /** Turns away whoever waits, tries unwritten settlements a last time and sends its warnings. Close the store after. */
  close(): Promise<void>;
}

/** `warn` is also told when a settlement cannot be written at the first try. */
interface BudgetOptions extends WarningListeners {
  store: Store;
  budgets: Config['budgets'];
  now?: () => number;
  patienceMs?: number;
}

function toAccounts(caps: Cap[]): string[] {
  return caps.map((cap) => cap.account);
}

function toConversationRef({ conversation, key }: RequestRecord) {
  return { id: conversation, key };
}

function toAbandonedRecord({ record, tier, model, estimate }: ReserveRequest): RequestRecord {
  const attempt: Attempt = {
    tier,
    model: model.id,
    outcome: 'failed',
    cost: estimate.cost,
    estimated: true,
    usage: estimate.usage,
    notes: [],
    error: 'tiergate ended before it could record this attempt, so it was charged for what had been seen',
    ms: 0,
  };
  return { ...record, outcome: 'failed', attempts: [...record.attempts, attempt] };
}

export function createBudget(options: BudgetOptions): Budget {
  const { store, now = Date.now, patienceMs = LONG_WAIT_MS, warn } = options;
  let { budgets } = options;
  const queue = createHoldQueue<Reservation>(store);
  const meter = createMeter();
  const warnings = createWarnings(store, options);
  const progress = createProgressWriter(store);
  const heldUnder = new WeakMap<Hold, { caps: Cap[]; calendar: Calendar }>();
  const unwritten = new Map<Hold, RequestRecord>();
  let retry: NodeJS.Timeout | undefined;
  let closed = false;
  let joined: { calendar: Calendar; today: CalendarPeriod } | undefined;
  let joining: Promise<Calendar> | undefined;

  /** No change of the calendar touches the current day, so the store is asked once a day. */
  function knownCalendar(at: number): Calendar | undefined {
    return joined && at >= joined.today.start && at < joined.today.end ? joined.calendar : undefined;
  }

  function join(): Promise<Calendar> {
    const [at, asked] = [now(), budgets];
    joining ??= joinCalendar(store, asked, at)
      .then((calendar) => {
        if (asked === budgets) joined = { calendar, today: calendar.day(at) };
        return calendar;
      })
      .finally(() => {
        joining = undefined;
      });
    return joining;
  }

  function capsFor({ tier, key, record }: ReserveRequest, calendar: Calendar): Cap[] {
    return listCaps(budgets, calendar, {
      at: now(),
      tiers: tier ? [tier] : [],
      key,
      conversation: toConversationRef(record),
    });
  }

  async function tryToHold(ask: ReserveRequest, since: number, turn: QueueSlot): Promise<Reservation | undefined> {
    const calendar = knownCalendar(now()) ?? (await join());
    const caps = capsFor(ask, calendar);
    const accounts = toAccounts(caps);
    const impatient = performance.now() - since >= patienceMs;
    const output = impatient ? Math.min(ask.maxOutput, MAX_OUTPUT_AFTER_LONG_WAIT) : ask.maxOutput;
    let positions: CapBalance[] = [];
    let result: Reservation | undefined;
    await store.hold(accounts, (balances) => {
      result = undefined;
      positions = toCapBalances(caps, balances);
      const admission = admit(ask, output, positions);
      if (admission.kind === 'wait') {
        turn.crowded(admission.accounts);
      } else if (admission.kind === 'stop') {
        const message = describeStop(admission.position, admission.needed, calendar, ask.key?.name);
        result = { kind: 'stopped', message, cap: admission.position.cap };
      } else if (turn.commit()) {
        const hold = { id: randomUUID(), accounts, amount: admission.amount };
        heldUnder.set(hold, { caps, calendar });
        result = { kind: 'held', hold, maxOutput: admission.maxOutput, maxUses: admission.maxUses };
        return { hold, ifAbandoned: toAbandonedRecord(ask), costPerSecond: ask.costPerSecond };
      }
      return undefined;
    });
    // Spend can grow with no settlement here, when the holds of a dead process are charged.
    warnings.consider(positions, calendar);
    if (result?.kind === 'held') progress.start(result.hold, ask.estimate);
    if (result?.kind === 'stopped') meter.stop(result.message);
    return result;
  }

  async function write(hold: Hold, record: RequestRecord): Promise<void> {
    try {
      const balances = await store.settle(hold, record);
      const under = heldUnder.get(hold);
      if (under) warnings.consider(toCapBalances(under.caps, balances), under.calendar);
      progress.settled(hold);
      unwritten.delete(hold);
      queue.wake();
    } catch (error) {
      if (!unwritten.has(hold)) {
        progress.settlementFailed(hold);
        warn?.(`The cost of request ${record.id} is not on record yet. ${getErrorMessage(error)}`, record.id);
      }
      unwritten.set(hold, record);
      if (!closed) retry ??= setTimeout(writeUnwritten, SETTLE_RETRY_MS).unref();
    }
  }

  async function writeUnwritten(): Promise<void> {
    clearTimeout(retry);
    retry = undefined;
    await Promise.all([...unwritten].map(([hold, record]) => write(hold, record)));
  }

  async function standingOf(caps: Cap[]): Promise<BudgetStatus[]> {
    return toCapBalances(caps, await store.balances(toAccounts(caps))).map(({ cap, limit, spent, held }) => ({
      scope: cap.scope,
      limitUsd: toUsd(limit),
      spentUsd: toUsd(spent),
      heldUsd: toUsd(held),
      resetsAt: cap.resetsAt === undefined ? '' : new Date(cap.resetsAt).toISOString(),
    }));
  }

  return {
    reserve(ask) {
      const since = performance.now();
      return queue.join({
        signal: ask.signal,
        queued: ask.queued,
        accounts: () => (joined ? toAccounts(capsFor(ask, joined.calendar)) : []),
        attempt: (turn) => tryToHold(ask, since, turn),
      });
    },
    track: progress.track,
    reestimate: progress.reestimate,
    settle(hold, record) {
      meter.count(record);
      progress.end(hold, record.attempts.at(-1));
      // Copied, because the caller may add the next attempt before this one is written.
      return write(hold, { ...record, attempts: [...record.attempts] });
    },
    metered: meter.read,
    async raiseToday(amount) {
      if (!Number.isSafeInteger(amount) || amount <= 0) {
        throw new UsageError(
          'The amount to add must be above $0 and at most $9,000,000, as in `tiergate budget add 10`.',
        );
      }
      await store.raise(getDailyCap(budgets, await join(), now()).account, amount);
      queue.wake();
    },
    setCaps(edited) {
      budgets = edited;
      joined = undefined;
      queue.wake();
    },
    calendar: () => readCalendar(store, budgets),
    async standing(key) {
      const calendar = await readCalendar(store, budgets);
      return standingOf(
        key ? listKeyCaps(key, calendar, now()) : listCaps(budgets, calendar, { at: now(), tiers: TIERS }),
      );
    },
    async standingAfter(record) {
      const calendar = await readCalendar(store, budgets);
      const key = record.key === undefined ? undefined : (await store.keys()).find(({ name }) => name === record.key);
      return standingOf(
        listCaps(budgets, calendar, { at: now(), tiers: TIERS, key, conversation: toConversationRef(record) }),
      );
    },
    async close() {
      closed = true;
      queue.close();
      await writeUnwritten();
      progress.close();
      await warnings.flush();
    },
  };
}
