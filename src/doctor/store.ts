// Opening the store in the usual way would create it, upgrade it and prune it. This only looks, and writes a row unchanged.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Config } from '../core/config.ts';
import type { Sql } from '../store/engine.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { type DoctorResult, fail, pass } from './finding.ts';

const rewriteRow = (sql: Sql) => sql.run('UPDATE health SET checks = checks');

function findNearestExisting(path: string): string {
  return existsSync(path) || dirname(path) === path ? path : findNearestExisting(dirname(path));
}

function isWritableFolder(path: string): boolean {
  try {
    accessSync(path, constants.W_OK | constants.X_OK);
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

async function checkSqlite(path: string): Promise<DoctorResult> {
  const folder = findNearestExisting(dirname(path));
  if (!isWritableFolder(folder)) {
    return fail(`${folder} is not a folder that you can write to.`, 'Make it one, or set TIERGATE_HOME to one.');
  }
  if (!existsSync(path)) return pass(`${path} can be made, and will be at first use.`);
  if (statSync(path).isDirectory())
    return fail(`${path} is a folder.`, 'Name a file in store.url or TIERGATE_STORE_URL.');

  const { connect, createDamageError: damaged } = await import('../store/sqlite/connection.ts');
  const { readVersion: versionOf } = await import('../store/sqlite/migrations.ts');
  const connection = connect(path);
  try {
    const version = await connection.read((sql) => versionOf(sql, path));
    const [checked] = await connection.read((sql) => sql.all<{ quick_check: string }>('PRAGMA quick_check(1)'));
    if (checked?.quick_check !== 'ok') throw damaged(path, 'it fails a check of its pages');
    if (version > 0) await connection.write(rewriteRow);
    return pass(`${path} is intact, and can be written.`);
  } finally {
    await connection.close();
  }
}

const MAY_CREATE = `
  SELECT current_setting('transaction_read_only') = 'off' AND coalesce(
    (SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = 'tiergate'),
    has_database_privilege(current_database(), 'CREATE')
  ) AS may`;

async function checkPostgres(url: string): Promise<DoctorResult> {
  const { connect } = await import('../store/postgres/connection.ts');
  const { redactUrl: titleOf } = await import('../store/postgres/errors.ts');
  const { readVersion: versionOf } = await import('../store/postgres/migrations.ts');
  const [connection, title] = [connect(url), titleOf(url)];
  try {
    if ((await connection.read((sql) => versionOf(sql, title))) > 0) {
      await connection.write(rewriteRow);
      return pass(`${title} can be written.`);
    }
    const [rights] = await connection.read((sql) => sql.all<{ may: boolean }>(MAY_CREATE));
    if (rights?.may) return pass(`${title} is empty, and its tables will be made at first use.`);
    return fail(
      `The tables cannot be made in ${title}.`,
      'Use a server that takes writes, and let this user create or own the schema tiergate.',
    );
  } finally {
    await connection.close();
  }
}

export function checkStore(store: Config['store']): Promise<DoctorResult> {
  return 'url' in store ? checkPostgres(store.url) : checkSqlite(store.path);
}

/** Opening a store would create or upgrade it, so it is opened only if `hasAny` finds that there is something to list. */
export async function listIfStored<T>(
  settings: Config['store'],
  hasAny: (sql: Sql) => Promise<boolean>,
  list: (store: Store) => Promise<T[]>,
): Promise<T[]> {
  if ('path' in settings && !existsSync(settings.path)) return [];
  try {
    const connection =
      'url' in settings
        ? (await import('../store/postgres/connection.ts')).connect(settings.url)
        : (await import('../store/sqlite/connection.ts')).connect(settings.path);
    if (!(await connection.read(hasAny).finally(connection.close))) return [];
    const store = await openStore(settings);
    return await list(store).finally(store.close);
  } catch {
    // The store's own check says what is wrong with it.
    return [];
  }
}
