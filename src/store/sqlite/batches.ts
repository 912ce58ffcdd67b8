// Writes that are asked for in one turn of the event loop share a commit, which is most of a small write's cost.
// None returns before that commit, so each is as durable as it would be alone.
import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { WriteTask } from '../engine.ts';

interface PendingWrite {
  work: WriteTask<unknown>;
  askedAt: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

export function createWriteBatcher(commit: <T>(work: WriteTask<T>, askedAt: number) => Promise<T>) {
  const waiting: PendingWrite[] = [];
  let running: Promise<void> | undefined;

  async function commitBatch(batch: PendingWrite[]): Promise<void> {
    try {
      const results = await commit(async (sql) => {
        const results: unknown[] = [];
        for (const { work } of batch) results.push(await work(sql));
        return results;
      }, batch[0]?.askedAt ?? 0);
      for (const [index, write] of batch.entries()) write.resolve(results[index]);
    } catch (error) {
      if (batch.length === 1) return batch[0]?.reject(error);
      // Only one of the writes may have caused the error, so each is retried alone.
      for (const write of batch) await commitBatch([write]);
    }
  }

  async function run(): Promise<void> {
    do {
      await endOfTurn();
      await commitBatch(waiting.splice(0));
    } while (waiting.length > 0);
    running = undefined;
  }

  return {
    add: <T>(work: WriteTask<T>) =>
      new Promise<T>((resolve, reject) => {
        waiting.push({ work, askedAt: performance.now(), resolve, reject });
        running ??= run();
      }),
    finished: () => running,
  };
}
