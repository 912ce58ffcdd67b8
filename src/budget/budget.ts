import { randomUUID } from 'node:crypto';
import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import { TIERS, type Tier } from '../core/model.ts';
import { type Nanos, toUsd } from '../core/money.ts';
import type { Attempt, RequestRecord } from '../core/record.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import type { Hold, Store } from '../store/store.ts';
import { admit, admitOptional, type CapBalance, describeStop, toCapBalances } from './admission.ts';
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
  /** The amount to charge if this process dies before the call reports any progress. */
  estimate: CostEstimate;
  /** The most that the call's cost can grow in a second. */
  costPerSecond: Nanos;
  signal: AbortSignal;
  /** Called when the request has to wait for other holds to be settled. */
  queued?(): void;
  /** Set for a call that can be left out: how much of each cap it must leave free. It is stopped rather than waits. */
  keepFree?(cap: Cap): Nanos;
}

type StoppedReservation = { kind: 'stopped'; message: string; cap: Cap };
export type Reservation = { kind: 'held'; hold: Hold; maxOutput: number; maxUses?: number } | StoppedReservation;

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
   * Places a hold for an attempt's worst-case cost on every cap, and waits while other holds leave too little. If it
   * rejects, with the signal's reason or a StoreError, nothing is held.
   */
  reserve(request: ReserveRequest): Promise<Reservation>;
  /** Registers a function that estimates a call's cost so far. That estimate is charged if this process dies. */
  track(hold: Hold, estimate: () => CostEstimate): void;
  /** Call this when the estimate may have changed a lot. If it has, it is saved before the next periodic write. */
  reestimate(hold: Hold): void;
  /** Replaces a hold with the cost of the record's last attempt. Never rejects: a failed write is retried. */
  settle(hold: Hold, record: RequestRecord): Promise<void>;
  /** For a call that an agent makes itself, and that has no hold: the cap that is spent already, if one is. */
  findSpentCap(
    record: Pick<RequestRecord, 'conversation' | 'key'>,
    tier: Tier | null,
  ): Promise<StoppedReservation | undefined>;
  /** Charges the record's last attempt, which had no hold, and saves the record. It may take a cap past its limit. */
  charge(record: RequestRecord): Promise<void>;
  raiseToday(amount: Nanos): Promise<void>;
  /** Replaces the caps, also for requests that are already waiting. */
  setCaps(budgets: Config['budgets']): void;
  /** The store's calendar, by which the caps reset. */
  calendar(): Promise<Calendar>;
  /** The status of each cap that is set, except the per-conversation cap. With a key, only that key's caps. */
  listStatuses(key?: ClientKey): Promise<BudgetStatus[]>;
  /** As `listStatuses`, but including the caps of this request's key and conversation. */
  listRequestStatuses(record: RequestRecord): Promise<BudgetStatus[]>;
  /** The spend of this process alone. */
  metered(): MeteredSpend;
  /** Tells the meter that an answer ended at an output limit which a cap had lowered. */
  noteCutShort(message: string): void;
  /**
   * Rejects waiting requests, retries failed settlements once more and sends pending warnings. Close the store after.
   */
  close(): Promise<void>;
}

/** `warn` is also called when the first write of a settlement fails. */
interface BudgetOptions extends WarningListeners {
  store: Store;
  budgets: Config['budgets'];
  now?: () => number;
}

function toAccounts(caps: Cap[]): string[] {
  return caps.map((cap) => cap.account);
}

/** Only the balances of these need to be read. The others are only added to. */
function listSetCaps(caps: Cap[]): Cap[] {
  return caps.filter(({ limit }) => limit !== undefined);
}

