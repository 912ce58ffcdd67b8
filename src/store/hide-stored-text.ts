// The part of the migration to SQLite format 5 and PostgreSQL format 3 that SQL cannot do. Earlier formats held
// conversation memory in clear, and some passwords in the names of checks, in plans and in consults.

import type { WorkState } from '../core/work.ts';
import { deriveEntryKey, encrypt } from '../lib/encryption.ts';
import { parseJson, writeJson } from '../lib/exact-json.ts';
import type { JsonObject } from '../lib/json.ts';
import { scrubCommandLine } from '../lib/secrets/commands.ts';
import { createScrubber } from '../lib/secrets/scrub.ts';
import { escapeName, type Sql, toPlaceholders } from './engine.ts';
import { upgradePasses } from './upgrade-passes.ts';

/** The tables whose deleted rows the engine must then clear from its files. */
export const REWRITTEN_TABLES = ['memory', 'work', 'work_events', 'journal'];

const PAGE_ROWS = 200;
/** A key is stored as JSON. The last is the start of all that belong to a client key. */
const IS_CONVERSATION_MEMORY = [
  'asked:',
  'answered:',
  'thread:',
  'text:',
  'thinking:',
  'response:',
  'item:',
  '_u0000key/',
]
  .map((start) => `key LIKE '"${start}%'`)
  .join(' OR ');

/**
 * A session's id is stored in clear, so its thread can be decrypted. The thread must therefore hold no prefix hash,
 * which is the key to other entries.
 */
function withoutPrefixHashes({ placements, read, thinkingFrom: _, ...thread }: JsonObject): JsonObject {
  return {
    ...thread,
    placements: (placements as JsonObject[]).filter(({ at }) => at === undefined),
    warm: {},
    read: read && { ...read, at: '' },
  };
}

async function encryptMemory(sql: Sql): Promise<void> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: { key: string; expires: number | null; value: string }[] = await sql.all(
      `SELECT key, expires, value FROM memory WHERE key > ? AND (${IS_CONVERSATION_MEMORY}) ORDER BY key LIMIT ?`,
      after,
      PAGE_ROWS,
    );
    if (rows.length === 0) return;
    const encrypted = rows.flatMap((row) => {
      const name: string = JSON.parse(row.key);
      const entry = parseJson(row.value) as { value: JsonObject };
      const value = /(^|\/)thread:\w+$/.test(name) ? withoutPrefixHashes(entry.value) : entry.value;
      const key = deriveEntryKey(name);
      return [escapeName(sql, key.id), row.expires, writeJson({ ...entry, value: encrypt(key, writeJson(value)) })];
    });
    await sql.run(`DELETE FROM memory WHERE key ${sql.inList}`, JSON.stringify(rows.map(({ key }) => key)));
    await sql.run(
      `INSERT INTO memory (key, expires, value) VALUES ${toPlaceholders(rows.length, '(?, ?, ?)')}`,
      ...encrypted,
    );
    after = rows.at(-1)?.key;
  }
}

/** A check keeps the name that the same command now gets, so that its next pass still cancels its failure. */
async function upgradeWorkStates(sql: Sql): Promise<void> {
  for (const row of await sql.all<{ workspace: string; state: string }>('SELECT workspace, state FROM work')) {
    const state: WorkState = JSON.parse(row.state);
    const renamed = state.checks.map((check) => ({ ...check, name: scrubCommandLine(check.name) }));
    const checks = renamed.filter((check) => check === renamed.findLast(({ name }) => name === check.name));
    const upgraded = JSON.stringify(upgradePasses({ ...state, checks }));
    if (upgraded !== row.state) await sql.run('UPDATE work SET state = ? WHERE workspace = ?', upgraded, row.workspace);
  }
}

async function scrubWorkEvents(sql: Sql): Promise<void> {
  for (let after: { workspace: string; key: string } | undefined = { workspace: '', key: '' }; after; ) {
    const rows: { workspace: string; key: string; event: string }[] = await sql.all(
      `SELECT workspace, key, event FROM work_events WHERE (workspace, key) > (?, ?) AND event LIKE '%"name":%'
       ORDER BY workspace, key LIMIT ?`,
      ...[after.workspace, after.key, PAGE_ROWS],
    );
    for (const { workspace, key, event: json } of rows) {
      const event: { name?: string } = JSON.parse(json);
      const name = event.name && scrubCommandLine(event.name);
      if (name === event.name) continue;
      const scrubbed = JSON.stringify({ ...event, name });
      await sql.run('UPDATE work_events SET event = ? WHERE workspace = ? AND key = ?', scrubbed, workspace, key);
    }
    after = rows.at(-1);
  }
}

/** Scrubs each string of the JSON in `column`, in the rows that `where` picks. */
async function scrubJson(sql: Sql, table: string, key: string, column: string, where: string): Promise<void> {
  const scrub = createScrubber();
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: { key: string; json: string }[] = await sql.all(
      `SELECT ${key} AS key, ${column} AS json FROM ${table} WHERE ${key} > ? AND ${where} ORDER BY ${key} LIMIT ?`,
      after,
      PAGE_ROWS,
    );
    for (const row of rows) {
      const json = JSON.stringify(JSON.parse(row.json), (_, value) =>
        typeof value === 'string' ? scrub(value) : value,
      );
      if (json !== row.json) await sql.run(`UPDATE ${table} SET ${column} = ? WHERE ${key} = ?`, json, row.key);
    }
    after = rows.at(-1)?.key;
  }
}

export async function hideStoredText(sql: Sql): Promise<void> {
  await encryptMemory(sql);
  await upgradeWorkStates(sql);
  await scrubWorkEvents(sql);
  await scrubJson(sql, 'memory', 'key', 'value', `key LIKE '"plan/kept/%'`);
  await scrubJson(sql, 'journal', 'id', 'entry', `book LIKE '"decisions/%'`);
}
