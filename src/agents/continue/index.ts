import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

/** Continue's CLI reads hooks from its settings but never runs one, so it has no `loadHooks`. */
export const continueCli: CodingAgent = {
  id: 'cn',
  name: 'continue',
  listOrder: 31,
  installPath: /@continuedev\/cli\b/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.continue', '.continuerules', 'CODEX.md'],
  unattendedArgs: ['--print', '--auto'],
  traffic,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
