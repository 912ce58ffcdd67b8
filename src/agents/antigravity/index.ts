import type { InstallHost } from '../types.ts';

/** It has not been run with tiergate. Its formats are taken from its manual and from other projects' adapters. */
export const antigravity: InstallHost = {
  id: 'antigravity',
  name: 'antigravity',
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
