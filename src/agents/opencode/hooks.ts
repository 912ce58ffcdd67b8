// OpenCode has no hooks of its own. These calls come from plugin.ts.
import type { HookAdapter } from '../shared/hooks.ts';
import { pluginHookFormat } from '../shared/plugin-hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

export const hooks: HookAdapter = {
  ...pluginHookFormat,
  sharedIds: 'session and call',
  workTools: ['edit', 'multiedit', 'write', 'apply_patch', 'patch', 'bash'],
  readDelegation: ({ tool, input }) =>
    tool === 'task' ? { prompt: toNonEmptyString(input.prompt) ?? '', fork: false } : undefined,
};
