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

/** Collects changes, so that many become one statement. */
export interface WriteBuffer {
  flush(): Promise<void>;
}

/** A transaction that writes. The writes of several requests may share one. */
export interface Transaction extends Sql {
  /** This transaction's buffer of the kind that `create` makes. It is flushed just before the commit. */
  buffer<Kind extends WriteBuffer>(create: (sql: Sql) => Kind): Kind;
}

/** A task may be retried after a rollback, and must await nothing but its own queries. */
export type SqlTask<T> = (sql: Sql) => Promise<T>;
export type WriteTask<T> = (sql: Transaction) => Promise<T>;

export interface DatabaseConnection {
  read<T>(work: SqlTask<T>): Promise<T>;
  /** Runs several queries against one state of the database. */
  snapshot<T>(work: SqlTask<T>): Promise<T>;
  /** One transaction. Those under the same lock run one at a time in all processes, and in the order asked in each. */
  write<T>(work: WriteTask<T>, lock?: string): Promise<T>;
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

/** Runs a task that writes, and then flushes its buffers. Call it inside the transaction. */
export async function runWithBuffers<T>(sql: Sql, work: WriteTask<T>): Promise<T> {
  const buffers = new Map<unknown, WriteBuffer>();
  function buffer<Kind extends WriteBuffer>(create: (sql: Sql) => Kind): Kind {
    if (!buffers.has(create)) buffers.set(create, create(sql));
    return buffers.get(create) as Kind;
  }
  const result = await work({ buffer, ...sql });
  for (const each of buffers.values()) await each.flush();
  return result;
}

/** SQLite keeps a prepared statement for each number of rows up to this. */
const ROWS_PER_STATEMENT = 16;

/** A function that writes any number of rows, many at a time. `toQuery` is given their list, such as `(?, ?), (?, ?)`. */
export function createRowWriter(width: number, toQuery: (list: string) => string) {
  const queries: string[] = [];
  return async (sql: Sql, rows: SqlValue[][]): Promise<void> => {
    for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT) {
      const batch = rows.slice(start, start + ROWS_PER_STATEMENT);
      const query = queries[batch.length] ?? toQuery(toPlaceholders(batch.length, `(${toPlaceholders(width)})`));
      queries[batch.length] = query;
      await sql.run(query, ...([] as SqlValue[]).concat(...batch));
    }
  };
}

/** Escaped, because a name from outside may hold NUL or half a surrogate pair, and SQL text may not. */
export function escapeName(sql: Sql, name: string): string {
  return sql.name(JSON.stringify(name));
}
