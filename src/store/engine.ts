// What a database must offer. The store's queries are written once, against this, in SQL that both engines take.

export type SqlValue = string | number | null;

export interface Sql {
  /** Values stand in the query as `?`. */
  all<Row>(query: string, ...values: SqlValue[]): Promise<Row[]>;
  /** Returns the number of rows changed. */
  run(query: string, ...values: SqlValue[]): Promise<number>;
  /** Follows a column, and matches any text in one value that is a JSON list. */
  inList: string;
  /** A name from outside, in a form that can be indexed. Different names stay different. */
  name(text: string): string;
}

/** It may be run again after a fault that undid it, and waits for nothing but its queries. */
export type SqlTask<T> = (sql: Sql) => Promise<T>;

export interface DatabaseConnection {
  read<T>(work: SqlTask<T>): Promise<T>;
  /** Runs several queries against one state of the database. */
  snapshot<T>(work: SqlTask<T>): Promise<T>;
  /** One transaction. Those under the same lock run one at a time in all processes, and in the order asked in each. */
  write<T>(work: SqlTask<T>, lock?: string): Promise<T>;
  close(): Promise<void>;
}

/** Tells which of the processes that hold money are still alive. */
export interface ProcessLiveness {
  /** Shows that we are alive, and returns our name. Call it while writing. */
  enrol(): Promise<string>;
  deadAmong(holders: string[]): Promise<string[]>;
}

/** An open database, at the current format. */
export interface StoreEngine extends DatabaseConnection, ProcessLiveness {
  /** A folder on this machine for the costs that the database cannot take. */
  unwrittenFolder?: string;
  /** Clears away what dead processes left outside the tables. */
  tidy?(): Promise<void>;
  /** Fails on a fault that need not stop a write. */
  assertIntact?(): void;
  /** Fails if the database's disk is full, where that can be seen without writing. */
  assertFreeSpace?(): Promise<void>;
}

/** How long a call waits for a database that is locked or away. */
export const STORE_TIMEOUT_MS = 5000;

export function getErrorCode(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** Such as `?, ?, ?`. */
export function toPlaceholders(count: number, each = '?'): string {
  return Array(count).fill(each).join(', ');
}

/** Escaped, because a name from outside may hold NUL or half a surrogate pair, and SQL text may not. */
export function escapeName(sql: Sql, name: string): string {
  return sql.name(JSON.stringify(name));
}
