import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

export const geminiCli: HookAdapter = {
  agent: 'gemini-cli',
  sharedIds: 'none',
  workTools: ['replace', 'write_file', 'run_shell_command'],
  taskTool: 'tracker_create_task',
  delegation: ({ tool, input }) =>
    tool === 'invoke_agent' ? { prompt: toNonEmptyString(input.prompt) ?? '', fork: false } : undefined,
  result({ fields }) {
    const { llmContent, error } = toObjectOrEmpty(fields.tool_response);
    return { text: toNonEmptyString(llmContent) ?? '', isError: Boolean(error) };
  },
  render: (answer) => ('deny' in answer ? { decision: 'deny', reason: answer.deny } : renderCommonDecision(answer)),
};
