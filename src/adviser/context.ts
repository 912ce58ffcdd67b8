// What every workflow works with. The command line and the MCP server each open one.

import type { InProcessCaller } from '../gateway/in-process.ts';
import type { Services } from '../gateway/services.ts';
import { UsageError } from '../lib/errors.ts';

export interface WorkflowContext {
  services: Services;
  /** How calls reach a gateway: the one in this process, or that of the `tiergate run` which started it. */
  sender(caller: InProcessCaller): typeof fetch;
  /** The workspace's name in the store. */
  workspace: string;
  /** Its top folder, outside of which nothing is read. */
  root: string;
  /** What the user's relative paths start from. */
  directory: string;
  /** Fires when the user interrupts. */
  signal: AbortSignal;
  /** Says what is going on, in a few words. An empty text says that it is over. */
  progress(text: string): void;
}

/** Why a workflow has no verdict. It is never an approval. */
export type WorkflowFailure =
  'no-key' | 'budget' | 'refused' | 'substituted' | 'malformed' | 'limit' | 'interrupted' | 'upstream' | 'worker';

/** The message names the cause and the fix. */
export class WorkflowError extends Error {
  readonly failure: WorkflowFailure;

  constructor(failure: WorkflowFailure, message: string) {
    super(message);
    this.failure = failure;
  }
}

/** A file, or git's output, that is not shown to a model. */
export class NotShownError extends UsageError {
  readonly reason: 'secret' | 'too large' | 'unreadable';

  constructor(reason: NotShownError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function createInterruptedError(): WorkflowError {
  return new WorkflowError('interrupted', 'Interrupted, so there is no verdict. What was spent is on record.');
}
