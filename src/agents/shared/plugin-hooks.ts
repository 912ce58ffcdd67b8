// These hosts have plugins instead of hooks. The plugins that `install` writes speak our own plain JSON.

import type { HookAdapter, HookInput, HookToolResult } from './hooks.ts';
import { toNonEmptyString } from './traffic.ts';

function result({ fields: { output, is_error, exit_code: code } }: HookInput): HookToolResult {
  const told = { text: toNonEmptyString(output) ?? '', isError: is_error === true };
  if (code === null) return { ...told, exit: { kind: 'cut' } };
  return typeof code === 'number' ? { ...told, exit: { kind: 'code', code } } : told;
}

export const opencode: HookAdapter = {
  agent: 'opencode',
  sharedIds: 'session and call',
  workTools: ['edit', 'multiedit', 'write', 'apply_patch', 'patch', 'bash'],
  delegation: ({ tool, input }) =>
    tool === 'task' ? { prompt: toNonEmptyString(input.prompt) ?? '', fork: false } : undefined,
  result,
  render: (answer) => answer,
};

export const pi: HookAdapter = {
  agent: 'pi',
  sharedIds: 'none',
  workTools: ['edit', 'write', 'bash'],
  result,
  render: (answer) => answer,
};
