// pi has no hooks of its own. These calls come from plugin.ts.
import type { HookAdapter } from '../shared/hooks.ts';
import { pluginHookFormat } from '../shared/plugin-hooks.ts';

export const hooks: HookAdapter = {
  ...pluginHookFormat,
  sharedIds: 'none',
  workTools: ['edit', 'write', 'bash', 'powershell'],
};
