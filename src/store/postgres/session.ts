// One connection to the server: how it is set up, and how our SQL is put to it.
import pg from 'pg';
import { digest } from '../../lib/hash.ts';
import { type Sql, type SqlValue, STORE_TIMEOUT_MS } from '../engine.ts';

/** An index row takes about 2,700 bytes, and ours have up to four names from outside. */
const MAX_NAME_BYTES = 600;
const KEPT_CHARS = 150;

/**
 * A suspended process must not keep the balances locked, so the server ends its idle transaction. The keep-alives let
 * the server notice within two minutes that a machine has gone. Compiling a query takes longer than any of ours runs.
 */
export const SESSION_SETTINGS = `
  SET search_path = tiergate;
  SET jit = off;
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = 3000;
  SET lock_timeout = ${STORE_TIMEOUT_MS};
  SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6`;

export function toClientConfig(url: string): pg.ClientConfig {
  // Every count and amount that we store is an exact JavaScript number.
  const types = new pg.TypeOverrides();
  for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
  return {
    connectionString: url,
    fallback_application_name: 'tiergate',
    connectionTimeoutMillis: STORE_TIMEOUT_MS,
    query_timeout: 2 * STORE_TIMEOUT_MS,
    keepAlive: true,
    types,
  };
}

function toIndexable(text: string): string {
  if (Buffer.byteLength(text) <= MAX_NAME_BYTES && !text.includes('\0') && text.isWellFormed()) return text;
  return `${text.slice(0, KEPT_CHARS).replaceAll('\0', '').toWellFormed()}…${digest(JSON.stringify(text))}`;
}

export function createSql(client: pg.ClientBase): Sql {
  function ask(query: string, values: SqlValue[]): Promise<pg.QueryResult> {
    let count = 0;
    return client.query(
      query.replaceAll('?', () => `$${++count}`),
      values,
    );
  }
  return {
    all: async (query, ...values) => (await ask(query, values)).rows,
    run: async (query, ...values) => (await ask(query, values)).rowCount ?? 0,
    inList: '= ANY (ARRAY(SELECT json_array_elements_text(?)))',
    name: toIndexable,
  };
}
