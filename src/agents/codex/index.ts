import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const codex: CodingAgent = {
  id: 'codex',
  name: 'codex',
  listOrder: 2,
  installPath: /@openai\/codex\b/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.codex'],
  keyVariables: ['CODEX_API_KEY'],
  unattendedArgs: ['exec', '--sandbox', 'workspace-write', '-'],
  sandboxedArgs: ['exec', '--sandbox', 'danger-full-access', '-'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
  loadTranscripts: async () => (await import('./transcripts.ts')).transcripts,
};
