// How an agent's folder describes the agent's tools, so that edits and commands can be read from its tool calls.
import type { ShellExit, ToolEffect } from '../../core/tool-effect.ts';
import type { JsonObject } from '../../lib/json.ts';

/** A tool call with its result. */
export interface CompletedToolCall {
  name: string;
  input: JsonObject;
  result: string;
  /** The blocks of text that make up the result, if there are several. */
  parts?: string[];
  /** The result is flagged as an error. Not every protocol has such a flag. */
  failed?: boolean;
}

/** What an agent reports about a shell command. */
export interface ShellOutcome {
  output: string;
  exit: ShellExit;
  /** The agent's id for the command while it runs in the background. */
  job?: string;
  /** The agent printed no exit code, and `exit` was inferred from the absence of a failure message. */
  implied?: boolean;
}

/** An edit or a command. With `overlaps`, it may have started before the previous one had ended. */
export type ReportedEffect = ToolEffect & { job?: string; overlaps?: boolean };

/** A later report on a background command, which is identified by its job id or by the call that started it. */
export interface BackgroundUpdate extends ShellOutcome {
  kind: 'update';
  job: string;
  callId?: string;
}

export type ToolReport = ReportedEffect | BackgroundUpdate;

export interface AgentToolSpec {
  /** Tools that edit the file whose path they are given. */
  edit?: string[];
  /** Tools that apply a patch in the format of patch.ts. */
  patch?: string[];
  /** Matches the first line of a rejected edit's result, for protocols that have no error flag. */
  rejected?: RegExp;
  /** Matches the first line of the result of any call that never ran, such as one that the person denied. */
  neverRan?: RegExp;
  shell: {
    tools: string[];
    /** The tool's parameter that names the directory to run in. */
    directoryParameter?: string;
    /** Returns undefined for a result that is not in this agent's format. */
    readOutcome(call: CompletedToolCall): ShellOutcome | undefined;
    /** Set only if a `cd` lasts from call to call. Captures the directory from a result that says it was reset. */
    directoryReset?: RegExp;
  };
  /** Rewrites a call's parameters before it is read, such as paths that start elsewhere than in the workspace. */
  normalizeCall?(call: CompletedToolCall): CompletedToolCall;
  /** Reads the tools that fit none of the above. Returns undefined for any other tool. */
  readCustomTool?(call: CompletedToolCall): ToolReport[] | undefined;
  /** A tool that calls another tool, which its `name` and `arguments` parameters give. */
  wrapper?: string;
  /** Reads the content of a `<task-notification>` element, or a text that `textMarkers.notifications` marks. */
  readNotification?(text: string): BackgroundUpdate | undefined;
  /** Whether this call may start before the earlier calls of the same message have ended. */
  isConcurrent?(call: CompletedToolCall): boolean;
  /** For calls that return before they are done, and whose remaining output a later call collects. */
  pauses?: {
    /** The id under which this call has paused, if it has. */
    readPauseId(call: CompletedToolCall): string | undefined;
    /** The id of the paused call that this call waits for, if it does. */
    readAwaitedId(call: CompletedToolCall): string | undefined;
    /** Joins the two into the call that would have been seen without the pause. */
    resume(paused: CompletedToolCall, wait: CompletedToolCall): CompletedToolCall;
  };
}

export const EXIT_UNREPORTED: ShellExit = { kind: 'unreported' };
export const EXIT_RUNNING: ShellExit = { kind: 'running' };
export const EXIT_INTERRUPTED: ShellExit = { kind: 'interrupted' };

/** A negative code means that a signal ended the command. */
export function toExit(code: string | number | undefined): ShellExit {
  if (code === undefined) return EXIT_UNREPORTED;
  return Number(code) < 0 ? EXIT_INTERRUPTED : { kind: 'code', code: Number(code) };
}

/** The content of the first element of this name. */
export function readElement(text: string, tag: string): string | undefined {
  const opening = new RegExp(`<${tag}(?: [^<>]{0,100})?>`).exec(text);
  const from = opening ? opening.index + opening[0].length : text.length;
  const to = text.indexOf(`</${tag}>`, from);
  return to < 0 ? undefined : text.slice(from, to);
}
