// Runs git in a workspace for the adviser and the loop, and turns its failures into errors that name the fix.
import { delimiter, isAbsolute } from 'node:path';
import type { Env } from '../../config/variables.ts';
import { UsageError } from '../../lib/errors.ts';
import { runGit } from '../../lib/git.ts';
import { createInterruptedError, NotShownError, type WorkflowContext } from '../context.ts';

const DEFAULT_MAX_BYTES = 256 * 1024 * 1024;
/** Keeps git from running a file monitor that the repository names, and from taking locks just to read. */
const READ_ONLY_FLAGS = ['-c', 'core.fsmonitor=false', '-c', 'core.quotePath=false', '--no-optional-locks'];

/** git sets these for its hooks. If they were inherited, a command in a clone would act on the user's own checkout. */
const REPOSITORY_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

export function withoutRepositoryVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLE.test(name)));
}

const SEARCH_PATH_VARIABLE = /^(PATH|(DY)?LD_\w*PATH|PYTHONPATH|NODE_PATH|PERL5?LIB|RUBYLIB)$/;

/**
 * Drops relative entries, such as `bin` or the empty one in `:/opt/lib`, through which a worker's file could be loaded
 * as a program or a library.
 */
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
  /** `latin1` keeps every byte of a binary output. */
  encoding?: 'latin1';
  /** Added to this process's environment. */
  env?: Env;
  timeoutMs?: number;
  /** An exit code that does not mean failure, as when a search finds nothing. */
  allowedExitCode?: number;
}

/** Runs git at the workspace's root, with no shell, and returns what it prints. */
export async function git(
  { root, signal }: WorkflowContext,
  args: string[],
  options: WorkflowGitOptions = {},
): Promise<string> {
  const { maxBytes = DEFAULT_MAX_BYTES, allowedExitCode, input, encoding, timeoutMs } = options;
  const env = { ...withAbsoluteSearchPaths(withoutRepositoryVariables(process.env)), ...options.env, LC_ALL: 'C' };
  const execOptions = { cwd: root, env, input, encoding, maxBytes, timeoutMs, signal };
  const { error, stdout, stderr } = await runGit([...READ_ONLY_FLAGS, ...args], execOptions);
  if (signal.aborted) throw createInterruptedError();
  if (!error || (allowedExitCode !== undefined && error.code === allowedExitCode)) return stdout;
  if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
    throw new NotShownError('too large', `git printed more than ${maxBytes} bytes. Ask about less.`);
  }
  if (error.killed) throw new UsageError('git ran out of time, and was ended.');
  throw new UsageError(explainGitFailure(error.code, stderr.split('\n', 1)[0] || error.message, root));
}

/** The paths that `git ls-files` gives with these flags, under the usual ignore rules. */
export async function listFiles(context: WorkflowContext, ...flags: string[]): Promise<string[]> {
  return (await git(context, ['ls-files', '-z', '--exclude-standard', ...flags])).split('\0').filter(Boolean);
}

function explainGitFailure(code: unknown, message: string, root: string): string {
  if (code === 'ENOENT') return 'git was not found. Install it, or put it on the PATH.';
  if (!/not a git repository/i.test(message)) return `git failed: ${message}`;
  return `${root} is not in a git repository. Run this inside one, or name one with --workspace.`;
}
