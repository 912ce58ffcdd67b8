import type { Env } from '../../config/variables.ts';

/** The name under which an agent lists the proxy among its providers. */
export const PROVIDER_NAME = 'tiergate';
/** Holds the run's token, for agents that read a key from a variable of our choice. Arguments are public. */
export const RUN_TOKEN_VARIABLE = 'TIERGATE_RUN_TOKEN';

/** What an agent is to be pointed at, and what it was started with. */
export interface LaunchContext {
  /** Ends at the port. */
  url: string;
  token: string;
  model: string;
  limits: { context: number; output: number };
  /** The agent's own arguments. */
  args: string[];
  /** The user's variables, without keys. */
  env: Env;
  cwd: string;
  /** A private folder, removed when the agent ends. */
  folder: string;
}

export interface LaunchSetup {
  env: Record<string, string>;
  /** Replaces the agent's arguments. */
  args?: string[];
  /** Saves what the agent left in the private folder, before that is removed. */
  keepFiles?(): void;
}

/** How to point one agent at the proxy without touching its user's files. */
export interface Launcher {
  /** The name of its executable. */
  command: string;
  /** Matches its package's name, or a path inside its installation, with forward slashes. */
  installation: RegExp;
  /** The arguments with which it takes one task from standard input, edits and runs commands unasked, and exits. */
  unattended: string[];
  /** The same, for an agent whose own sandbox cannot be nested in the loop's. */
  unattendedInSandbox?: string[];
  /** The model that its own arguments name, as the proxy would know it. */
  modelIn(args: string[], isListed: (id: string) => boolean): string | undefined;
  setUp(target: LaunchContext): LaunchSetup;
}
