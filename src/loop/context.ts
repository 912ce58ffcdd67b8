import type { WorkflowContext } from '../adviser/context.ts';
import { createWorkflowScrubber } from '../adviser/files.ts';
import type { MeteredSpend } from '../budget/meter.ts';
import type { Config } from '../core/config.ts';
import type { Nanos } from '../core/money.ts';
import { digest } from '../lib/hash.ts';
import { listEnvironmentSecrets, type Scrubber } from '../lib/secrets/scrub.ts';
import type { LoopSettings } from './settings.ts';

export const MINUTE_MS = 60_000;

export interface LoopContext extends WorkflowContext {
  /** As they were before any worker ran. */
  settings: LoopSettings;
  /** Tells the person, on standard error. */
  say(text: string): void;
  /** By this command so far, its workers included. */
  spent(): Nanos;
  /** Starts a proxy for a worker. */
  serve(config: Config): Promise<{ url: string; metered(): MeteredSpend; close(deadlineMs: number): Promise<void> }>;
}

/** Names the processes and the folder of one owner, apart from those of any other workspace or home. */
export function toOwnerMark({ services, workspace }: WorkflowContext, owner: string): string {
  return `${digest(services.config.home, workspace).slice(0, 12)}_${owner}`;
}

/** What a command prints is stored and shown to models, and a failing check often prints its settings. */
export function createOutputScrubber(desk: WorkflowContext): Scrubber {
  return createWorkflowScrubber(desk, listEnvironmentSecrets(process.env));
}
