// The input and the decision of a hook in one form for all agents, and the adapter that translates for one agent.
import type { ShellExit } from '../../core/tool-effect.ts';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { toNonEmptyString } from './traffic.ts';

export type HookDecision = { context: string } | { deny: string } | { block: string } | { subagentModel: string };

export interface HookInput {
  session: string;
  cwd: string;
  subagent?: string;
  model?: string;
  transcript?: string;
  /** The agent is in plan mode. It may write no file, so it could not comply with a guard. */
  planning: boolean;
  /** Empty outside the tool events. */
  tool: string;
  input: JsonObject;
  /** Everything that the agent sent. */
  fields: JsonObject;
}

export interface Delegation {
  prompt: string;
  /** The subagent continues the main agent's conversation, so no requirement can be lost in its prompt. */
  fork: boolean;
}

/** How a tool call ended: the text that the model sees, and whatever the agent tells a hook beyond that. */
export interface HookToolResult {
  /** The tool's name in the agent's requests, if its hooks use a different one. */
  name?: string;
  text: string;
  isError: boolean;
  exit?: ShellExit;
}

export interface HookAdapter {
  /** Renames the fields of an input to those that `parseHookInput` reads. Undefined means that the input is ignored. */
  toCommonFields?(fields: JsonObject): JsonObject | undefined | Promise<JsonObject | undefined>;
  /** Which of the ids in a hook's input also appear in the agent's requests, so that the two can be matched. */
  sharedIds: 'session and call' | 'session' | 'none';
  /** The tools that edit files or run commands. */
  workTools: string[];
  /** A `cd` lasts from call to call, so a hook's `cwd` is where the command ended, not where it started. */
  keepsDirectory?: boolean;
  /** The tool that adds a task to the agent's own task list. */
  taskTool?: string;
  /** Returns undefined unless the tool call starts a subagent. */
  readDelegation?(hook: HookInput): Delegation | undefined;
  /**
   * The model that a delegation would run on, or `inherit`, or undefined if that is not known.
   * Only for an agent that lets a hook change that model. `root` is the workspace's root.
   */
  findSubagentModel?(hook: HookInput, root: string): string | undefined;
  /** Whether this end of a session leaves its teammates without a lead. Only for an agent that runs them in tmux. */
  endsTeam?(hook: HookInput): boolean;
  readResult(hook: HookInput): HookToolResult;
  /** Writes a decision as the JSON that the agent expects. */
  render(decision: HookDecision, hook: HookInput): JsonObject;
}

export function toObjectOrEmpty(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function parseHookInput(fields: JsonObject, isToolEvent: boolean): HookInput {
  function readRequired(name: string): string {
    const value = toNonEmptyString(fields[name]);
    if (!value) throw new UsageError(`the input has no ${name}. Check that the event and --host match the agent's.`);
    return value;
  }
  const { tool_input: input = {} } = fields;
  if (!isObject(input)) throw new UsageError("the input's tool_input is not an object. Check that --host is right.");
  return {
    session: readRequired('session_id'),
    cwd: toNonEmptyString(fields.cwd) ?? process.cwd(),
    subagent: toNonEmptyString(fields.agent_id),
    model: toNonEmptyString(fields.model),
    transcript: toNonEmptyString(fields.transcript_path),
    planning: fields.permission_mode === 'plan',
    tool: isToolEvent ? readRequired('tool_name') : '',
    input,
    fields,
  };
}

/** Writes a decision in Claude Code's format, which most other agents with hooks have adopted. */
export function renderCommonDecision(decision: HookDecision): JsonObject {
  if ('block' in decision) return { decision: 'block', reason: decision.block };
  if ('context' in decision) {
    return { hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext: decision.context } };
  }
  if (!('deny' in decision)) return {};
  const denial = { permissionDecision: 'deny', permissionDecisionReason: decision.deny };
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } };
}
