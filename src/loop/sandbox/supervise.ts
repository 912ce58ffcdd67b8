// Runs an unattended command with a timeout. When this returns, nothing that the command started is still running.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import spawn from 'cross-spawn';
import { createInterruptedError } from '../../adviser/context.ts';
import type { Env } from '../../config/variables.ts';
import { createPrivateFolder, removePrivateFolder, toStartError } from '../../launch/launch.ts';
import { endProcessTree, toMarkVariable, withMarkLimit } from '../../lib/process-tree.ts';

/** This much is kept from each end of the output. */
const MAX_KEPT_CHARS = 32_000;
/** It stands for the middle of a longer output. */
export const CUT_MARK = '\n[...]\n';
/** How long to wait for the pipes to close. A process that escaped could hold them open for ever. */
const DRAIN_MS = 1000;

export interface SupervisedCommand {
  /** A line for the shell, or a program and its arguments. */
  command: string | string[];
  cwd: string;
  env: Env;
  input?: string;
  timeoutMs: number;
  /** Letters, digits and underscores. If this process is killed, `endProcessTree` can still find the command by it. */
  mark: string;
  signal: AbortSignal;
}

export interface SupervisedResult {
  /** Null if it ran out of time, or a signal ended it. */
  code: number | null;
  timedOut: boolean;
  stdout: string;
  /** Both streams, in the order that they came. */
  output: string;
}

function captureOutput(...streams: (Readable | null)[]): () => string {
  let [head, tail, total] = ['', '', 0];
  for (const stream of streams) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      const room = MAX_KEPT_CHARS - head.length;
      head += text.slice(0, room);
      tail = (tail + text.slice(room)).slice(-MAX_KEPT_CHARS);
      total += text.length;
    });
  }
  return () => stripVTControlCharacters(total > 2 * MAX_KEPT_CHARS ? head + CUT_MARK + tail : head + tail);
}

/**
 * Opens a file that holds the text and has no name. Node's pipes are sockets, which cannot be opened as /dev/stdin, and
 * which Cline takes for no input at all.
 */
function openInput(text: string): number {
  const folder = createPrivateFolder(tmpdir());
  try {
    writeFileSync(join(folder, 'input'), text, { mode: 0o600 });
    return openSync(join(folder, 'input'), 'r');
  } finally {
    removePrivateFolder(folder);
  }
}

/** Throws a UsageError for a program that cannot be started, and a WorkflowError when the user interrupts. */
export async function supervise({
  command,
  cwd,
  env,
  input,
  timeoutMs,
  signal,
  ...job
}: SupervisedCommand): Promise<SupervisedResult> {
  if (signal.aborted) throw createInterruptedError();
  const mark = `${job.mark}_${randomBytes(4).toString('hex')}`;
  const [program = '', ...args] = typeof command === 'string' ? [withMarkLimit(command, mark)] : command;
  const stdin = input === undefined || process.platform === 'win32' ? 'pipe' : openInput(input);
  const child = spawn(program, args, {
    cwd,
    stdio: [stdin, 'pipe', 'pipe'],
    env: { ...env, PWD: cwd, [toMarkVariable(mark)]: '1' },
    shell: typeof command === 'string',
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  if (stdin !== 'pipe') closeSync(stdin);
  const [stdout, output] = [captureOutput(child.stdout), captureOutput(child.stdout, child.stderr)];
  const closed = once(child, 'close').catch(() => {});
  child.stdin?.on('error', () => {}).end(input);

  const finished = new AbortController();
  const timeout = sleep(timeoutMs, undefined, { signal: finished.signal });
  const aborted = once(signal, 'abort', { signal: finished.signal });
  try {
    const exit = await Promise.race([
      once(child, 'exit').then(
        ([code]) => ({ code: code as number | null, timedOut: false }),
        (error: unknown) => Promise.reject(toStartError([command].flat()[0] ?? '', error)),
      ),
      timeout.then(() => ({ code: null, timedOut: true })),
      aborted.then(() => Promise.reject(createInterruptedError())),
    ]).finally(() => endProcessTree(mark, child.pid));
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { signal: finished.signal })]);
    return { ...exit, stdout: stdout(), output: output() };
  } finally {
    finished.abort();
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
}

/** How a failed command ended, such as "exited with 1". */
export function describeExit({ code, timedOut }: Pick<SupervisedResult, 'code' | 'timedOut'>): string {
  if (timedOut) return 'ran out of time, and was ended';
  if (code === 127) return 'was not found (exit code 127)';
  return code === null ? 'was ended by a signal' : `exited with ${code}`;
}
