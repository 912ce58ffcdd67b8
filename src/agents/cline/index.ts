import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const cline: CodingAgent = {
  id: 'cline',
  name: 'cline',
  listOrder: 14,
  installPath: /node_modules\/(?:cline\/bin|@cline\/cli-)/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.cline', '.clinerules', '.clineignore'],
  keyVariables: ['CLINE_API_KEY'],
  safeVariables: ['CLINE_NO_AUTO_UPDATE', 'CLINE_TELEMETRY_DISABLED'],
  unattendedArgs: ['--act', '--auto-approve', 'true'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
