import { resolve } from 'node:path';
import type { JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { EXIT_RUNNING, EXIT_UNREPORTED } from '../shared/tools.ts';
import { toNonEmptyString } from '../shared/traffic.ts';
import { findParentSession, toGroupId } from './conversation.ts';
import { EDIT_TOOLS, SHELL_TOOL } from './traffic.ts';

/** Grok replaces a value of more than 128 KiB with the start of its JSON, which a lenient parser can still read. */
async function readTruncated(value: unknown): Promise<unknown> {
  return typeof value === 'string' ? (await import('jsonc-parser')).parse(value) : value;
}

function readIds({ session_id: id, transcript_path: path, subagentType }: JsonObject): JsonObject {
  const [session, transcript] = [toNonEmptyString(id), toNonEmptyString(path)];
  if (!session) return {};
  if (!subagentType) return { session_id: toGroupId(session) };
  const parent = transcript && findParentSession(session, transcript);
  return { session_id: toGroupId(parent ?? session), agent_id: session };
}

export const hooks: HookAdapter = {
  sharedIds: 'session and call',
  workTools: [...EDIT_TOOLS, SHELL_TOOL],
  async toCommonFields(fields) {
    // It also stops as it exits, when a block could have no effect.
    if (fields.hook_event_name === 'Stop' && fields.reason !== 'end_turn') return undefined;
    const tasks = [fields.backgroundTasks].flat().map(toObjectOrEmpty);
    return {
      ...fields,
      ...readIds(fields),
      tool_input: await readTruncated(fields.tool_input),
      tool_response: await readTruncated(fields.tool_response),
      stop_hook_active: fields.stopHookActive,
      background_tasks: tasks.map(({ status, agentType }) => ({ status, agent_type: agentType })),
    };
  },
  readDelegation({ tool, input, cwd }) {
    if (tool === 'spawn_subagent') return { prompt: toNonEmptyString(input.prompt) ?? '', fork: false };
    if (tool !== 'workflow') return undefined;
    // A workflow that is only named is one that the person has saved, or a built-in one, so its script does not count.
    const { script, script_path: scriptPath } = toObjectOrEmpty(input.source);
    const path = toNonEmptyString(scriptPath);
    const text = path ? readTextFile(resolve(cwd, path)) : (toNonEmptyString(script) ?? '');
    return { prompt: text + (JSON.stringify(input.args) ?? ''), fork: false };
  },
  readResult({ tool, fields }) {
    const error = toNonEmptyString(fields.error);
    const response = toObjectOrEmpty(fields.tool_response);
    if (error || tool !== SHELL_TOOL) return { text: error ?? '', isError: !response.EditsApplied };
    if (response.type === 'BackgroundTaskStarted') return { text: '', isError: false, exit: EXIT_RUNNING };
    // The exit code of a truncated command may be that of a part that we cannot see.
    const exit = fields.toolInputTruncated ? EXIT_UNREPORTED : undefined;
    return { text: toNonEmptyString(response.output_for_prompt) ?? '', isError: false, exit };
  },
  render: (decision) =>
    'deny' in decision ? { decision: 'deny', reason: decision.deny } : renderCommonDecision(decision),
};
