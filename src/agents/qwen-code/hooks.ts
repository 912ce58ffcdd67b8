import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

export const hooks: HookAdapter = {
  sharedIds: 'none',
  workTools: ['edit', 'write_file', 'notebook_edit', 'run_shell_command'],
  taskTool: 'task_create',
  readDelegation({ tool, input }) {
    if (tool !== 'agent' && tool !== 'task') return undefined;
    return { prompt: toNonEmptyString(input.prompt) ?? '', fork: input.subagent_type === 'fork' };
  },
  readResult({ fields }) {
    const error = toNonEmptyString(fields.error);
    const text = error ?? toNonEmptyString(toObjectOrEmpty(fields.tool_response).llmContent) ?? '';
    return { text, isError: error !== undefined, exit: fields.is_interrupt ? { kind: 'interrupted' } : undefined };
  },
  render: renderCommonDecision,
};
