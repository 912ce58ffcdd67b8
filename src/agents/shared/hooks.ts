// What a hook is asked and what it answers, in the same terms for every host.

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
  /** The agent may write nothing, so it could not comply with a guard. */
  planning: boolean;
  /** Empty outside the tool events. */
  tool: string;
  input: JsonObject;
  /** Everything that the host sent. */
  fields: JsonObject;
}

export interface Delegation {
  prompt: string;
  /** It carries on the lead's own conversation, so nothing can be lost in the brief. */
  fork: boolean;
  /** `inherit`, or the model that it would run on. Absent where that is not known, or cannot be changed. */
  model?: string;
}

/** How a tool call ended: the text that the model sees, and whatever the host tells a hook beyond that. */
export interface HookToolResult {
  /** The tool's name in traffic, where that is another. */
  name?: string;
  text: string;
  isError: boolean;
  exit?: ShellExit;
}

export interface HookAdapter {
  /** Its name in traffic. */
  agent: string;
  /** Which of the ids that its hooks give are also in its requests. */
  sharedIds: 'session and call' | 'session' | 'none';
  /** The tools whose results can be edits or checks. */
  workTools: string[];
  /** A `cd` lasts, and a hook's `cwd` is where the command ended, not where it began. */
  followsCd?: boolean;
  taskTool?: string;
  delegation?(hook: HookInput): Delegation | undefined;
  result(hook: HookInput): HookToolResult;
  render(answer: HookDecision, hook: HookInput): JsonObject;
}

export function toObjectOrEmpty(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function parseHookInput(fields: JsonObject, isToolEvent: boolean): HookInput {
  function required(name: string): string {
    const value = toNonEmptyString(fields[name]);
    if (!value) throw new UsageError(`the input has no ${name}. Check that the event and --host match the agent's.`);
    return value;
  }
  const { tool_input: input = {} } = fields;
  if (!isObject(input)) throw new UsageError("the input's tool_input is not an object. Check that --host is right.");
  return {
    session: required('session_id'),
    cwd: toNonEmptyString(fields.cwd) ?? process.cwd(),
    subagent: toNonEmptyString(fields.agent_id),
    model: toNonEmptyString(fields.model),
    transcript: toNonEmptyString(fields.transcript_path),
    planning: fields.permission_mode === 'plan',
    tool: isToolEvent ? required('tool_name') : '',
    input,
    fields,
  };
}

/** The answers that the hosts with hooks of their own have in common. */
export function renderCommonDecision(answer: HookDecision): JsonObject {
  if ('block' in answer) return { decision: 'block', reason: answer.block };
  if ('context' in answer) {
    return { hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext: answer.context } };
  }
  if (!('deny' in answer)) return {};
  const denial = { permissionDecision: 'deny', permissionDecisionReason: answer.deny };
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...denial } };
}
