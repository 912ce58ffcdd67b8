// A process that holds money keeps a connection of its own open, with an advisory lock on its name. The server
// releases the lock when the connection ends, which a death causes and a suspension does not.
//
// A restart or a cut network ends it too. The process then takes its lock again, and is given a moment to do so. One
// that is cut off for longer is charged as if it had died, and corrects that when it is back.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { ProcessLiveness } from '../engine.ts';
import { type PostgresConnection, toLockNumber } from './connection.ts';
import { SESSION_SETTINGS, toClientConfig } from './session.ts';

const CHECK_MS = 500;
/** Time for a holder to notice the loss at one check, and to take its lock again at the next. */
const SECOND_LOOK_MS = 4 * CHECK_MS;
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

  async function unlockedAmong(holders: string[]): Promise<string[]> {
    if (holders.length === 0) return [];
    const rows = await connection.read((sql) =>
      sql.all<{ lock: number }>(
        `SELECT value::bigint AS lock FROM json_array_elements_text(?)
         WHERE pg_postmaster_start_time() < now() - interval '${GRACE_MS} milliseconds'
           AND pg_try_advisory_xact_lock(value::bigint)`,
        JSON.stringify(holders.map(toLockNumber)),
      ),
    );
    // What cut us off may have cut them off too.
    if (performance.now() - Math.max(lostAt, connection.troubledAt()) < GRACE_MS) return [];
    return holders.filter((holder) => rows.some(({ lock }) => lock === toLockNumber(holder)));
  }

  return {
    async enrol() {
      timer ??= setTimeout(keepLock, CHECK_MS).unref();
      locked ??= takeLock();
      await locked;
      return self;
    },
    async deadAmong(holders) {
      const suspects = await unlockedAmong(holders.filter((holder) => holder !== self));
      if (suspects.length === 0) return [];
      await sleep(SECOND_LOOK_MS);
      return unlockedAmong(suspects);
    },
    async leave() {
      left = true;
      clearTimeout(timer);
      await locked?.then((client) => client.end()).catch(() => {});
    },
  };
}
