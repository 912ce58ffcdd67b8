import { type HookAdapter, renderCommonDecision } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

// In code mode a hook's call ids are its own. It tells a hook no exit code, though it does tell the model.
export const codex: HookAdapter = {
  agent: 'codex',
  sharedIds: 'session',
  workTools: ['Bash', 'apply_patch'],
  delegation({ tool, input }) {
    // The name may have a namespace run into it.
    if (!tool.endsWith('spawn_agent')) return undefined;
    // The version of the tool that names its tasks forks unless it is told not to.
    const fork = input.task_name ? input.fork_turns !== 'none' : input.fork_context === true;
    return { prompt: toNonEmptyString(input.message) ?? '', fork };
  },
  result: ({ tool, fields }) => ({
    name: tool === 'Bash' ? 'exec_command' : tool,
    text: toNonEmptyString(fields.tool_response) ?? '',
    isError: false,
    // The text is the command's own, so nothing in it is Codex's word on how it ended.
    exit: { kind: 'untold' },
  }),
  render: renderCommonDecision,
};
