// The context that the adviser's and the loop's commands run in. The command line and the MCP server each open one.

import type { InProcessCaller, SendMessage } from '../gateway/in-process.ts';
import type { Services } from '../gateway/services.ts';
import { UsageError } from '../lib/errors.ts';

export interface WorkflowContext {
  services: Services;
  /** Its requests reach this process's gateway, that of the enclosing `tiergate run`, or a routing helper. */
  sender(caller: InProcessCaller): SendMessage;
  /** Whether an agent's own login makes the calls, through its routing helper. Absent for a command that needs keys. */
  usesLogin?: boolean;
  /** The workspace's name in the store. */
  workspace: string;
  /** The workspace's top folder. Nothing outside it is read. */
  root: string;
  /** What the user's relative paths start from. */
  directory: string;
  /** Fires when the user interrupts. */
  signal: AbortSignal;
  /** Shows a short status line. An empty text clears it. */
  progress(text: string): void;
}

/** Why a workflow ended with no verdict. A failure never counts as an approval. */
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

/** A file, or git's output, may not or cannot be shown to a model. */
export class NotShownError extends UsageError {
  readonly reason: 'secret' | 'too large' | 'unreadable';

  constructor(reason: NotShownError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function createInterruptedError(): WorkflowError {
  return new WorkflowError('interrupted', 'Interrupted, so there is no verdict. The cost so far was recorded.');
}
