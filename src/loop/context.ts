import type { WorkflowContext } from '../adviser/context.ts';
import { createWorkflowScrubber } from '../adviser/files.ts';
import type { MeteredSpend } from '../budget/meter.ts';
import type { Config } from '../core/config.ts';
import type { Nanos } from '../core/money.ts';
import type { RequestOverrides } from '../gateway/services.ts';
import { digest } from '../lib/hash.ts';
import { listEnvironmentSecrets, type Scrubber } from '../lib/secrets/scrub.ts';
import type { LoopSettings } from './settings.ts';

export const MINUTE_MS = 60_000;

export interface LoopContext extends WorkflowContext {
  /** Read once, before any worker runs. */
  settings: LoopSettings;
  /** Prints a message on standard error. */
  say(text: string): void;
  /** What this command has spent so far, its workers included. */
  spent(): Nanos;
  /** Adds what a remote worker spent for this command. */
  addSpend(spend: Pick<MeteredSpend, 'cost' | 'estimatedCost' | 'requests'>): void;
  /** The settings came from another machine, so a path in them must not widen the sandbox. */
  isRemoteJob?: boolean;
  /** Starts a proxy for a worker. */
  serve(
    config: Config,
    overrides: RequestOverrides,
  ): Promise<{ url: string; metered(): MeteredSpend; close(deadlineMs: number): Promise<void> }>;
}

/** The name that marks an owner's processes and scratch folder. It differs for each workspace and TIERGATE_HOME. */
export function toOwnerMark({ services, workspace }: WorkflowContext, owner: string): string {
  return `${digest(services.config.home, workspace).slice(0, 12)}_${owner}`;
}

/**
 * Also removes secret environment variables: a failing check often prints them, and its output is stored and shown to
 * models.
 */
export function createOutputScrubber(context: WorkflowContext): Scrubber {
  return createWorkflowScrubber(context, listEnvironmentSecrets(process.env));
}
