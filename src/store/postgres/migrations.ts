import { StoreError } from '../../lib/errors.ts';
import type { DatabaseConnection, Sql } from '../engine.ts';
import { hideStoredText, REWRITTEN_TABLES } from '../hide-stored-text.ts';

/** The last format that held conversations in clear. */
const LAST_UNENCRYPTED_FORMAT = 2;

/** A store at version N has had the first N of these. Append to the list; never edit a released entry. */
const MIGRATIONS = [
  `
  CREATE TABLE format (version BIGINT NOT NULL);
  INSERT INTO format VALUES (0);

  CREATE TABLE requests (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at BIGINT NOT NULL,
    conversation TEXT NOT NULL,
    key TEXT,
    record TEXT NOT NULL
  );
  CREATE INDEX requests_by_time ON requests (at);
  CREATE INDEX requests_by_conversation ON requests (conversation, at);
  CREATE INDEX requests_by_key ON requests (key, at) WHERE key IS NOT NULL;

  CREATE TABLE balances (account TEXT PRIMARY KEY, spent BIGINT NOT NULL, held BIGINT NOT NULL, raised BIGINT NOT NULL);
  CREATE TABLE holds (id TEXT PRIMARY KEY, holder TEXT NOT NULL, claim TEXT NOT NULL);

  CREATE TABLE memory (key TEXT PRIMARY KEY, expires BIGINT, value TEXT NOT NULL);
  CREATE INDEX memory_by_expiry ON memory (expires);

  CREATE TABLE health (checks BIGINT NOT NULL);
  INSERT INTO health VALUES (0);

  CREATE TABLE work (workspace TEXT PRIMARY KEY, at BIGINT NOT NULL, state TEXT NOT NULL);
  CREATE INDEX work_by_time ON work (at);

  CREATE TABLE work_events (
    workspace TEXT NOT NULL,
    key TEXT NOT NULL,
    at BIGINT NOT NULL,
    event TEXT,
    PRIMARY KEY (workspace, key)
  );
  CREATE INDEX work_events_by_time ON work_events (at);

  CREATE TABLE keys (name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
  CREATE TABLE marks (name TEXT PRIMARY KEY);

  CREATE TABLE unsummed (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slot BIGINT NOT NULL,
    key TEXT NOT NULL, tier TEXT NOT NULL, model TEXT NOT NULL, skill TEXT NOT NULL, workspace TEXT NOT NULL,
    cost BIGINT NOT NULL, estimated_cost BIGINT NOT NULL, requests BIGINT NOT NULL, tier_requests BIGINT NOT NULL,
    model_requests BIGINT NOT NULL, input BIGINT NOT NULL, output BIGINT NOT NULL, cache_read BIGINT NOT NULL,
    cache_write_5m BIGINT NOT NULL, cache_write_1h BIGINT NOT NULL, refused_cost BIGINT NOT NULL, refusals BIGINT NOT NULL
  );

  CREATE TABLE sums (
    span BIGINT NOT NULL,
    slot BIGINT NOT NULL,
    key TEXT NOT NULL, tier TEXT NOT NULL, model TEXT NOT NULL, skill TEXT NOT NULL, workspace TEXT NOT NULL,
    cost BIGINT NOT NULL, estimated_cost BIGINT NOT NULL, requests BIGINT NOT NULL, tier_requests BIGINT NOT NULL,
    model_requests BIGINT NOT NULL, input BIGINT NOT NULL, output BIGINT NOT NULL, cache_read BIGINT NOT NULL,
    cache_write_5m BIGINT NOT NULL, cache_write_1h BIGINT NOT NULL, refused_cost BIGINT NOT NULL, refusals BIGINT NOT NULL,
    PRIMARY KEY (span, slot, key, tier, model, skill, workspace)
  );

  CREATE TABLE timeline (
    key TEXT NOT NULL,
    slot BIGINT NOT NULL,
    tier TEXT NOT NULL,
    cost BIGINT NOT NULL, estimated_cost BIGINT NOT NULL, requests BIGINT NOT NULL, tier_requests BIGINT NOT NULL,
    model_requests BIGINT NOT NULL, input BIGINT NOT NULL, output BIGINT NOT NULL, cache_read BIGINT NOT NULL,
    cache_write_5m BIGINT NOT NULL, cache_write_1h BIGINT NOT NULL, refused_cost BIGINT NOT NULL, refusals BIGINT NOT NULL,
    PRIMARY KEY (key, slot, tier)
  );
  `,
  `
  CREATE TABLE journal (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    book TEXT NOT NULL,
    at BIGINT NOT NULL,
    topic TEXT NOT NULL,
    run TEXT NOT NULL,
    holder TEXT,
    entry TEXT NOT NULL
  );
  CREATE INDEX journal_by_book ON journal (book, seq);
  CREATE INDEX journal_by_topic ON journal (book, topic);
  CREATE INDEX journal_by_run ON journal (book, run);
  CREATE INDEX journal_by_time ON journal (at);
  CREATE INDEX journal_by_holder ON journal (holder) WHERE holder IS NOT NULL;
  `,
  `
  CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE abandoned_holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, claim TEXT NOT NULL);
  `,
  `
  ALTER TABLE unsummed ADD COLUMN subscription_cost BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE sums ADD COLUMN subscription_cost BIGINT NOT NULL DEFAULT 0;
  ALTER TABLE timeline ADD COLUMN subscription_cost BIGINT NOT NULL DEFAULT 0;
  `,
  `
  CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    key TEXT NOT NULL, rule TEXT NOT NULL, intent TEXT NOT NULL,
    -- Null until a model has answered or refused.
    tier TEXT,
    wanted TEXT NOT NULL DEFAULT '', work TEXT NOT NULL DEFAULT '', work_at BIGINT NOT NULL DEFAULT 0,
    cost BIGINT NOT NULL DEFAULT 0, edited INTEGER NOT NULL DEFAULT 0, escalated INTEGER NOT NULL DEFAULT 0,
    overridden INTEGER NOT NULL DEFAULT 0, still_wrong INTEGER NOT NULL DEFAULT 0, refused INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX turns_by_time ON turns (at);
  INSERT INTO state SELECT 'turns start', CAST(at + 1 AS TEXT) FROM requests ORDER BY at DESC LIMIT 1;

  CREATE TABLE comparisons (
    key TEXT NOT NULL, at BIGINT NOT NULL, requests BIGINT NOT NULL, sums TEXT NOT NULL,
    PRIMARY KEY (key, at)
  );
  `,
  `
  CREATE TABLE conversation_ends (seq BIGINT PRIMARY KEY, at BIGINT NOT NULL, conversation TEXT NOT NULL, key TEXT);
  CREATE INDEX conversation_ends_by_time ON conversation_ends (at);
  `,
];

