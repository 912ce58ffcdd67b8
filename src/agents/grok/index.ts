import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const grok: CodingAgent = {
  id: 'grok',
  name: 'grok',
  listOrder: 20,
  installPath: /@xai-official\/grok\b|\/\.grok\/(?:bin|downloads)\//,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.grok'],
  keyVariables: ['GROK_AUTH', 'GROK_CODE_XAI_API_KEY'],
  safeVariables: ['GROK_DISABLE_AUTOUPDATER', 'GROK_TELEMETRY_ENABLED'],
  unattendedArgs: ['--always-approve', '--no-auto-update'],
  taskFileFlag: '--prompt-file',
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
