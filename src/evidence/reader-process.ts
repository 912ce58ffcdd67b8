// A server reads working trees in a child process. Starting git copies the page tables of the process that starts it,
// so in the server itself each of a reading's git commands would stop every request for several milliseconds.
import { type ChildProcess, fork } from 'node:child_process';
import { shippedPath } from '../lib/package.ts';
import type { ReadTreeEvent, TreeEvent, TreeQuery } from './inspect.ts';

/** The process ends after this long without work, and the next reading starts another. */
const IDLE_MS = 10 * 60_000;

/** `runners` is sent only when it has changed. */
export type ReaderRequest = { id: number } & Omit<TreeQuery, 'runners'> & Partial<Pick<TreeQuery, 'runners'>>;
export type ReaderReply = { id: number; event?: TreeEvent; error?: string };

export interface ReaderProcess {
  read: ReadTreeEvent;
  close(): void;
}

interface RunningReader {
  child: ChildProcess;
  pending: Map<number, (reply: ReaderReply) => void>;
  idleTimer: NodeJS.Timeout;
  runners?: TreeQuery['runners'];
}

export function createReaderProcess(): ReaderProcess {
  let running: RunningReader | undefined;
  let lastId = 0;

  function stop(reader: RunningReader, cause: string): void {
    if (running === reader) running = undefined;
    clearTimeout(reader.idleTimer);
    reader.child.kill();
    for (const [id, finish] of reader.pending) finish({ id, error: `The process that reads working trees ${cause}.` });
  }

  function start(): RunningReader {
    const child = fork(shippedPath('dist', 'src', 'evidence', 'reader-main.js'), {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const idleTimer = setTimeout(() => stop(reader, 'did not answer'), IDLE_MS).unref();
    const reader: RunningReader = { child, pending: new Map(), idleTimer };
    child.on('message', (reply: ReaderReply) => reader.pending.get(reply.id)?.(reply));
    child.on('error', (error) => stop(reader, `failed: ${error.message}`));
    child.on('exit', (code, signal) => stop(reader, `ended with ${signal ?? code}`));
    return reader;
  }

  return {
    read({ runners, ...query }) {
      running ??= start();
      const reader = running;
      const id = ++lastId;
      reader.idleTimer.refresh();
      const request: ReaderRequest = { id, ...query, runners: runners === reader.runners ? undefined : runners };
      reader.child.send(request);
      reader.runners = runners;
      return new Promise((resolve, reject) => {
        reader.pending.set(id, ({ event, error }) => {
          reader.pending.delete(id);
          if (error === undefined) resolve(event);
          else reject(new Error(error));
        });
      });
    },
    close: () => running && stop(running, 'was closed'),
  };
}
