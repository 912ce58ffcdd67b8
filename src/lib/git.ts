// The one place that starts git. It uses no shell. How far a repository is trusted differs between callers, so each
// chooses its own flags and environment.
import { type ExecFileException, execFile, spawnSync } from 'node:child_process';

const DEFAULT_MAX_BYTES = 256 * 1024 * 1024;

export interface GitOptions {
  cwd?: string;
  /** The whole environment. The default is this process's. */
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  /** Of the input and the output. `latin1` keeps every byte of a file name that is not UTF-8. */
  encoding?: 'utf8' | 'latin1';
  maxBytes?: number;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface GitResult {
  /** Null if git exited with 0. Its `code` is the exit code, or a text such as ENOENT if git could not run. */
  error: ExecFileException | null;
  stdout: string;
  stderr: string;
}

/** A failure is returned and not thrown, since some commands answer "no" with their exit code. */
export function runGit(args: string[], options: GitOptions = {}): Promise<GitResult> {
  const { cwd, env, input = '', encoding = 'utf8', maxBytes = DEFAULT_MAX_BYTES, timeoutMs, signal } = options;
  return new Promise((resolve) => {
    const execOptions = { cwd, env, encoding, signal, maxBuffer: maxBytes, timeout: timeoutMs };
    const child = execFile('git', args, execOptions, (error, stdout, stderr) => resolve({ error, stdout, stderr }));
    // git may exit before it has read its input. Its exit code then says what went wrong.
    child.stdin?.on('error', () => {}).end(input, encoding);
  });
}

/** For commands that serve no requests, and so may block. Returns the output, or undefined if git fails. */
export function runGitSync(args: string[], { cwd, env }: Pick<GitOptions, 'cwd' | 'env'> = {}): string | undefined {
  const { status, stdout } = spawnSync('git', args, { cwd, env, encoding: 'utf8', maxBuffer: DEFAULT_MAX_BYTES });
  return status === 0 ? stdout : undefined;
}

/** From `key=value` settings to the flags that apply them to one command. */
export function toConfigFlags(settings: string[]): string[] {
  return settings.flatMap((setting) => ['-c', setting]);
}