export async function readVersion(sql: Sql, title: string): Promise<number> {
  const tables = await sql.all<{ name: string }>(
    "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'tiergate'",
  );
  if (tables.length === 0) return 0;
  const [format] = tables.some(({ name }) => name === 'format')
    ? await sql.all<{ version: number }>('SELECT version FROM tiergate.format')
    : [];
  if (!format) {
    throw new StoreError(`The schema tiergate in ${title} holds another program's tables. Name another database.`);
  }
  if (format.version > MIGRATIONS.length) {
    throw new StoreError(
      `The store ${title} was written by a newer tiergate (format ${format.version}; this one reads up to ` +
        `${MIGRATIONS.length}). Upgrade tiergate, or name another database.`,
    );
  }
  return format.version;
}

/** Brings the schema `tiergate` up to date. One that we must not use is refused before anything is written to it. */
export async function migrate(connection: DatabaseConnection, title: string): Promise<void> {
  if ((await connection.read((sql) => readVersion(sql, title))) === MIGRATIONS.length) return;
  const wasInClear = await connection.write(async (sql) => {
    // Read again under the lock: another process may have got here first.
    const version = await readVersion(sql, title);
    // IF NOT EXISTS would need the right to create a schema, even where an administrator has made it for us.
    const made = await sql.all("SELECT 1 FROM pg_namespace WHERE nspname = 'tiergate'");
    if (made.length === 0) await sql.run('CREATE SCHEMA tiergate');
    for (const migration of MIGRATIONS.slice(version)) await sql.run(migration);
    await sql.run('UPDATE format SET version = ?', MIGRATIONS.length);
    const isInClear = version > 0 && version <= LAST_UNENCRYPTED_FORMAT;
    if (isInClear) await hideStoredText(sql);
    return isInClear;
  }, 'migration');
  // Deleted rows stay in the tables' files until those are written anew. The store works even if that takes too long.
  if (wasInClear) await connection.read((sql) => sql.run(`VACUUM FULL ${REWRITTEN_TABLES.join(', ')}`)).catch(() => {});
}
