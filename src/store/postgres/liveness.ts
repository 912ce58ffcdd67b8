// A process with holds keeps a dedicated connection open, with an advisory lock on its id. The server releases the lock
// when the connection ends, which happens when the process dies but not when it is suspended. A server restart or a
// network failure ends it too, so the process gets a grace period in which to take its lock again. One that is
// disconnected for longer is charged as if it had died, and corrects the charge when it is back.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { ProcessLiveness } from '../engine.ts';
import { type PostgresConnection, toLockNumber } from './connection.ts';
import { SESSION_SETTINGS, toClientConfig } from './session.ts';

const CHECK_MS = 500;
/** Time for a holder to notice the loss at one check, and to take its lock again at the next. */
const RECHECK_MS = 4 * CHECK_MS;
const GRACE_MS = 3000;

export function createPostgresLiveness(
  url: string,
  connection: PostgresConnection,
): ProcessLiveness & { leave(): Promise<void> } {
  const self = randomUUID();
  let locked: Promise<pg.Client> | undefined;
  let timer: NodeJS.Timeout | undefined;
  let left = false;
  let lostAt = -Infinity;

  async function takeLock(): Promise<pg.Client> {
    const client = new pg.Client(toClientConfig(url)).on('error', () => {});
    try {
      await client.connect();
      // Shared, because the server may not have noticed yet that our last connection is gone.
      await client.query(`${SESSION_SETTINGS}; SELECT pg_advisory_lock_shared(${toLockNumber(self)})`);
      return client;
    } catch (error) {
      locked = undefined;
      void client.end();
      throw error;
    }
  }

  async function keepLock(): Promise<void> {
    locked ??= takeLock();
    const client = await locked.catch(() => undefined);
    const working = await client?.query('SELECT 1').catch(() => {
      locked = undefined;
      void client.end();
    });
    if (!working) lostAt = performance.now();
    if (!left) timer?.refresh();
  }

  async function filterUnlocked(holders: string[]): Promise<string[]> {
    if (holders.length === 0) return [];
    const rows = await connection.read((sql) =>
      sql.all<{ lock: number }>(
        `SELECT value::bigint AS lock FROM json_array_elements_text(?)
         WHERE pg_postmaster_start_time() < now() - interval '${GRACE_MS} milliseconds'
           AND pg_try_advisory_xact_lock(value::bigint)`,
        JSON.stringify(holders.map(toLockNumber)),
      ),
    );
    // An outage that disconnected this process may have disconnected the others too.
    if (performance.now() - Math.max(lostAt, connection.lastOutageAt()) < GRACE_MS) return [];
    return holders.filter((holder) => rows.some(({ lock }) => lock === toLockNumber(holder)));
  }

  return {
    async registerProcess() {
      timer ??= setTimeout(keepLock, CHECK_MS).unref();
      locked ??= takeLock();
      await locked;
      return self;
    },
    async filterDead(holders) {
      const suspects = await filterUnlocked(holders.filter((holder) => holder !== self));
      if (suspects.length === 0) return [];
      await sleep(RECHECK_MS);
      return filterUnlocked(suspects);
    },
    async leave() {
      left = true;
      clearTimeout(timer);
      await locked?.then((client) => client.end()).catch(() => {});
    },
  };
}
