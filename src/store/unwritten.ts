// Costs that could not be written to the store, kept in a local folder so that they outlive the process. Each cost is
// encoded as the name of an empty file, because a full disk nearly always still accepts a new file name.
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RequestOutcome } from '../core/record.ts';
import type { HoldProgress } from './store.ts';

/** Deleting this file frees the space that a folder needs in order to grow by a few hundred names. */
const RESERVE = 'reserve';
const RESERVE_BYTES = 64 * 1024;
const NAME = /^[\w-]+,[a-z]*,[01](,\d+){7}$/;

/** These names are stored, so their form never changes. */
function encode({ holdId, outcome, estimated, cost, ms, usage }: HoldProgress): string {
  const tokens = [usage.input, usage.output, usage.cacheRead, usage.cacheWrite5m, usage.cacheWrite1h];
  return [holdId, outcome, Number(estimated), cost, ms, ...tokens].join(',');
}

function decode(name: string): HoldProgress {
  const [holdId = '', outcome, estimated, ...figures] = name.split(',');
  const [cost = 0, ms = 0, input = 0, output = 0, cacheRead = 0, cacheWrite5m = 0, cacheWrite1h = 0] =
    figures.map(Number);
  const usage = { input, output, cacheRead, cacheWrite5m, cacheWrite1h };
  return {
    holdId,
    outcome: (outcome || undefined) as RequestOutcome | undefined,
    estimated: estimated === '1',
    cost,
    ms,
    usage,
  };
}

export interface UnwrittenCosts {
  /** Makes the folder while there is space for it. */
  prepare(): void;
  keep(progress: HoldProgress[]): void;
  /** Passes what all processes have kept to `write`, and deletes it once that has succeeded. */
  drain(write: (progress: HoldProgress[]) => Promise<void>): Promise<void>;
}

/** If the folder cannot be used either, the last cost that reached the store is charged. No request fails over that. */
export function openUnwrittenCosts(folder: string): UnwrittenCosts {
  const newestNames = new Map<string, string>();
  const remove = (name: string) => rmSync(join(folder, name), { force: true });
  let prepared = false;

  function create(name: string): void {
    const touch = () => closeSync(openSync(join(folder, name), 'w', 0o600));
    try {
      touch();
    } catch {
      prepared = false;
      remove(RESERVE);
      touch();
    }
  }

  return {
    prepare() {
      if (prepared) return;
      prepared = true;
      try {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        writeFileSync(join(folder, RESERVE), Buffer.alloc(RESERVE_BYTES), { flag: 'wx', mode: 0o600 });
      } catch {
        // Usually the reserve is there already.
      }
    },
    keep(progress) {
      for (const each of progress) {
        const [name, earlier] = [encode(each), newestNames.get(each.holdId)];
        try {
          create(name);
          newestNames.set(each.holdId, name);
          if (earlier && earlier !== name) remove(earlier);
        } catch {
          // The earlier estimate remains.
        }
      }
    },
    async drain(write) {
      const names = existsSync(folder) ? readdirSync(folder).filter((name) => NAME.test(name)) : [];
      if (names.length === 0) return;
      await write(names.map(decode));
      newestNames.clear();
      for (const name of names) remove(name);
    },
  };
}
