// A process with holds keeps an exclusive lock on an empty file of its own. The kernel releases the lock when
// the process dies and at no other time, which neither a pid (reused, shared by containers) nor a heartbeat (silent
// while a laptop sleeps) can promise.
//
// Only SQLite may open these files. It tracks locks across the connections of a process, whereas closing a
// descriptor opened in any other way would drop the lock.
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import type { ProcessLiveness } from '../engine.ts';
import { createPrivateFile } from './connection.ts';

interface FileLiveness extends ProcessLiveness {
  /** Call it while writing to the store, so that no file is caught between being created and being locked. */
  removeDeadFiles(): Promise<void>;
  leave(): void;
}

function discard(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // Windows keeps a file that another process is probing. Unlocked, it reads as dead, and a later sweep removes it.
  }
}

export function createFileLiveness(folder: string): FileLiveness {
  const self = randomUUID();
  let lock: Database.Database | undefined;

  function hasDied(holder: string): boolean {
    if (holder === self) return false;
    const path = join(folder, holder);
    let probe: Database.Database | undefined;
    try {
      if (!statSync(path, { throwIfNoEntry: false })) return true;
      probe = new Database(path);
      probe.exec('PRAGMA schema_version');
      return true;
    } catch {
      // The file is locked or unreadable, and neither shows that its process has died.
      return false;
    } finally {
      probe?.close();
    }
  }

  return {
    filterDead: async (holders) => holders.filter(hasDied),
    async registerProcess() {
      if (!lock) {
        createPrivateFile(join(folder, self));
        const file = new Database(join(folder, self));
        file.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
        lock = file;
      }
      return self;
    },
    async removeDeadFiles() {
      if (!existsSync(folder)) return;
      for (const holder of readdirSync(folder).filter(hasDied)) discard(join(folder, holder));
    },
    leave() {
      if (!lock) return;
      lock.close();
      lock = undefined;
      discard(join(folder, self));
    },
  };
}
