// The terms in which an agent's tools are described.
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

/** What an agent says of a command. */
export interface ShellOutcome {
  output: string;
  exit: ShellExit;
  /** The agent's name for it while it goes on in the background. */
  job?: string;
  /** The agent states no exit code. This one follows from what it leaves out. */
  implied?: boolean;
}

/** An act, which with `overlaps` may have begun before the one in front of it had ended. */
export type ReportedAction = ToolEffect & { job?: string; overlaps?: boolean };

/** Later word of a command in the background, which is named by its job or by the call that began it. */
export interface BackgroundUpdate extends ShellOutcome {
  kind: 'news';
  job: string;
  callId?: string;
}

export type ToolReport = ReportedAction | BackgroundUpdate;

export interface AgentToolSpec {
  /** Tools that take the path of the file. */
  edit?: string[];
  /** Tools that take a patch. */
  patch?: string[];
  /** How the result of an edit that was not made opens, where no error flag says so. */
  rejected?: RegExp;
  /** How the result of any call that never ran opens. */
  neverRan?: RegExp;
  shell: {
    tools: string[];
    /** The parameter that names the directory to run in. */
    directory?: string;
    /** Undefined for a result that is not in this agent's form. */
    ending(call: CompletedToolCall): ShellOutcome | undefined;
    /** Set if a `cd` lasts from call to call. Captures where a result says that the shell was put back. */
    resetTo?: RegExp;
  };
  /** Reads the tools that fit none of the above, and gives undefined for the rest. */
  read?(call: CompletedToolCall): ToolReport[] | undefined;
  /** A tool that calls another, given by `name` and `arguments`. */
  wrapper?: string;
  /** Reads the inside of a `<task-notification>`. */
  notification?(text: string): BackgroundUpdate | undefined;
  /** Whether this call may begin before the earlier ones of its message have ended. */
  overlaps?(call: CompletedToolCall): boolean;
  /** For calls that answer before they are done, and are carried on by another. */
  pauses?: {
    /** The name under which this call has paused. */
    pausedAs(call: CompletedToolCall): string | undefined;
    waitsFor(call: CompletedToolCall): string | undefined;
    /** The paused call, as if it had not answered until now. */
    resumed(paused: CompletedToolCall, wait: CompletedToolCall): CompletedToolCall;
  };
}

export const EXIT_UNKNOWN: ShellExit = { kind: 'untold' };
export const EXIT_RUNNING: ShellExit = { kind: 'running' };
export const EXIT_INTERRUPTED: ShellExit = { kind: 'cut' };

/** A negative code stands for a signal. */
export function toExit(code: string | number | undefined): ShellExit {
  if (code === undefined) return EXIT_UNKNOWN;
  return Number(code) < 0 ? EXIT_INTERRUPTED : { kind: 'code', code: Number(code) };
}

/** The inside of the first element of this name. */
export function readElement(text: string, tag: string): string | undefined {
  const opening = new RegExp(`<${tag}(?: [^<>]{0,100})?>`).exec(text);
  const from = opening ? opening.index + opening[0].length : text.length;
  const to = text.indexOf(`</${tag}>`, from);
  return to < 0 ? undefined : text.slice(from, to);
}
