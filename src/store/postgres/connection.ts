import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { StoreError, UsageError } from '../../lib/errors.ts';
import { digest } from '../../lib/hash.ts';
import { createKeyedMutex } from '../../lib/keyed-mutex.ts';
import { type DatabaseConnection, runWithBuffers, type Sql, type SqlTask, STORE_TIMEOUT_MS } from '../engine.ts';
import { isTransientDatabaseError, redactUrl, toStoreError } from './errors.ts';
import { createSql, SESSION_SETTINGS, toClientConfig } from './session.ts';

const POOL_SIZE = 10;
const RETRY_MS = 100;

export interface PostgresConnection extends DatabaseConnection {
  /** When the last transient failure or the recovery from it happened, by the monotonic clock. */
  lastOutageAt(): number;
}

/** Advisory locks are named by numbers. */
export function toLockNumber(name: string): number {
  return Number.parseInt(digest('tiergate', name).slice(0, 13), 16);
}

export function connect(url: string): PostgresConnection {
  const pool = new pg.Pool({ ...toClientConfig(url), max: POOL_SIZE, allowExitOnIdle: true });
  // A connection that breaks fails its next query, and is dealt with there.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const setUp = new WeakSet<pg.PoolClient>();
  const mutex = createKeyedMutex();
  let outage: { since: number; error: StoreError } | undefined;
  let lastOutageAt = -Infinity;
  let closing: Promise<void> | undefined;

  async function withClient<T>(task: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await pool.connect();
    try {
      if (!setUp.has(client)) await client.query(SESSION_SETTINGS);
      setUp.add(client);
      const result = await task(client);
      client.release();
      return result;
    } catch (error) {
      // Dropping the connection rolls back whatever it had begun, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  /**
   * Retries transient errors. The timeout counts from the start of the outage, so a short outage goes unnoticed, and
   * during a long one each call fails quickly.
   */
  async function withRetries<T>(task: (client: pg.PoolClient) => Promise<T>, askedAt = performance.now()): Promise<T> {
    for (;;) {
      if (pool.ending) throw new StoreError(`The store ${redactUrl(url)} has been closed.`);
      if (outage && lastOutageAt >= askedAt && lastOutageAt - outage.since >= STORE_TIMEOUT_MS) throw outage.error;
      const triedAt = performance.now();
      try {
        const result = await withClient(task);
        if (outage) lastOutageAt = performance.now();
        outage = undefined;
        return result;
      } catch (error) {
        if (error instanceof UsageError) throw error;
        if (error instanceof StoreError || !isTransientDatabaseError(error)) throw toStoreError(url, error);
        lastOutageAt = performance.now();
        // A try that took far longer than any timeout means that this process was suspended, which says nothing about
        // how long the store was down.
        const began = lastOutageAt - triedAt > 4 * STORE_TIMEOUT_MS ? lastOutageAt : triedAt;
        outage = { since: outage?.since ?? began, error: toStoreError(url, error) };
      }
      if (lastOutageAt - outage.since < STORE_TIMEOUT_MS) await sleep(RETRY_MS);
    }
  }

  function transaction<T>(begin: string, work: SqlTask<T>) {
    return async (client: pg.PoolClient): Promise<T> => {
      await client.query(begin);
      const result = await work(createSql(client));
      await client.query('COMMIT').catch((error: unknown) => {
        // Without a reply from the server the commit may have succeeded, so the task must not be retried.
        throw error instanceof pg.DatabaseError && error.code === '25P03' ? error : toStoreError(url, error);
      });
      return result;
    };
  }

  return {
    read: (work) => withRetries((client) => work(createSql(client))),
    snapshot: (work) => withRetries(transaction('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', work)),
    write(task, lock) {
      const work = (sql: Sql) => runWithBuffers(sql, task);
      if (lock === undefined) return withRetries(transaction('BEGIN', work));
      const askedAt = performance.now();
      const begin = `BEGIN; SELECT pg_advisory_xact_lock(${toLockNumber(lock)})`;
      // Waiting for the lock in this process, and not at the server, keeps the pool's connections free.
      return mutex.take(lock, () => withRetries(transaction(begin, work), askedAt));
    },
    lastOutageAt: () => lastOutageAt,
    close() {
      closing ??= mutex.finished().then(() => pool.end());
      return closing;
    },
  };
}
