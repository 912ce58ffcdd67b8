// What a database must offer. The store's queries are written once, against this, in SQL that both engines take.

export type SqlValue = string | number | null;

export interface Sql {
  /** Values stand in the query as `?`. */
  all<Row>(query: string, ...values: SqlValue[]): Promise<Row[]>;
  /** Returns the number of rows changed. */
  run(query: string, ...values: SqlValue[]): Promise<number>;
  /** Follows a column, and matches any text in one value that is a JSON list. */
  inList: string;
  /** Converts an untrusted name to a form that can be indexed. Different names stay different. */
  name(text: string): string;
}

/** A task may be retried after a rollback, and must await nothing but its own queries. */
export type SqlTask<T> = (sql: Sql) => Promise<T>;

export interface DatabaseConnection {
  read<T>(work: SqlTask<T>): Promise<T>;
  /** Runs several queries against one state of the database. */
  snapshot<T>(work: SqlTask<T>): Promise<T>;
  /** One transaction. Those under the same lock run one at a time in all processes, and in the order asked in each. */
  write<T>(work: SqlTask<T>, lock?: string): Promise<T>;
  close(): Promise<void>;
}

/** Tells which of the processes that have holds or open journal entries are still alive. */
export interface ProcessLiveness {
  /** Marks this process as alive, and returns its id. Call it inside a write. */
  registerProcess(): Promise<string>;
  filterDead(holders: string[]): Promise<string[]>;
}

/** An open database, at the current format. */
export interface StoreEngine extends DatabaseConnection, ProcessLiveness {
  /** A local folder for the costs that could not be written to the database. */
  unwrittenFolder?: string;
  /** Removes the files that dead processes left behind. */
  tidy?(): Promise<void>;
  /** Throws if the database has a problem that writes alone may not reveal, such as corruption. */
  assertIntact?(): void;
  /** Fails if the database's disk is full, where that can be seen without writing. */
  assertFreeSpace?(): Promise<void>;
}

/** How long a call waits for a database that is locked or unreachable. */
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
