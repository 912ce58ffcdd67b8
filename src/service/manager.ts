// What tiergate needs of the system's service manager.
import { spawnSync } from 'node:child_process';
import type { Env } from '../config/variables.ts';
import { UsageError } from '../lib/errors.ts';

export interface ServiceDefinition {
  /** The program and its arguments. */
  command: string[];
  /** These are written to the manager's file, so none holds a secret. */
  env: Record<string, string>;
}

export interface ServiceFileOptions {
  /** Variables that the service must not inherit from the manager. */
  unset: string[];
  stopSeconds: number;
}

export interface ServiceManager {
  name: 'systemd' | 'launchd';
  /** The unit or the property list. */
  file: string;
  /** The command that shows the service's output. */
  logCommand: string;
  format(definition: ServiceDefinition, options: ServiceFileOptions): string;
  /** Reads back what `format` wrote. */
  parse(text: string): ServiceDefinition;
  /** Throws if the manager does not answer. */
  readState(): { isRunning: boolean; startsAtLogin: boolean };
  /** Starts what the file describes, now and at each login. */
  start(): void;
  /** Undoes `start`, and waits until the process has ended. */
  stop(): Promise<void>;
}

/** Marks the file as ours, so that one written by the user is never replaced or removed. */
export const FILE_MARK = 'Written by `tiergate service install`, which replaces any edit.';

export function attemptCommand(command: string[], env: Env): { ok: boolean; stdout: string; problem: string } {
  const [program = '', ...args] = command;
  const { status, stdout, stderr, error } = spawnSync(program, args, { env, encoding: 'utf8' });
  return {
    ok: status === 0,
    stdout: stdout ?? '',
    problem: error?.message ?? (stderr.trim() || `exit code ${status}`),
  };
}

export function requireCommand(command: string[], env: Env, fix = ''): string {
  const { ok, stdout, problem } = attemptCommand(command, env);
  if (!ok) throw new UsageError(`\`${command.join(' ')}\` failed (${problem}). ${fix}`.trim());
  return stdout;
}
