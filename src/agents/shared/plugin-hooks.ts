// The hook format of agents that have plugins instead of hooks. We write those plugins, so the JSON is our own.
import type { HookAdapter } from './hooks.ts';
import { toNonEmptyString } from './traffic.ts';

export const pluginHookFormat: Pick<HookAdapter, 'readResult' | 'render'> = {
  readResult({ fields: { output, is_error, exit_code: code } }) {
    const result = { text: toNonEmptyString(output) ?? '', isError: is_error === true };
    if (code === null) return { ...result, exit: { kind: 'interrupted' } };
    return typeof code === 'number' ? { ...result, exit: { kind: 'code', code } } : result;
  },
  render: (decision) => decision,
};
