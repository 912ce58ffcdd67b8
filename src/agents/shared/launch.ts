// How an agent's folder tells `tiergate run` to point the agent at a proxy for one run.
import type { Env } from '../../config/variables.ts';
import type { SelfCommand } from './install.ts';

/** The name under which an agent lists the proxy among its providers. */
export const PROVIDER_NAME = 'tiergate';
/** The variable for the run's token. It is never passed as an argument, since other users can read those. */
export const RUN_TOKEN_VARIABLE = 'TIERGATE_RUN_TOKEN';
/** Tells `status --line` that the agent already shows who answered. */
export const SESSION_SHOWN_VARIABLE = 'TIERGATE_SESSION_SHOWN';

/** The proxy that the agent is to use, and how the user started the agent. */
export interface LaunchContext {
  /** Has no path, not even `/v1`. */
  url: string;
  token: string;
  model: string;
  /** The model name that is routed. Absent if there are no tiers. */
  routedModel?: string;
  /** Reads JSON with a `session_id`, and prints who answered in that session. Absent if nobody is watching. */
  statusCommand?: SelfCommand;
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
  saveFiles?(): void;
}

/** How to point one agent at the proxy without touching its user's files. */
export interface Launcher {
  /** The model that the agent's own arguments name, if any. `isListed` says whether the catalogue has an id. */
  readModel(args: string[], isListed: (id: string) => boolean): string | undefined;
  setUp(context: LaunchContext): LaunchSetup;
}

/** What an agent's settings say of the proxy, under both `run` and `install`. */
export type ProxyConnection = Pick<LaunchContext, 'url' | 'token' | 'model' | 'limits'>;
