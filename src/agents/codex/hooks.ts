import { type HookAdapter, renderCommonDecision } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

// In code mode, a hook's call ids differ from those in requests. Codex gives the exit code to the model, but not to a
// hook.
export const hooks: HookAdapter = {
  sharedIds: 'session',
  workTools: ['Bash', 'apply_patch'],
  readDelegation({ tool, input }) {
    // The name may be prefixed with a namespace.
    if (!tool.endsWith('spawn_agent')) return undefined;
    // The version of the tool that names its tasks forks unless it is told not to.
    const fork = input.task_name ? input.fork_turns !== 'none' : input.fork_context === true;
    return { prompt: toNonEmptyString(input.message) ?? '', fork };
  },
  readResult: ({ tool, fields }) => ({
    name: tool === 'Bash' ? 'exec_command' : tool,
    text: toNonEmptyString(fields.tool_response) ?? '',
    isError: false,
    // The text is the command's raw output, so anything in it that looks like an exit code is not from Codex.
    exit: { kind: 'unreported' },
  }),
  render: renderCommonDecision,
};