function toConversationRef({ conversation, key }: Pick<RequestRecord, 'conversation' | 'key'>) {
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
  const { store, now = Date.now, warn } = options;
  let { budgets } = options;
  const queue = createHoldQueue<Reservation>(store);
  const meter = createMeter();
  const warnings = createWarnings(store, options);
  const progress = createProgressWriter(store);
  const capsByHold = new WeakMap<Hold, { caps: Cap[]; calendar: Calendar }>();
  const unwritten = new Map<Hold, RequestRecord>();
  let retry: NodeJS.Timeout | undefined;
  let closed = false;
  let cached: { calendar: Calendar; today: CalendarPeriod } | undefined;
  let loading: Promise<Calendar> | undefined;

  /** A change of time zone never affects the current day, so the calendar is read from the store once a day. */
  function getCachedCalendar(at: number): Calendar | undefined {
    return cached && at >= cached.today.start && at < cached.today.end ? cached.calendar : undefined;
  }

  function loadCalendar(): Promise<Calendar> {
    const [at, asked] = [now(), budgets];
    loading ??= joinCalendar(store, asked, at)
      .then((calendar) => {
        if (asked === budgets) cached = { calendar, today: calendar.day(at) };
        return calendar;
      })
      .finally(() => {
        loading = undefined;
      });
    return loading;
  }

  function listRequestCaps(
    {
      tier,
      key,
      record,
    }: Pick<ReserveRequest, 'tier' | 'key'> & { record: Pick<RequestRecord, 'conversation' | 'key'> },
    calendar: Calendar,
  ): Cap[] {
    return listCaps(budgets, calendar, {
      at: now(),
      tiers: tier ? [tier] : [],
      key,
      conversation: toConversationRef(record),
    });
  }

  async function tryToHold(request: ReserveRequest, since: number, slot: QueueSlot): Promise<Reservation | undefined> {
    const calendar = getCachedCalendar(now()) ?? (await loadCalendar());
    const allCaps = listRequestCaps(request, calendar);
    const caps = listSetCaps(allCaps);
    const hasWaitedLong = performance.now() - since >= LONG_WAIT_MS;
    const output = hasWaitedLong ? Math.min(request.maxOutput, MAX_OUTPUT_AFTER_LONG_WAIT) : request.maxOutput;
    let capBalances: CapBalance[] = [];
    let result: Reservation | undefined;
    await store.hold(toAccounts(caps), (balances) => {
      result = undefined;
      capBalances = toCapBalances(caps, balances);
      const admission = request.keepFree
        ? admitOptional(request, output, capBalances, request.keepFree)
        : admit(request, output, capBalances);
      if (admission.kind === 'wait') {
        slot.waitFor(admission.accounts);
      } else if (admission.kind === 'stop') {
        const message = describeStop(admission.capBalance, admission.needed, calendar, request.key?.name);
        result = { kind: 'stopped', message, cap: admission.capBalance.cap };
      } else if (slot.commit()) {
        const hold = { id: randomUUID(), accounts: toAccounts(allCaps), amount: admission.amount };
        capsByHold.set(hold, { caps, calendar });
        result = { kind: 'held', hold, maxOutput: admission.maxOutput, maxUses: admission.maxUses };
        return { hold, ifAbandoned: toAbandonedRecord(request), costPerSecond: request.costPerSecond };
      }
      return undefined;
    });
    // Warnings are checked here too, because spend also grows when a dead process's holds are charged.
    warnings.consider(capBalances, calendar);
    if (result?.kind === 'held') progress.start(result.hold, request.estimate);
    if (result?.kind === 'stopped' && !request.keepFree) meter.stop(result.message);
    return result;
  }

  async function write(hold: Hold, record: RequestRecord): Promise<void> {
    try {
      const held = capsByHold.get(hold);
      const balances = await store.settle(hold, record, toAccounts(held?.caps ?? []));
      if (held) warnings.consider(toCapBalances(held.caps, balances), held.calendar);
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

  async function readStatuses(caps: Cap[]): Promise<BudgetStatus[]> {
    return toCapBalances(caps, await store.balances(toAccounts(caps))).map(({ cap, limit, spent, held }) => ({
      scope: cap.scope,
      limitUsd: toUsd(limit),
      spentUsd: toUsd(spent),
      heldUsd: toUsd(held),
      resetsAt: cap.resetsAt === undefined ? '' : new Date(cap.resetsAt).toISOString(),
    }));
  }

  return {
    reserve(request) {
      const since = performance.now();
      return queue.join({
        signal: request.signal,
        queued: request.queued,
        accounts: () => (cached ? toAccounts(listRequestCaps(request, cached.calendar)) : []),
        attempt: (slot) => tryToHold(request, since, slot),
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
    async findSpentCap(record, tier) {
      const calendar = getCachedCalendar(now()) ?? (await loadCalendar());
      const caps = listRequestCaps({ record, tier }, calendar);
      const full = toCapBalances(caps, await store.balances(toAccounts(caps))).find(
        ({ spent, limit }) => spent >= limit,
      );
      return full && { kind: 'stopped', message: describeStop(full, 0, calendar), cap: full.cap };
    },
    async charge(record) {
      const calendar = getCachedCalendar(now()) ?? (await loadCalendar());
      const caps = listRequestCaps({ record, tier: record.attempts.at(-1)?.tier ?? null }, calendar);
      const hold = { id: randomUUID(), accounts: toAccounts(caps), amount: 0 };
      capsByHold.set(hold, { caps: listSetCaps(caps), calendar });
      await store.hold([], () => ({ hold, ifAbandoned: record, ended: true }));
      await write(hold, record);
    },
    metered: meter.read,
    noteCutShort: meter.stop,
    async raiseToday(amount) {
      if (!Number.isSafeInteger(amount) || amount <= 0) {
        throw new UsageError(
          'The amount to add must be above $0 and at most $9,000,000, as in `tiergate budget add 10`.',
        );
      }
      await store.raise(getDailyCap(budgets, await loadCalendar(), now()).account, amount);
      queue.wake();
    },
    setCaps(edited) {
      budgets = edited;
      cached = undefined;
      queue.wake();
    },
    calendar: () => readCalendar(store, budgets),
    async listStatuses(key) {
      const calendar = await readCalendar(store, budgets);
      return readStatuses(
        key ? listKeyCaps(key, calendar, now()) : listCaps(budgets, calendar, { at: now(), tiers: TIERS }),
      );
    },
    async listRequestStatuses(record) {
      const calendar = await readCalendar(store, budgets);
      const key = record.key === undefined ? undefined : (await store.keys()).find(({ name }) => name === record.key);
      return readStatuses(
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
