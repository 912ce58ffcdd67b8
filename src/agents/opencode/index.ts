import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const opencode: CodingAgent = {
  id: 'opencode',
  name: 'opencode',
  listOrder: 3,
  installPath: /(?:^|node_modules\/)opencode-(?:ai|linux|darwin|windows)\b/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.opencode', 'opencode.json{,c}'],
  // Without --auto, a path outside the project, even in /tmp, ends the run half done and with exit code 0.
  unattendedArgs: ['run', '--auto'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
  loadTranscripts: async () => (await import('./transcripts.ts')).transcripts,
};
