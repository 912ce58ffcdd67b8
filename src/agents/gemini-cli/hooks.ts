import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

export const hooks: HookAdapter = {
  sharedIds: 'none',
  workTools: ['replace', 'write_file', 'run_shell_command'],
  taskTool: 'tracker_create_task',
  readDelegation: ({ tool, input }) =>
    tool === 'invoke_agent' ? { prompt: toNonEmptyString(input.prompt) ?? '', fork: false } : undefined,
  readResult({ fields }) {
    const { llmContent, error } = toObjectOrEmpty(fields.tool_response);
    return { text: toNonEmptyString(llmContent) ?? '', isError: Boolean(error) };
  },
  render: (decision) =>
    'deny' in decision ? { decision: 'deny', reason: decision.deny } : renderCommonDecision(decision),
};
