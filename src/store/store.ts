import type { Keyv } from 'keyv';
import type { ClientKey } from '../core/client-key.ts';
import type { Nanos } from '../core/money.ts';
import type { Attempt, RequestOutcome, RequestRecord, Usage } from '../core/record.ts';
import type { WorkEvent, WorkState } from '../core/work.ts';

/** The running totals of an account. An account is any name under which money is counted, such as one cap's day. */
export interface Balance {
  spent: Nanos;
  held: Nanos;
  /** What has been added to the account's limit. */
  raised: Nanos;
}

/** Money set aside, in each of some accounts, for one attempt. */
export interface Hold {
  id: string;
  accounts: string[];
  amount: Nanos;
}

export interface HoldRecord {
  hold: Hold;
  /** What goes on record if the holder dies. Its last attempt stands for the hold. */
  ifAbandoned: RequestRecord;
  /** What the call can add to its cost in a second. Holds of version 0.1.0 lack it, and stand at their worst case. */
  costPerSecond?: Nanos;
  /** The call is over, so the last attempt has its final cost. */
  ended?: boolean;
}

/** What the call under a hold has come to, `ms` after its start. */
export interface HoldProgress extends Pick<Attempt, 'cost' | 'estimated' | 'usage' | 'ms'> {
  holdId: string;
  /** Set once the call is over. */
  outcome?: RequestOutcome;
}

/** The time zone in which the store's days and months start. */
export interface StoredCalendar {
  zone: string;
  /** The zone that applies before the instant `until`, which is one of its midnights. */
  earlier?: { zone: string; until: number };
}

/** What is added up over attempts. */
export interface SpendSums extends Usage {
  cost: Nanos;
  estimatedCost: Nanos;
  /** What the attempts that were refused cost, and how many they were. */
  refusedCost: Nanos;
  refusals: number;
  /** Counts a request once, however many attempts it took. */
  requests: number;
  /** Count a request once for each tier, and for each model, that it tried. */
  tierRequests: number;
  modelRequests: number;
}

/** The spend of requests that are alike. The empty string stands for none. */
export interface Tally extends SpendSums {
  key: string;
  tier: string;
  model: string;
  skill: string;
  workspace: string;
}

/** The same spend, cut in two ways. Rows may repeat a kind or a time, and then add up. */
export interface Spend {
  byKind: Tally[];
  /** No row spans more than a quarter of an hour, so none crosses an hour in any time zone. */
  byTime: (SpendSums & { at: number })[];
}

/** `until` is exclusive. With a `key`, only that client key's requests count. */
export interface SpendFilter {
  since: number;
  until: number;
  key?: string;
}

/** What one tier cost in the quarter of an hour that starts `at`. The empty string stands for no tier. */
export interface TierSpend {
  at: number;
  tier: string;
  cost: Nanos;
}

export interface RequestFilter {
  limit: number;
  conversation?: string;
  key?: string;
}

/** Workspaces whose names start with `prefix`, and not with `except`. */
export interface WorkFilter {
  limit: number;
  prefix?: string;
  except?: string;
}

export type WorkReducer = (state: WorkState | undefined, events: WorkEvent[]) => WorkState;

export interface JournalEntry<T> {
  id: string;
  at: number;
  /** What it is about, and the run that it is part of. Entries are found by these. */
  topic: string;
  run: string;
  /** Its writer is still at work on it. If that process dies or closes the store, it stays as it is, but not open. */
  open: boolean;
  /** It is never pruned. */
  lasting?: boolean;
  /** Plain JSON. */
  value: T;
}

/** An entry must match all that is given. */
export interface JournalFilter {
  topic?: string;
  run?: string;
  limit?: number;
}

/** One log of one workspace. Entries that are not lasting are kept for as long as request records are. */
export interface Journal<T> {
  /** Newest first. */
  entries(filter: JournalFilter): Promise<JournalEntry<T>[]>;
  /** Adds an entry, or replaces the one with its id, which keeps its place in the order. */
  save(entry: JournalEntry<T>): Promise<void>;
  /**
   * Shows `decide` the entries under each filter and adds the one that it returns. Nobody writes in between.
   * After a passing fault `decide` is asked again, and only its last answer counts.
   */
  admit(filters: JournalFilter[], decide: (found: JournalEntry<T>[][]) => JournalEntry<T>): Promise<JournalEntry<T>>;
}

/** Everything that outlives a process. Each call is atomic, and fails with a StoreError. */
export interface Store {
  /** Conversation memory: JSON values that expire. */
  memory: Keyv;
  /** Adds a record, or replaces the one with its id unless that has more attempts. */
  saveRequest(record: RequestRecord): Promise<void>;
  /** Newest first. */
  requests(filter: RequestFilter): Promise<RequestRecord[]>;
  /** Covers pruned records too, by whole quarters of an hour. */
  spend(filter: SpendFilter): Promise<Spend>;
  /** Reads far less than `spend`. Both bounds fall on a quarter of an hour. */
  spendByTier(filter: SpendFilter): Promise<TierSpend[]>;
  balances(accounts: string[]): Promise<Balance[]>;
  /**
   * Shows `decide` the balances and places the hold that it returns, if any. Nobody changes them in between.
   * After a passing fault `decide` is asked again, and only its last answer counts.
   */
  hold(accounts: string[], decide: (balances: Balance[]) => HoldRecord | undefined): Promise<void>;
  /**
   * Releases a hold, charges its accounts for the record's last attempt and saves the record. Safe to repeat.
   * Returns the new balances of the hold's accounts.
   */
  settle(hold: Hold, record: RequestRecord): Promise<Balance[]>;
  raise(account: string, amount: Nanos): Promise<void>;
  /** Changes what these holds will be charged if they are abandoned. */
  saveProgress(progress: HoldProgress[]): Promise<void>;
  /** Keeps progress that could not be saved on this machine, for a later sweep. It never fails. */
  keepUnwritten(progress: HoldProgress[]): void;
  /** Charges the holds of processes that have died. The store also does this on opening, and every second. */
  sweep(): Promise<void>;
  calendar(): Promise<StoredCalendar | undefined>;
  /** Saves what `change` makes of the calendar. If there was none, each account in `spent` gets at least that spend. */
  changeCalendar(
    change: (stored?: StoredCalendar) => StoredCalendar,
    spent?: Map<string, Nanos>,
  ): Promise<StoredCalendar>;
  /** True only the first time that any process asks about this name. */
  firstTime(name: string): Promise<boolean>;
  /** By name, revoked ones included. */
  keys(): Promise<ClientKey[]>;
  keyWithHash(hash: string): Promise<ClientKey | undefined>;
  /** Saves what `change` makes of the key of this name. It can refuse with a UsageError. */
  changeKey(name: string, change: (stored?: ClientKey) => ClientKey): Promise<ClientKey>;
  workState(workspace: string): Promise<WorkState | undefined>;
  /** The latest to change first. A name too long for the database to keep whole is left out. */
  recentWork(filter: WorkFilter): Promise<{ workspace: string; state: WorkState }[]>;
  /** Records the events that are not on record yet, and saves what `apply` makes of the state with just those. */
  addWork(workspace: string, events: WorkEvent[], apply: WorkReducer): Promise<WorkState>;
  /** `name` holds no slash. */
  journal<T>(workspace: string, name: string): Journal<T>;
  /** Fails if the store is full, locked or away. It writes nothing and takes no lock. */
  check(): Promise<void>;
  /** Holds that are still open count as abandoned from here on. */
  close(): Promise<void>;
}
