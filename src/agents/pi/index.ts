import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const pi: CodingAgent = {
  id: 'pi',
  name: 'pi',
  listOrder: 4,
  installPath: /\/pi-coding-agent\b/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.pi'],
  unattendedArgs: ['-p'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
  loadTranscripts: async () => (await import('./transcripts.ts')).transcripts,
};
