import { closeSync, mkdirSync, openSync, realpathSync, statSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { getErrorMessage, StoreError, UsageError } from '../../lib/errors.ts';
import { createKeyedMutex } from '../../lib/keyed-mutex.ts';
import {
  type DatabaseConnection,
  getErrorCode,
  runWithBuffers,
  type Sql,
  type SqlTask,
  type SqlValue,
  STORE_TIMEOUT_MS,
} from '../engine.ts';
import { createWriteBatcher } from './batches.ts';
import { createFlusher } from './flush.ts';

const MIN_PAGE_BYTES = 512;
/** About what the writes of one request add to the log. */
const MIN_FREE_BYTES = 64 * 1024;

export interface SqliteConnection extends DatabaseConnection {
  /** Runs several statements. Call it inside a read or a write. */
  exec(script: string): void;
  /**
   * Throws if the file was deleted or replaced. Writes would still succeed, but no other process would see them.
   * Call it inside a write. The file is looked at once in each transaction.
   */
  assertInPlace(): void;
  /** As `assertInPlace`, and also throws if the file has shown corruption, which may not stop a write. */
  assertIntact(): void;
  assertFreeSpace(): Promise<void>;
}

function isBusy(error: unknown): boolean {
  return /^SQLITE_(BUSY|PROTOCOL)/.test(getErrorCode(error));
}

function isDamage(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(getErrorCode(error));
}

export function createDamageError(path: string, detail: string): StoreError {
  return new StoreError(
    `The store ${path} is damaged (${detail}) and has not been replaced. Restore it from a backup, ` +
      'or move it and its -wal and -shm files aside to start again with no spend on record.',
  );
}

function toStoreError(path: string, cause: unknown): StoreError {
  if (cause instanceof StoreError) return cause;
  if (isDamage(cause)) return createDamageError(path, getErrorMessage(cause));
  let fix = `Make sure that ${dirname(path)} is a folder that you can write to, or set TIERGATE_HOME to one.`;
  if (isBusy(cause)) fix = 'Another process is keeping it locked: resume or end that process.';
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(getErrorCode(cause))) fix = 'Free some space on its disk.';
  return new StoreError(`The store ${path} cannot be used (${getErrorMessage(cause)}). ${fix}`, { cause });
}

/**
 * Creates an empty file, and its folders, for this user alone. SQLite gives its side files the same mode.
 * A file that exists is not opened: closing any descriptor of it would drop all this process's locks on it.
 */
export function createPrivateFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  }
}

function openFile(path: string): Database.Database {
  try {
    createPrivateFile(path);
    // SQLite would take a one-byte file for an empty one, and write over it.
    const { size } = statSync(path);
    if (size > 0 && size < MIN_PAGE_BYTES) throw createDamageError(path, 'too short to be a database');
    return new Database(path);
  } catch (error) {
    throw toStoreError(path, error);
  }
}

export function connect(path: string): SqliteConnection {
  const db = openFile(path);
  const { ino } = statSync(path);
  const statements = new Map<string, Database.Statement<[SqlValue[]]>>();
  const mutex = createKeyedMutex();
  const flusher = createFlusher(realpathSync(path));
  let hasChanges = false;
  let isSeenInPlace = false;
  let damage: StoreError | undefined;

  function prepared(query: string): Database.Statement<[SqlValue[]]> {
    let statement = statements.get(query);
    if (!statement) {
      statement = db.prepare<[SqlValue[]]>(query);
      statements.set(query, statement);
    }
    return statement;
  }

  // There is no `get`: once that has failed, libsql repeats the failure on every later use of the statement.
  const sql: Sql = {
    all: async <Row>(query: string, ...values: SqlValue[]) => prepared(query).all(values) as Row[],
    async run(query, ...values) {
      const { changes } = prepared(query).run(values);
      hasChanges ||= changes > 0;
      return changes;
    },
    inList: 'IN (SELECT value FROM json_each(?))',
    name: (text) => text,
  };

  async function transaction<T>(begin: string, work: SqlTask<T>): Promise<T> {
    db.exec(begin);
    hasChanges = false;
    isSeenInPlace = false;
    try {
      const result = await work(sql);
      db.exec('COMMIT');
      if (hasChanges) flusher.flushSoon();
      return result;
    } catch (error) {
      if (db.inTransaction) db.exec('ROLLBACK');
      throw error;
    }
  }

  function assertInPlace(): void {
    if (statSync(path, { throwIfNoEntry: false })?.ino === ino) return;
    throw new StoreError(`The store ${path} has been moved, replaced or deleted. Put it back, or restart tiergate.`);
  }

  async function ifOpen<T>(task: () => Promise<T>): Promise<T> {
    if (!db.open) throw new StoreError(`The store ${path} has been closed.`);
    return task();
  }

  // SQLite's own busy timeout would stall every stream in the process while it waits.
  async function withRetries<T>(task: () => Promise<T>, askedAt = performance.now()): Promise<T> {
    for (let pause = 1; ; pause = Math.min(pause * 2, 25)) {
      try {
        // There is one connection, so nothing may run between the statements of a transaction.
        return await mutex.take('connection', () => ifOpen(task));
      } catch (error) {
        if (error instanceof UsageError) throw error;
        if (isDamage(error)) damage = toStoreError(path, error);
        if (!isBusy(error) || performance.now() - askedAt > STORE_TIMEOUT_MS) throw toStoreError(path, error);
      }
      await sleep(pause);
    }
  }

  const writes = createWriteBatcher((work, askedAt) =>
    withRetries(() => transaction('BEGIN IMMEDIATE', (sql) => runWithBuffers(sql, work)), askedAt),
  );

  return {
    read: (work) => withRetries(() => work(sql)),
    snapshot: (work) => withRetries(() => transaction('BEGIN', work)),
    // SQLite has one write lock for the whole file, so the name of the lock is ignored.
    write: writes.add,
    exec: (script) => db.exec(script),
    assertInPlace() {
      if (!isSeenInPlace) assertInPlace();
      isSeenInPlace = true;
    },
    assertIntact() {
      if (damage) throw damage;
      assertInPlace();
      if (flusher.failure()) throw toStoreError(path, flusher.failure());
    },
    async assertFreeSpace() {
      const { bsize, blocks, bfree, bavail } = await statfs(path);
      const freeBytes = bsize * (process.getuid?.() === 0 ? bfree : bavail);
      // Some file systems give no sizes at all.
      if (blocks > 0 && freeBytes < MIN_FREE_BYTES) {
        throw new StoreError(`The store ${path} cannot be used (its disk is full). Free some space on its disk.`);
      }
    },
    async close() {
      await writes.finished();
      await flusher.close();
      await mutex.take('connection', async () => {
        statements.clear();
        if (db.open) db.close();
      });
    },
  };
}
