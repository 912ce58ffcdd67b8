import { StoreError } from '../../lib/errors.ts';
import type { Sql } from '../engine.ts';
import { hideStoredText } from '../hide-stored-text.ts';
import type { SqliteConnection } from './connection.ts';

/** "tier" in ASCII. It marks the file as ours. */
const APPLICATION_ID = 0x74696572;
/** The last format that held conversations in clear. */
const LAST_UNENCRYPTED_FORMAT = 4;
/** A row of the state table, there until the file has been rebuilt, so that a crash in between leaves no text behind. */
const NEEDS_VACUUM = 'needs vacuum';

/** A store at version N has had the first N of these. Append to the list; never edit a released entry. */
const MIGRATIONS = [
  `
  CREATE TABLE requests (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at BIGINT NOT NULL,
    conversation TEXT NOT NULL,
    record TEXT NOT NULL
  );
  CREATE INDEX requests_by_time ON requests (at);
  CREATE INDEX requests_by_conversation ON requests (conversation, at);

  CREATE TABLE tallies (
    slot BIGINT NOT NULL,
    tier TEXT NOT NULL,
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    workspace TEXT NOT NULL,
    cost BIGINT NOT NULL,
    estimated_cost BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    tier_requests BIGINT NOT NULL,
    model_requests BIGINT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write_5m BIGINT NOT NULL,
    cache_write_1h BIGINT NOT NULL,
    PRIMARY KEY (slot, tier, model, skill, workspace)
  );

  CREATE TABLE balances (
    account TEXT PRIMARY KEY,
    spent BIGINT NOT NULL,
    held BIGINT NOT NULL,
    raised BIGINT NOT NULL
  );

  CREATE TABLE holds (id TEXT PRIMARY KEY, holder TEXT NOT NULL, claim TEXT NOT NULL);

  CREATE TABLE memory (key TEXT PRIMARY KEY, expires BIGINT, value TEXT NOT NULL);
  CREATE INDEX memory_by_expiry ON memory (expires);

  CREATE TABLE health (checks BIGINT NOT NULL);
  INSERT INTO health VALUES (0);
  `,
  `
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
  `,
  `
  ALTER TABLE requests ADD COLUMN key TEXT;
  CREATE INDEX requests_by_key ON requests (key, at) WHERE key IS NOT NULL;

  CREATE TABLE keys (name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
  CREATE TABLE marks (name TEXT PRIMARY KEY);

  CREATE TABLE unsummed (
    seq INTEGER PRIMARY KEY,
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
  ) WITHOUT ROWID;

  CREATE TABLE timeline (
    key TEXT NOT NULL,
    slot BIGINT NOT NULL,
    tier TEXT NOT NULL,
    cost BIGINT NOT NULL, estimated_cost BIGINT NOT NULL, requests BIGINT NOT NULL, tier_requests BIGINT NOT NULL,
    model_requests BIGINT NOT NULL, input BIGINT NOT NULL, output BIGINT NOT NULL, cache_read BIGINT NOT NULL,
    cache_write_5m BIGINT NOT NULL, cache_write_1h BIGINT NOT NULL, refused_cost BIGINT NOT NULL, refusals BIGINT NOT NULL,
    PRIMARY KEY (key, slot, tier)
  ) WITHOUT ROWID;

  -- The old totals move over. Their table stays, always empty, for a server that is still running the old code.
  CREATE TRIGGER tallies_moved BEFORE INSERT ON tallies BEGIN
    INSERT INTO unsummed VALUES (NULL, NEW.slot, '', NEW.tier, NEW.model, NEW.skill, NEW.workspace, NEW.cost,
      NEW.estimated_cost, NEW.requests, NEW.tier_requests, NEW.model_requests, NEW.input, NEW.output, NEW.cache_read,
      NEW.cache_write_5m, NEW.cache_write_1h, 0, 0);
    SELECT RAISE(IGNORE);
  END;
  INSERT INTO tallies SELECT * FROM tallies;
  DELETE FROM tallies;

  -- They did not count refusals, but the records did.
  INSERT INTO unsummed
  SELECT NULL, at - at % 900000, '', coalesce(value ->> 'tier', ''), value ->> 'model', coalesce(record ->> 'skill', ''),
    coalesce(record ->> 'workspace', ''), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, value ->> 'cost', 1
  FROM requests, json_each(record, '$.attempts')
  WHERE instr(record, '"refused"') AND value ->> 'outcome' = 'refused';
  `,
  `
  CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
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

  -- It gives a value for every column, so it needs one more.
  DROP TRIGGER tallies_moved;
  CREATE TRIGGER tallies_moved BEFORE INSERT ON tallies BEGIN
    INSERT INTO unsummed VALUES (NULL, NEW.slot, '', NEW.tier, NEW.model, NEW.skill, NEW.workspace, NEW.cost,
      NEW.estimated_cost, NEW.requests, NEW.tier_requests, NEW.model_requests, NEW.input, NEW.output, NEW.cache_read,
      NEW.cache_write_5m, NEW.cache_write_1h, 0, 0, 0);
    SELECT RAISE(IGNORE);
  END;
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
  ) WITHOUT ROWID;
  `,
  `
  CREATE TABLE conversation_ends (seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, conversation TEXT NOT NULL, key TEXT);
  CREATE INDEX conversation_ends_by_time ON conversation_ends (at);
  `,
];

