import { join } from 'node:path';
import { type HookAdapter, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';
import { findSessionsFolder } from './folders.ts';

// Its hooks only record. It ignores what they print at the start and end of a task, and before a tool call they can
// end the whole task but cannot deny the one call.
export const hooks: HookAdapter = {
  sharedIds: 'none',
  workTools: ['editor', 'apply_patch', 'run_commands'],
  toCommonFields(fields) {
    const { id, name, input, durationMs } = toObjectOrEmpty(fields.tool_result);
    const session = toNonEmptyString(toObjectOrEmpty(fields.sessionContext).rootSessionId);
    return {
      ...fields,
      session_id: session ?? fields.taskId,
      // The age of this folder tells when the session began.
      transcript_path: session && join(findSessionsFolder(process.env, process.cwd()), session),
      cwd: [fields.workspaceRoots].flat()[0],
      agent_id: fields.parent_agent_id ? fields.agent_id : undefined,
      tool_call_id: id,
      tool_name: name,
      // A tool also accepts a bare text or list.
      tool_input: typeof input === 'string' || Array.isArray(input) ? { commands: input } : input,
      duration_ms: durationMs,
    };
  },
  readResult({ fields }) {
    const { result, success } = toObjectOrEmpty(fields.postToolUse);
    return { text: toNonEmptyString(result) ?? '', isError: success === false };
  },
  render: () => ({}),
};
