// What an agent's plugin and the routing helper say to each other, as lines of JSON on the helper's standard input and
// output. An installed plugin is a copy that may be older than the helper, so a change here needs a new version.
import type { Block, Message } from '../../core/hub.ts';
import type { Effort } from '../../core/model.ts';
import type { Usage } from '../../core/record.ts';
import type { UsageWindow } from '../../core/usage-window.ts';

export type ProtocolVersion = 1;

/** The main thread or a subagent, with the part of its history that the helper does not have. */
export interface ThreadUpdate {
  /** Different for each thread. */
  thread: string;
  isSubagent: boolean;
  /** These two stand for the agent's own. They identify the agent, the session, the subagent and the directory. */
  headers: Record<string, string>;
  system: string;
  /** How many of the messages that were sent before are still there. */
  kept: number;
  added: Message[];
  /** The model that the agent would call, if that is known yet. */
  model?: string;
  /** Set if that is not just the default. The person's choice is left alone, and the agent's own is a pin. */
  pickedBy?: 'person' | 'agent';
  /** What the person gives `/model` to go back to routing, if that is not `default`. */
  routedName?: string;
  effort?: Effort;
  windows: UsageWindow[];
}

export interface StepTarget {
  model: string;
  effort?: Effort;
}

export interface Answer {
  text: string;
  callIds: string[];
}

export interface AttemptReport {
  outcome: 'ok' | 'refused' | 'failed' | 'aborted';
  /** Absent if the agent was told none. */
  usage?: Usage;
  /** The person has seen a part of the answer, so no other model may take over. */
  isCommitted: boolean;
  answer: Answer & { outputChars: number };
  windows: UsageWindow[];
}

export interface SessionStatus {
  /** One line for the person: who answers, why, and what the session has cost. */
  status: string;
  /** The part of it that `tiergate status --line` cannot read from the records. */
  notice?: string;
}

/** Each request of the plugin, and the helper's result. */
export interface HelperMethods {
  open: {
    params: { version: ProtocolVersion; baseUrl?: string; hasApiKey: boolean };
    result: { isProxied: boolean };
  };
  /** Whether routing chose the model that gave this answer, in this run of the agent or in an earlier one. */
  findRouted: { params: { model: string; answer: Answer }; result: { wasRouted: boolean } };
  /** Asks for the text to add to the next request, while the agent can still add it. */
  prepare: {
    params: ThreadUpdate & { prompt?: { text: string; planMode: boolean } };
    result: { text?: string };
  };
  /** Without a `target`, the step goes as the agent meant it to. With `stop`, it is not sent. Without `step`, its end is not reported. */
  start: {
    params: ThreadUpdate;
    result: SessionStatus & { step?: string; target?: StepTarget; text?: string; stop?: string };
  };
  /** The model has begun no answer for a while. */
  check: { params: { step: string }; result: { isDown: boolean } };
  /** With a `target`, that model is to be tried next. */
  end: { params: AttemptReport & { step: string }; result: SessionStatus & { target?: StepTarget } };
}

/** A call that the agent makes for the helper, with its own credentials. */
export interface HostCall {
  model: string;
  prompt: string | Message[];
  system?: string;
  tools?: { name: string; description: string; inputSchema: Record<string, unknown> }[];
  thinking?: boolean;
  schema?: Record<string, unknown>;
  effort?: Effort;
  maxTokens: number;
  timeoutMs: number;
}

/** With no `text`, `content` or `status`, no reply came in time. */
export interface HostCallResult {
  text?: string;
  /** The whole reply to a prompt of messages. It is empty if the model said nothing, as after a refusal. */
  content?: Block[];
  /** The model that the agent asked. */
  model?: string;
  /** The HTTP status of an error. */
  status?: number;
  usage: Usage;
}

export type PluginMessage = { id: number } & (
  | {
      [Method in keyof HelperMethods]: { method: Method; params: HelperMethods[Method]['params'] };
    }[keyof HelperMethods]
  | { callResult: HostCallResult }
);

/** Before its result, the helper may ask for calls, one at a time. */
export type HelperMessage = { id: number } & ({ result: unknown } | { error: string } | { call: HostCall });

/**
 * At any time, the helper may also ask for a call that is part of no request, or cancel one. Its id is negative, and
 * its `callResult` gets no answer.
 */
export type BackgroundMessage = { id: number } & ({ backgroundCall: HostCall } | { cancel: true });
