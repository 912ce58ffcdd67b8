import type { Metered } from '../../budget/meter.ts';
import type { Env } from '../../config/variables.ts';
import type { Config } from '../../core/config.ts';
import { digest } from '../../core/hash.ts';
import type { Nanos } from '../../core/money.ts';
import { childEnvironment } from '../../launch/environment.ts';
import { type Scrubber, secretsInEnvironment } from '../../lib/secrets/scrub.ts';
import type { Desk } from '../desk.ts';
import { scrubberOf } from '../files.ts';
import { withoutRepositoryVariables } from '../git.ts';
import { type Ran, supervise } from '../supervise.ts';
import type { LoopSettings } from './settings.ts';

export const MINUTE_MS = 60_000;

export interface Loop extends Desk {
  /** As they were before any worker ran. */
  settings: LoopSettings;
  /** Tells the person, on standard error. */
  say(text: string): void;
  /** By this command so far, its workers included. */
  spent(): Nanos;
  /** Starts a proxy for a worker. */
  serve(config: Config): Promise<{ url: string; metered(): Metered; close(deadlineMs: number): Promise<void> }>;
}

interface LineOptions {
  /** What it is part of, such as an item's id. Its processes can be found by this. */
  owner: string;
  /** By default the user's checkout. */
  cwd?: string;
  /** The only ways in for text from a model, a commit or an issue. */
  variables?: Env;
  input?: string;
  timeoutMs?: number;
}

/** Names the processes and the folder of one owner, apart from those of any other workspace or home. */
export function markOf({ services, workspace }: Desk, owner: string): string {
  return `${digest(services.config.home, workspace).slice(0, 12)}_${owner}`;
}

export function commandEnvironment({ services }: Desk): Env {
  return childEnvironment(withoutRepositoryVariables(process.env), services.config);
}

/** What a command prints is stored and shown to models, and a failing check often prints its settings. */
export function outputScrubberOf(desk: Desk): Scrubber {
  return scrubberOf(desk, secretsInEnvironment(process.env));
}

/** Runs a line that a person wrote or approved, in a shell that has no provider's key. */
export async function runLine(loop: Loop, command: string, options: LineOptions): Promise<Ran> {
  const { owner, cwd = loop.root, variables, input, timeoutMs = loop.settings.commandMinutes * MINUTE_MS } = options;
  const env = { ...commandEnvironment(loop), ...variables };
  loop.progress(command);
  const job = { command, cwd, env, input, timeoutMs, mark: markOf(loop, owner), signal: loop.signal };
  const ran = await supervise(job).finally(() => loop.progress(''));
  const scrub = outputScrubberOf(loop);
  return { ...ran, stdout: scrub(ran.stdout), output: scrub(ran.output) };
}
