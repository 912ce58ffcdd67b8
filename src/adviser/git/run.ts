import { execFile } from 'node:child_process';
import { delimiter, isAbsolute } from 'node:path';
import type { Env } from '../../config/variables.ts';
import { UsageError } from '../../lib/errors.ts';
import { createInterruptedError, NotShownError, type WorkflowContext } from '../context.ts';

const DEFAULT_MAX_BYTES = 256 * 1024 * 1024;
/** Looking runs no monitor that the repository names, and takes no lock. */
const READ_ONLY_FLAGS = ['-c', 'core.fsmonitor=false', '-c', 'core.quotePath=false', '--no-optional-locks'];

/** git sets these for its hooks. They would turn a command in a worktree on the user's own checkout. */
const REPOSITORY_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

export function withoutRepositoryVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)));
}

const SEARCH_PATH_VARIABLE = /^(PATH|(DY)?LD_\w*PATH|PYTHONPATH|NODE_PATH|PERL5?LIB|RUBYLIB)$/;

/** An entry such as `bin`, or the empty one in `:/opt/lib`, would find a worker's file as any program or library. */
export function withAbsoluteSearchPaths(env: Env): Env {
  const entries = Object.entries(env).flatMap(([name, value]) => {
    if (!SEARCH_PATH_VARIABLE.test(name)) return [[name, value]];
    const folders = (value ?? '').split(delimiter).filter(isAbsolute);
    return folders.length > 0 ? [[name, folders.join(delimiter)]] : [];
  });
  return Object.fromEntries(entries);
}

export interface WorkflowGitOptions {
  maxBytes?: number;
  input?: string | Buffer;
  /** Beside this process's own. */
  env?: Env;
  timeoutMs?: number;
  /** An exit code that is no failure, as when a search finds nothing. */
  alsoFine?: number;
}

/** Runs git at the workspace's root, with no shell, and returns what it prints. */
export function git(
  { root, signal }: WorkflowContext,
  args: string[],
  options: WorkflowGitOptions = {},
): Promise<string> {
  const { maxBytes = DEFAULT_MAX_BYTES, alsoFine, input, timeoutMs } = options;
  const env = { ...withAbsoluteSearchPaths(withoutRepositoryVariables(process.env)), ...options.env, LC_ALL: 'C' };
  return new Promise((resolve, reject) => {
    const how = { cwd: root, env, signal, maxBuffer: maxBytes, timeout: timeoutMs };
    execFile('git', [...READ_ONLY_FLAGS, ...args], how, (error, stdout, stderr) => {
      if (signal.aborted) return reject(createInterruptedError());
      if (!error || (alsoFine !== undefined && error.code === alsoFine)) return resolve(stdout);
      if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
        return reject(new NotShownError('too large', `git printed more than ${maxBytes} bytes. Ask about less.`));
      }
      if (error.killed) return reject(new UsageError('git ran out of time, and was ended.'));
      reject(new UsageError(explainGitFailure(error.code, stderr.split('\n', 1)[0] || error.message, root)));
    })
      .stdin?.on('error', () => {})
      .end(input);
  });
}

/** The paths that `git ls-files` gives with these flags, under the usual ignore rules. */
export async function listFiles(desk: WorkflowContext, ...flags: string[]): Promise<string[]> {
  return (await git(desk, ['ls-files', '-z', '--exclude-standard', ...flags])).split('\0').filter(Boolean);
}

function explainGitFailure(code: unknown, said: string, root: string): string {
  if (code === 'ENOENT') return 'git was not found. Install it, or put it on the PATH.';
  if (!/not a git repository/i.test(said)) return `git failed: ${said}`;
  return `${root} is not in a git repository. Run this inside one, or name one with --workspace.`;
}
