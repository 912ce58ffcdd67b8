import type { ClientKey } from '../core/client-key.ts';
import type { Nanos } from '../core/money.ts';
import type { Attempt, RequestOutcome, RequestRecord, TurnReport, Usage } from '../core/record.ts';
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

/** A hold as it is stored, in the `claim` column. */
export interface HoldRecord {
  hold: Hold;
  /** The record that is saved if the process dies. Its last attempt is the one that the hold is for. */
  ifAbandoned: RequestRecord;
  /** The most that the call's cost can grow in a second. Holds of version 0.1.0 lack it, and are charged in full. */
  costPerSecond?: Nanos;
  /** The call is over, so the last attempt has its final cost. */
  ended?: boolean;
}

/** A call's cost and usage, `ms` after its start. */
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
  /** What was billed. */
  cost: Nanos;
  /** What a subscription covered, at list prices. It is no part of any other cost here. */
  subscriptionCost: Nanos;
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

/** The spend of requests with the same key, tier, model, skill and workspace. A missing value is the empty string. */
export interface Tally extends SpendSums {
  key: string;
  tier: string;
  model: string;
  skill: string;
  workspace: string;
}

/** The same spend, grouped in two ways. Rows may repeat a kind or a time, and must then be added up. */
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
export interface TierSpend extends Pick<SpendSums, 'cost' | 'subscriptionCost'> {
  at: number;
  tier: string;
}

export interface RequestFilter {
  limit: number;
  /** Exclusive. */
  until?: number;
  conversation?: string;
  key?: string;
}

/** A record must match all that is given. */
export type RecordRange = Partial<SpendFilter> & { conversation?: string };

/** The conversations whose last request is in one part of the records. */
export interface ConversationEnds {
  /** Latest first. `at` is when the last request came, and `record` is the one that was written last. */
  ends: { at: number; record: RequestRecord }[];
  /** The `until` of the part before this one, if there is one. */
  next?: number;
}

/** The sums of turns that are alike. A missing value is the empty string. */
export interface TurnGroup {
  /** Where the turns began. */
  tier: string;
  rule: string;
  intent: string;
  /** The tier that the person chose over the rules', for the work that they began. */
  wanted: string;
  edited: 0 | 1;
  work: Required<TurnReport>['work'] | '';
  turns: number;
  /** At list prices, whoever paid. */
  cost: Nanos;
  /** The sum of the square of each turn's cost. */
  squaredCost: number;
  escalated: number;
  overridden: number;
  stillWrong: number;
  refused: number;
}

export interface TurnsInPart {
  groups: TurnGroup[];
  /** When the first turn after this part began, if there is one. It may lie beyond the period. */
  next?: number;
}

export interface StoredComparisons<T> {
  /** By the start of the hour. */
  byHour: Map<number, T>;
  /** Any records from before this time have been pruned. */
  firstRecordAt: number;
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
  /** Its writer is still working on it. If that process dies or closes the store, the entry remains but is closed. */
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
   * Calls `decide` with the entries that match each filter, and adds the entry that it returns, in one transaction.
   * After a transient error `decide` is called again, and only its last result counts.
   */
  admit(filters: JournalFilter[], decide: (found: JournalEntry<T>[][]) => JournalEntry<T>): Promise<JournalEntry<T>>;
}

export interface ExpiringValue {
  key: string;
  /** Plain JSON. */
  value: unknown;
  /** In milliseconds. Without it, the value never expires. */
  ttl?: number;
  /** It is left out if its key is taken, even by a value that has expired and is not yet pruned. */
  ifAbsent?: boolean;
}

export interface ExpiringValues {
  get<Value>(key: string): Promise<Value | undefined>;
  getMany<Value>(keys: string[]): Promise<(Value | undefined)[]>;
  set(key: string, value: unknown, ttl?: number): Promise<void>;
  /** False if an entry was left out because of `ifAbsent`. */
  setMany(entries: ExpiringValue[]): Promise<boolean>;
  /** Returns whether there was such a key. */
  delete(key: string): Promise<boolean>;
}

