// Logs that belong to a workspace, such as its decisions.
import { escapeName, type Sql, type StoreEngine } from './engine.ts';
import type { Journal, JournalEntry, JournalFilter } from './store.ts';

interface JournalRow {
  entry: string;
  holder: string | null;
}

async function selectRows(sql: Sql, book: string, { topic, run, limit }: JournalFilter): Promise<JournalRow[]> {
  const wanted = Object.entries({ topic, run }).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return sql.all<JournalRow>(
    `SELECT entry, holder FROM journal WHERE book = ?${wanted.map(([column]) => ` AND ${column} = ?`).join('')}
     ORDER BY seq DESC LIMIT ?`,
    escapeName(sql, book),
    ...wanted.map(([, name]) => escapeName(sql, name)),
    limit ?? 2 ** 31 - 1,
  );
}

function toEntries<T>(rows: JournalRow[], dead: string[] = []): JournalEntry<T>[] {
  return rows.map(({ entry, holder }) => ({ ...JSON.parse(entry), open: holder !== null && !dead.includes(holder) }));
}

async function listEntryHolders(sql: Sql): Promise<string[]> {
  const rows = await sql.all<{ holder: string }>('SELECT DISTINCT holder FROM journal WHERE holder IS NOT NULL');
  return rows.map((row) => row.holder);
}

export async function closeAbandonedEntries(engine: StoreEngine): Promise<void> {
  for (const holder of await engine.filterDead(await engine.read(listEntryHolders))) {
    await engine.write((sql) => sql.run('UPDATE journal SET holder = NULL WHERE holder = ?', holder), 'journals');
  }
}

export function openJournal<T>(engine: StoreEngine, workspace: string, name: string): Journal<T> {
  const book = `${name}/${workspace}`;
  const lock = `journal/${book}`;

  async function save(sql: Sql, { open, ...entry }: JournalEntry<T>): Promise<void> {
    await sql.run(
      `INSERT INTO journal (id, book, at, topic, run, holder, entry) VALUES (?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET at = excluded.at, topic = excluded.topic, run = excluded.run,
         holder = excluded.holder, entry = excluded.entry`,
      entry.id,
      escapeName(sql, book),
      entry.lasting ? Number.MAX_SAFE_INTEGER : Math.floor(entry.at),
      escapeName(sql, entry.topic),
      escapeName(sql, entry.run),
      open ? await engine.registerProcess() : null,
      JSON.stringify(entry),
    );
  }

  return {
    async entries(filter) {
      const read = () => engine.read((sql) => selectRows(sql, book, filter));
      const rows = await read();
      const dead = await engine.filterDead([...new Set(rows.flatMap(({ holder }) => holder ?? []))]);
      // A process may have finished its entry between the first read and its death, so the rows are read again.
      return toEntries(dead.length > 0 ? await read() : rows, dead);
    },
    save: (entry) =>
      engine.write(async (sql) => {
        engine.assertIntact?.();
        await save(sql, entry);
      }, lock),
    async admit(filters, decide) {
      await closeAbandonedEntries(engine);
      return engine.write(async (sql) => {
        const found: JournalEntry<T>[][] = [];
        for (const filter of filters) found.push(toEntries(await selectRows(sql, book, filter)));
        const entry = decide(found);
        await save(sql, entry);
        return entry;
      }, lock);
    },
  };
}

export function pruneJournal(sql: Sql, before: number, limit: number): Promise<number> {
  return sql.run('DELETE FROM journal WHERE seq IN (SELECT seq FROM journal WHERE at < ? LIMIT ?)', before, limit);
}
