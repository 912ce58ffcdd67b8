import pg from 'pg';
import { getErrorMessage, StoreError } from '../../lib/errors.ts';
import { getErrorCode } from '../engine.ts';

/** The URL without its user, password and options. */
export function redactUrl(url: string): string {
  return url.replace(/\?.*/s, '').replace(/\/\/.*@/s, '//');
}

/** By SQLSTATE: a lost or refused connection, a shutdown, a deadlock, a lock or a session that timed out. */
const TRANSIENT_CODES = /^(08|57P0|53300|40001|40P01|55P03|25P03)/;

/** Whether the same work may succeed in a moment. The driver gives a broken connection no code. */
export function isTransientDatabaseError(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return TRANSIENT_CODES.test(getErrorCode(error));
  return (
    /^E[A-Z_]+$/.test(getErrorCode(error).replace(/^ERR_.*/, '')) || /connection|timeout/i.test(getErrorMessage(error))
  );
}

const FIXES: [RegExp, string][] = [
  [/^28/, 'Check the user and password in store.url (TIERGATE_STORE_URL).'],
  [/^3D/, 'Create the database, or correct its name in store.url (TIERGATE_STORE_URL).'],
  [
    /^42501/,
    'Let this user create the schema tiergate in the database, or make it the owner of that schema. Remote workers also need tiergate_jobs.',
  ],
  [/^53100/, 'Free some space on its disk.'],
  [/^25006/, 'Point store.url (TIERGATE_STORE_URL) at the server that takes writes.'],
  [/^55P03/, 'Another process is keeping it locked: resume or end that process.'],
  [/^(XX|42P01|42703)/, 'It is damaged and has not been replaced. Restore it from a backup.'],
];

export function toStoreError(url: string, cause: unknown): StoreError {
  if (cause instanceof StoreError) return cause;
  const fix =
    FIXES.find(([code]) => code.test(getErrorCode(cause)))?.[1] ??
    'Make sure that PostgreSQL is running, and that store.url (TIERGATE_STORE_URL) is right.';
  // A name with several addresses fails with a code and no message.
  return new StoreError(
    `The store ${redactUrl(url)} cannot be used (${getErrorMessage(cause) || getErrorCode(cause)}). ${fix}`,
    {
      cause,
    },
  );
}