/** Everything that outlives a process. Each call is atomic, and fails with a StoreError. */
export interface Store {
  /** Conversation memory: JSON values that expire. */
  memory: ExpiringValues;
  /** Adds a record, or replaces the one with its id unless that has more attempts. */
  saveRequest(record: RequestRecord): Promise<void>;
  /** Newest first. */
  requests(filter: RequestFilter): Promise<RequestRecord[]>;
  /** Oldest first. It is not atomic: a record that is written meanwhile may or may not be visited. */
  forEachRequest(range: RecordRange, visit: (record: RequestRecord) => void): Promise<void>;
  /** Finds up to about `count` of the latest conversations that ended before `until`. */
  conversationEnds(until: number, count: number, key?: string): Promise<ConversationEnds>;
  /** The last request that a cap stopped in each of the latest conversations that had one, newest first. */
  stoppedRequests(since: number, key?: string): Promise<RequestRecord[]>;
  /** Those of the hours that start in the period. They are never pruned. */
  comparisons<T>(filter: SpendFilter): Promise<StoredComparisons<T>>;
  /** Replaces an hour's comparison for each key, unless the stored one counts more requests. */
  saveComparisons(hour: number, byKey: Map<string, { requests: number }>): Promise<void>;
  /** Covers pruned records too, by whole quarters of an hour. */
  spend(filter: SpendFilter): Promise<Spend>;
  /** Reads far less than `spend`. Both bounds fall on a quarter of an hour. */
  spendByTier(filter: SpendFilter): Promise<TierSpend[]>;
  /** Sums a bounded number of the turns that began in a period, the earliest first. */
  turnGroups(filter: SpendFilter): Promise<TurnsInPart>;
  /** The records from before this time were written by a release that did not keep turns. */
  turnsStart(): Promise<number>;
  balances(accounts: string[]): Promise<Balance[]>;
  /**
   * Calls `decide` with the balances, and places the hold that it returns, if any, in one transaction. After a
   * transient error `decide` is called again, and only its last result counts.
   */
  hold(accounts: string[], decide: (balances: Balance[]) => HoldRecord | undefined): Promise<void>;
  /**
   * Releases a hold, charges its accounts for the record's last attempt and saves the record. Safe to repeat.
   * Returns the new balances of `accounts`, which by default are the hold's.
   */
  settle(hold: Hold, record: RequestRecord, accounts?: string[]): Promise<Balance[]>;
  raise(account: string, amount: Nanos): Promise<void>;
  /** Changes what these holds will be charged if they are abandoned. */
  saveProgress(progress: HoldProgress[]): Promise<void>;
  /** Keeps progress that could not be saved in a local folder, from which a later sweep saves it. It never fails. */
  keepUnwritten(progress: HoldProgress[]): void;
  /** Charges the holds of processes that have died. The store also does this on opening, and every second. */
  sweep(): Promise<void>;
  calendar(): Promise<StoredCalendar | undefined>;
  /**
   * Replaces the calendar with the result of `change`. If there was none, each account's spend is raised to `spent`.
   */
  changeCalendar(
    change: (stored?: StoredCalendar) => StoredCalendar,
    spent?: Map<string, Nanos>,
  ): Promise<StoredCalendar>;
  /** True only the first time that any process asks about this name. */
  firstTime(name: string): Promise<boolean>;
  /** By name, revoked ones included. */
  keys(): Promise<ClientKey[]>;
  keyWithHash(hash: string): Promise<ClientKey | undefined>;
  /** Replaces the key of this name with the result of `change`, which may throw a UsageError. */
  changeKey(name: string, change: (stored?: ClientKey) => ClientKey): Promise<ClientKey>;
  workState(workspace: string): Promise<WorkState | undefined>;
  /** Most recently changed first. A workspace whose name is too long for the database to keep whole is left out. */
  recentWork(filter: WorkFilter): Promise<{ workspace: string; state: WorkState }[]>;
  /** Records the events that are new, and saves the state that `apply` computes from just those. */
  addWork(workspace: string, events: WorkEvent[], apply: WorkReducer): Promise<WorkState>;
  /** `name` holds no slash. */
  journal<T>(workspace: string, name: string): Journal<T>;
  /** Throws if the store is full, locked or unreachable. It writes nothing and takes no lock. */
  check(): Promise<void>;
  /** Holds that are still open count as abandoned from here on. */
  close(): Promise<void>;
}