export async function readVersion(sql: Sql, path: string): Promise<number> {
  const [file] = await sql.all<{ version: number; application: number; objects: number }>(
    `SELECT user_version AS version, application_id AS application, (SELECT count(*) FROM sqlite_master) AS objects
     FROM pragma_user_version, pragma_application_id`,
  );
  if (!file || (file.application !== APPLICATION_ID && file.objects > 0)) {
    throw new StoreError(`${path} is another program's database. Move it, or set TIERGATE_HOME to another folder.`);
  }
  if (file.version > MIGRATIONS.length) {
    throw new StoreError(
      `The store ${path} was written by a newer tiergate (format ${file.version}; this one reads up to ` +
        `${MIGRATIONS.length}). Upgrade tiergate, or set TIERGATE_HOME to another folder.`,
    );
  }
  return file.version;
}

/** Deleted rows stay readable in free pages and in the write-ahead log until both are written anew. */
async function vacuumIfNeeded(connection: SqliteConnection): Promise<void> {
  const isCleared = await connection.read(async (sql) => {
    if ((await sql.all('SELECT 1 FROM state WHERE name = ?', NEEDS_VACUUM)).length === 0) return false;
    connection.exec('VACUUM');
    const [checkpoint] = await sql.all<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)');
    return checkpoint?.busy === 0;
  });
  if (isCleared) await connection.write((sql) => sql.run('DELETE FROM state WHERE name = ?', NEEDS_VACUUM));
}

async function upgrade(connection: SqliteConnection, path: string): Promise<void> {
  await connection.write(async (sql) => {
    // Read again under the lock: another process may have got here first.
    const version = await readVersion(sql, path);
    for (const migration of MIGRATIONS.slice(version)) connection.exec(migration);
    if (version > 0 && version <= LAST_UNENCRYPTED_FORMAT) {
      await hideStoredText(sql);
      await sql.run("INSERT INTO state (name, value) VALUES (?, 'true')", NEEDS_VACUUM);
    }
    connection.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}`);
  });
}

/** Brings a file up to date. One that we must not use is refused before anything is written to it. */
export async function migrate(connection: SqliteConnection, path: string): Promise<void> {
  const version = await connection.read((sql) => readVersion(sql, path));
  // With these settings, a commit that has returned survives the death of the process. flush.ts covers a power cut.
  await connection.read(async () => connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL'));
  if (version < MIGRATIONS.length) await upgrade(connection, path);
  // The store works without it, as on a disk with no room for a second copy, and the next process tries again.
  await vacuumIfNeeded(connection).catch(() => {});
}
